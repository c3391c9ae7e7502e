"""`leafscout serve` and `leafscout beat`."""

import threading
from typing import Annotated

from celery import signals
from typer import Option, Typer

from errors import LeafscoutError
from worker.cli.options import example
from worker.http.api import make_api
from worker.http.listening import http_server, listen, side_by_side
from worker.ingest.catch_up import CatchUp
from worker.ingest.sqs import open_sqs, poll_for_ever
from worker.jobs.bundles import ensure_active
from worker.logs import log_as_json
from worker.pages.app import make_pages
from worker.services import Services
from worker.settings import DEFAULT_PORT, read_settings

app = Typer()


@app.command(epilog=example("serve --port 8040"))
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = DEFAULT_PORT,
) -> None:
    settings = read_settings()
    if settings.token is None:
        raise LeafscoutError(
            "set LEAFSCOUT_TOKEN to a secret, such as `openssl rand -hex 24` gives"
        )
    services = Services(settings)
    services.check()
    ensure_active(services)
    log_as_json()
    if url := settings.sqs_url:
        polling = (services, open_sqs(url), url)
        threading.Thread(target=poll_for_ever, args=polling, name="sqs", daemon=True).start()
    catch_up = CatchUp(services)
    api = make_api(services, settings.token.get_secret_value(), catch_up)
    server = http_server(side_by_side(api, make_pages(services, settings.pages_url)))
    with listen(host, port) as listening:
        # Only now, so that no upload falls between the listing and the first event.
        catch_up.start()
        print(f"Listening on http://{host}:{listening.getsockname()[1]}", flush=True)
        server.run([listening])


@app.command(epilog=example("beat"))
def beat() -> None:
    from worker.celery import make_app

    services = Services(read_settings())
    services.check()
    signals.setup_logging.connect(lambda **_: log_as_json(), weak=False)
    make_app(services).start(["--quiet", "beat"])
