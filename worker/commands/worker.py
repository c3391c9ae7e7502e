"""`leafscout worker`."""

import os
import signal
import sys
import threading

from celery import Celery

from worker.celery import make_app
from worker.services import Services
from worker.settings import read_settings


def run_worker(all_local: bool, until_stdin_closes: bool) -> None:
    settings = read_settings()
    services = Services(settings.all_local() if all_local else settings)
    services.check()
    if until_stdin_closes:
        threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
    serve(make_app(services))


def serve(app: Celery) -> None:
    """Workers learn of each other through the ledger, so Celery's own ways are turned off."""
    unused = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", "--loglevel=INFO", *unused])


def _stop_when_stdin_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
