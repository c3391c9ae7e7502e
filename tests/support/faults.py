"""Feeds photos and videos to real workers while breaking things, and checks the rows."""

import random
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import psutil
import urllib3
from redis import Redis

from tests.support.rig import BUCKET, LEAFSCOUT, TOKEN, Rig, kill_family, open_rig, wait_for
from tests.support.small_photos import VIEWS, small_photos, small_video
from worker.local.daemon import Daemon

FAULTS = (
    *("kill a worker", "kill a worker's child", "pause a worker", "empty redis"),
    *("restart redis", "restart postgres", "restart s3"),
)
PHOTOS_A_VIDEO = 70
UNFINISHED = "leafscout.jobs WHERE finished_at IS NULL"
RUNNING = "leafscout.jobs WHERE state = 'running'"
ABANDONED = f"{UNFINISHED} AND (lease_expires_at < now() OR state = 'queued' AND attempts > 0)"
# The schema would hide a second commit's rows, so the harness counts the commits themselves.
COUNT_ENDINGS = """
    CREATE TABLE public.endings (job_id bigint);
    CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO public.endings VALUES (NEW.id); RETURN NULL; END';
    CREATE TRIGGER note AFTER UPDATE ON leafscout.jobs FOR EACH ROW
        WHEN (NEW.state = 'done') EXECUTE FUNCTION public.note()
"""
ROWS = """
    SELECT photo, state, ARRAY(
        SELECT concat_ws(' ', x0, y0, x1, y1, outcome, diagnosis, confidence, severity_pct,
            (SELECT count(*) FROM leafscout.lesions WHERE leaf_id = l.id))
        FROM leafscout.leaves l WHERE l.result_id = p.result_id ORDER BY 1
    ) AS leaves FROM leafscout.placed_photos p
"""


@dataclass(frozen=True, kw_only=True)
class Trial:
    photos: int
    workers: int
    faults: tuple[str, ...]
    seed: int = 0
    lease_s: float = 25
    without: str | None = None


Rows = dict[str, tuple[str, list[str]]]


class FaultInjector:
    def __init__(self, rig: Rig, trial: Trial) -> None:
        self.rig, self.trial, self.rng = rig, trial, random.Random(trial.seed)
        self.url = f"{rig.serve()}/events"
        weakened = ("-m", "tests.support.weakened_worker", trial.without or "")
        self.command = weakened if trial.without else (*LEAFSCOUT, "worker")
        self.workers = [rig.start(*self.command) for _ in range(trial.workers)]
        self.sent: list[dict[str, object]] = []
        self.paused: list[psutil.Process] = []
        self.resume_at = 0.0

    def upload(self, photos: dict[str, bytes]) -> None:
        """Their events come shuffled, some twice, and mixed with old ones."""
        new: list[dict[str, object]] = []
        for key, data in photos.items():
            etag = self.rig.s3.put_object(Bucket=BUCKET, Key=key, Body=data)["ETag"]
            where = {"bucket": {"name": BUCKET}, "object": {"key": key, "eTag": etag}}
            new.append({"eventSource": "aws:s3", "eventName": "ObjectCreated:Put", "s3": where})
        self.sent += new
        repeats = len(new) // 2 if self.trial.faults else 0
        records = new + self.rng.choices(self.sent, k=repeats)
        self.rng.shuffle(records)
        for start in range(0, len(records), 20):
            wait_for(lambda start=start: self._post(records[start : start + 20]))  # type: ignore[misc]

    def _post(self, records: list[dict[str, object]]) -> bool:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        body = {"Records": records}
        return (
            urllib3.request("POST", self.url, json=body, headers=headers, timeout=60).status == 200
        )

    def children(self) -> list[psutil.Process]:
        return [child for each in self.workers for child in psutil.Process(each.pid).children()]

    def inflict(self, fault: str) -> None:
        """It waits for work to be in hand, so that the fault has something to break."""
        with suppress(TimeoutError):
            wait_for(lambda: self.rig.count(RUNNING) >= 2, within_s=8)
        servers, at = self.rig.services.servers, self.rng.randrange(len(self.workers))
        if fault == "kill a worker":
            kill_family(self.workers[at].pid)
            self.workers[at] = self.rig.start(*self.command)
        elif fault == "kill a worker's child":
            for child in psutil.Process(self.workers[at].pid).children():
                child.kill()
        elif fault == "pause a worker":
            self._pause_a_busy_worker()
        elif fault == "empty redis":
            Redis.from_url(self.rig.services.redis_url).flushall()
        else:
            Daemon(servers.home, fault.split()[1]).stop()
            time.sleep(self.rng.uniform(0.5, 5))
            servers.up()

    def _pause_a_busy_worker(self) -> None:
        self.resume(wait=True)
        self.paused = [max(self.children(), key=lambda child: child.cpu_percent(0.03))]
        self.paused[0].send_signal(signal.SIGSTOP)
        self.resume_at = time.monotonic() + 1.5 * self.trial.lease_s

    def resume(self, wait: bool) -> None:
        if wait:
            time.sleep(max(0, self.resume_at - time.monotonic()))
            # On a busy machine, the others need longer to take over its jobs.
            with suppress(TimeoutError):
                wait_for(lambda: not (self.paused and self.rig.count(ABANDONED)), within_s=15)
        while self.paused and time.monotonic() >= self.resume_at:
            with suppress(psutil.NoSuchProcess):
                self.paused.pop().send_signal(signal.SIGCONT)

    def settle(self) -> None:
        """Until every job has ended, or none has for a long time."""
        self.resume(wait=True)
        with suppress(TimeoutError):
            while left := self.rig.count(UNFINISHED):
                wait_for(lambda: self.rig.count(UNFINISHED) < left, 4 * self.trial.lease_s + 15)
        time.sleep(2)  # A worker that was paused may be about to commit.


def run(trial: Trial) -> tuple[Rows, int]:
    """Each photo's rows, and the number of jobs that were committed more than once."""
    files = [(f"{number}.jpg", data) for number, data in enumerate(small_photos(trial.photos))]
    for number in range(_videos(trial.photos)):
        files.insert(number * (PHOTOS_A_VIDEO + 1), (f"{number}.mp4", small_video(number)))
    faults = list(trial.faults) or [""]
    with open_rig(lease_s=trial.lease_s) as rig:
        rig.ask(COUNT_ENDINGS)
        injector = FaultInjector(rig, trial)
        wait_for(lambda: rig.count("leafscout.processes") == trial.workers)
        for turn, fault in enumerate(faults):
            injector.upload(dict(files[turn :: len(faults)]))
            if fault:
                injector.inflict(fault)
            injector.resume(wait=False)
        injector.settle()
        rows = {row.photo: (row.state, row.leaves) for row in rig.ask(ROWS)}
        twice = "(SELECT FROM public.endings GROUP BY job_id HAVING count(*) > 1) twice"
        repeats = rig.count("leafscout.placed_photos") - len(rows)
        return rows, rig.count(twice) + repeats


def _videos(photos: int) -> int:
    return photos // PHOTOS_A_VIDEO


def calm_rows(photos: int) -> Rows:
    rows, _ = run(Trial(photos=photos, workers=1, faults=()))
    if len(rows) != photos + VIEWS * _videos(photos) or not all(
        state == "done" and leaves for state, leaves in rows.values()
    ):
        raise SystemExit("even the calm run did not find every photo's leaves")
    return rows


def harm(trial: Trial, calm: Rows) -> dict[str, int]:
    rows, doubled = run(trial)
    states = Counter(rows[photo][0] if photo in rows else "missing" for photo in calm)
    return {
        "lost": states.total() - states["done"] - states["failed"],
        "doubled": doubled + len(rows.keys() - calm.keys()),
        "wrongly failed": states["failed"],
        "different": sum(row[0] == "done" and row != calm[photo] for photo, row in rows.items()),
    }
