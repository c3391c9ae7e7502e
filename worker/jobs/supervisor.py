"""Keeps a worker process running, whatever kills it. `worker`, `scan` and `demo` all do this."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Self

from errors import LeafscoutError
from worker.jobs.gpus import VISIBLE
from worker.services import Services

log = logging.getLogger(__name__)

WORKER = (sys.executable, "-P", "-m", "worker", "worker", "--supervised")
STOP_WITHIN_S = 9
FIRST_START_TRIES = 3


class Supervisor:
    def __init__(
        self, command: Sequence[str] = WORKER, log_file: Path | None = None, gpu: str | None = None
    ) -> None:
        self._command, self._log_file = command, log_file
        self._environment = os.environ | {VISIBLE: gpu} if gpu else None
        self._process: subprocess.Popen[bytes] | None = None
        self._was_ready = False
        self._failed_starts = 0

    def keep_running(self) -> int | None:
        """Start the worker if it is not running, or return the status with which it refused to.

        Once one has been ready the settings are known to be right, so any later failure to start
        is an outage, and worth waiting out.
        """
        if self._process:
            if (status := self._process.poll()) is None:
                return None
            with self._process as ended:
                self._was_ready |= bool(ended.stdout and ended.stdout.read(1))
            self._process = None
            if not self._was_ready:
                self._failed_starts += 1
                if status > 0 or self._failed_starts == FIRST_START_TRIES:
                    return abs(status)
            log.info("the worker ended with status %d: starting another", status)
        with self._log_file.open("ab") if self._log_file else nullcontext() as out:
            # In its own session, Ctrl-C passes it by. It hands its jobs back when its input closes,
            # which happens even if this process is killed.
            self._process = subprocess.Popen(
                self._command,
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=out,
                start_new_session=True,
            )
        return None

    def keep_running_or_raise(self) -> None:
        """For a worker that logs to a file, where nobody would see why it refused to start."""
        if self.keep_running() is not None and self._log_file:
            last = self._log_file.read_text(errors="replace").strip().rpartition("\n")[2]
            cause = last.removeprefix("leafscout: ")
            raise LeafscoutError(f"the worker cannot start: {cause} (see {self._log_file})")

    def ask_to_stop(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ask_to_stop()
        if self._process:
            late = threading.Timer(STOP_WITHIN_S, self._process.kill)
            late.start()
            self._process.wait()
            late.cancel()


def temporary_worker(
    services: Services, *options: str
) -> AbstractContextManager[Supervisor | None]:
    """A worker for as long as a command lasts, if no other machine's could reach its servers."""
    return logged_worker(services, *options) if services.local else nullcontext()


def logged_worker(services: Services, *options: str) -> Supervisor:
    """A command's own worker, which logs to a file and leaves the terminal to the command."""
    log_file = services.settings.home / "logs/worker.log"
    log_file.parent.mkdir(parents=True, exist_ok=True)
    return Supervisor([*WORKER, *options], log_file)
