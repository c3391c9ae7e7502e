"""Runs the `leafscout` command in its own folder, with its own data."""

import csv
import io
import os
import subprocess
import sys
import time
from pathlib import Path

from worker.local.servers import LocalServers
from worker.settings import Settings

BIN = Path(sys.executable).parent


def eventually(condition, within_s=120):
    deadline = time.monotonic() + within_s
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return answer


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self.servers = LocalServers(folder / "home", Settings().cache)
        self.environment = os.environ | {"LEAFSCOUT_HOME": str(folder / "home")}
        self._started = []

    def start(self, *arguments, program="leafscout"):
        process = subprocess.Popen(
            [BIN / program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def __call__(self, *arguments, status=0):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(timeout=300)
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def error(self, *arguments):
        """The one line with which the command fails."""
        [line] = self(*arguments, status=1).stderr.splitlines()
        return line

    def rows(self, query):
        return list(csv.DictReader(io.StringIO(self("sql", query, "--csv").stdout)))

    def value(self, query):
        [[value]] = map(dict.values, self.rows(query))
        return value

    def close(self):
        for process in self._started:
            if process.returncode is None:
                process.kill()
                process.communicate()
        self.servers.down()
