"""`leafscout open`."""

import getpass
import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated

from typer import Option, Typer

from db.jobs.progress import live_workers
from db.people import add_person, remove_holder, remove_person
from reports.addresses import sign_in_link
from worker.cli.options import example
from worker.http.listening import http_server, listen
from worker.jobs.bundles import ensure_active
from worker.jobs.supervisor import logged_worker
from worker.pages.app import make_pages
from worker.services import Services
from worker.settings import DEFAULT_PORT, read_settings

LOOK_EVERY_S = 0.5

app = Typer()


@app.command("open", epilog=example("open"))
def open_pages(
    host: Annotated[
        str, Option(help="The address to listen on. 0.0.0.0 lets a phone on your network in.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=0, max=65535, help=f"By default {DEFAULT_PORT}, if that is free.")
    ] = None,
) -> None:
    services = Services(read_settings())
    services.check()
    ensure_active(services)
    with services.database.connect() as connection:
        needs_worker = services.local or not live_workers(connection)
    stopped = threading.Event()
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: stopped.set())
    with ExitStack() as stack:
        listening = stack.enter_context(_listen(host, port))
        worker = stack.enter_context(logged_worker(services)) if needs_worker else None
        secret = stack.enter_context(_owner_signed_in(services))
        stack.enter_context(_serving(services, listening))
        link = sign_in_link(_address(listening), secret)
        print(
            f"The pages are open until you press Ctrl-C. This link signs you in:\n{link}",
            flush=True,
        )
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        while not stopped.is_set():
            if worker:
                worker.keep_running_or_raise()
            stopped.wait(LOOK_EVERY_S)


def _listen(host: str, port: int | None) -> socket.socket:
    if port is not None:
        return listen(host, port)
    try:
        return listen(host, DEFAULT_PORT)
    except OSError:  # `leafscout serve` may have it.
        return listen(host, 0)


def _address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _owner_signed_in(services: Services) -> Iterator[str]:
    """The link ends with the command, since it stays in the terminal and the browser's history."""
    name = f"{getpass.getuser()} on {socket.gethostname()}"
    with services.database.begin() as connection:
        remove_person(connection, name)
        secret = add_person(connection, name, can_edit=True)
    try:
        yield secret
    finally:
        with services.database.begin() as connection:
            remove_holder(connection, secret)


@contextmanager
def _serving(services: Services, listening: socket.socket) -> Iterator[None]:
    server = http_server(make_pages(services, pages_url=None))
    thread = threading.Thread(target=server.run, args=[[listening]], name="pages")
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
