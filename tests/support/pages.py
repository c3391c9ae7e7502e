"""The pages, served from this process, and a person who visits them without a browser."""

import threading
from contextlib import contextmanager

import httpx2

from db.people import add_person
from reports.addresses import sign_in_link
from tests.support.rig import TOKEN
from worker.http.api import make_api
from worker.http.listening import http_server, listen, side_by_side
from worker.ingest.catch_up import CatchUp
from worker.pages.app import make_pages


@contextmanager
def serving(services, pages_url=None):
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


def new_link(services, url, name, can_edit=True):
    with services.database.begin() as connection:
        return sign_in_link(url, add_person(connection, name, can_edit))


def visitor(url, link=None):
    """It sends the headers that a browser would send from one of the pages."""
    headers = {"Origin": url, "Accept": "text/html"}
    client = httpx2.Client(base_url=url, headers=headers, trust_env=False, verify=False, timeout=60)
    if link:
        assert client.post("/sign-in", data={"link": link}).status_code == 303
    return client
