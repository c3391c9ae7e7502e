"""The worker process that `scan` and `demo` run for as long as they last."""

import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Self

from models.errors import LeafscoutError
from worker.services import Services

MAX_DEATHS_WITHOUT_PROGRESS = 4
STOP_WITHIN_S = 30


def companion_if_needed(services: Services) -> AbstractContextManager["Companion | None"]:
    """No other machine's worker could reach a local server."""
    return Companion(services, all_local=False) if services.local else nullcontext()


class Companion:
    def __init__(self, services: Services, all_local: bool) -> None:
        self._log = services.settings.home / "logs/worker.log"
        self._command = [sys.executable, "-P", "-m", "worker", "worker", "--until-stdin-closes"]
        self._command += ["--local"] if all_local else []
        self._process: subprocess.Popen[bytes] | None = None
        self._deaths = self._ended = 0

    def keep_running(self, ended: int) -> None:
        """Start the worker, or start it again if it died. `ended` counts the scan's ended jobs."""
        if self._process and self._process.poll() is None:
            return
        if self._process:
            self._deaths = 1 if ended > self._ended else self._deaths + 1
            self._ended = ended
            if self._process.returncode > 0 or self._deaths >= MAX_DEATHS_WITHOUT_PROGRESS:
                last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
                cause = last.removeprefix("leafscout: ")
                raise LeafscoutError(f"the worker stopped: {cause} (its log is {self._log})")
        with self._log.open("ab") as log:
            # In its own session, Ctrl-C passes it by; it hands its jobs back when the pipe closes,
            # which happens even if this process is killed.
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )

    def dismiss(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()
        if self._process:
            try:
                self._process.wait(STOP_WITHIN_S)
            except subprocess.TimeoutExpired:
                self._process.kill()
