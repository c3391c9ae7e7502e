"""The pages, served from this process, and a person who visits them without a browser."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2

from db.people import add_person
from reports.addresses import sign_in_link
from tests.support.rig import TOKEN
from worker.http.api import make_api
from worker.http.listening import http_server, listen, side_by_side
from worker.ingest.catch_up import CatchUp
from worker.pages.app import make_pages
from worker.services import Services


@contextmanager
def serving(services: Services, pages_url: str | None = None) -> Iterator[str]:
    api = make_api(services, TOKEN, CatchUp(services))
    server = http_server(side_by_side(api, make_pages(services, pages_url)))
    with listen("127.0.0.1", 0) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def new_link(services: Services, url: str, name: str, can_edit: bool = True) -> str:
    with services.database.begin() as connection:
        return sign_in_link(url, add_person(connection, name, can_edit))


def visitor(url: str, link: str | None = None) -> httpx2.Client:
    """It sends the headers that a browser would send from one of the pages."""
    headers = {"Origin": url, "Accept": "text/html"}
    # The address is plain HTTP, and loading the certificate authorities would take most of a test.
    client = httpx2.Client(base_url=url, headers=headers, trust_env=False, verify=False, timeout=60)
    if link:
        assert client.post("/sign-in", data={"link": link}).status_code == 303
    return client
