"""Photos per second and peak memory from queue to committed rows, beside the plain script."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import typer

from benchmarks.rig import Rig, open_rig, peak_mb
from benchmarks.workload import half_sick
from db.tables import Priority
from db.uploads import StoredObject
from models.bundle import open_bundle
from models.photo import decode
from reports.text import table_lines
from worker.arrivals import Arrivals, Told, assignment_of
from worker.bundles import publish
from worker.intake import find_on_disk
from worker.services import Services
from worker.storage import original_key

WARM_UP_PHOTOS = 4
FIXED_BOXES, OWN_BOXES = ["benchmarks.fixed_worker"], ["worker", "worker", "--supervised"]


@dataclass(frozen=True, kw_only=True)
class Timing:
    photos_per_s: float
    peak_mb: float | None = None
    leaves_a_photo: float | None = None
    stage_ms: dict[str, float] = field(default_factory=dict)


def time_plain_script(paths: list[Path]) -> Timing:
    command = [sys.executable, "-m", "benchmarks.plain_script", *map(str, paths)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as script:
        assert script.stdout
        rate = float(script.stdout.read())
        usage = os.wait4(script.pid, 0)[2]
    return Timing(photos_per_s=rate, peak_mb=usage.ru_maxrss / 1024, leaves_a_photo=20)


def time_decoding(files: list[bytes]) -> Timing:
    started = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        count = sum(threads.map(lambda data: decode(data) is not None, files))
    return Timing(photos_per_s=count / (time.perf_counter() - started))


def upload(services: Services, files: list[bytes], count: int, label: str) -> list[StoredObject]:
    """Bytes after a picture's end make each copy a photo of its own."""
    objects = []
    for number in range(count):
        data = files[number % len(files)] + f"{label} {number}".encode()
        sha256 = hashlib.sha256(data).hexdigest()
        services.storage.keep(original_key(sha256), data)
        objects.append(
            StoredObject(
                bucket=services.storage.bucket,
                key=original_key(sha256),
                version=sha256,
                name=f"{label} {number}",
                uploaded_at=datetime.now(UTC),
            )
        )
    return objects


def drain(rig: Rig, objects: list[StoredObject], name: str) -> float:
    """The seconds from before the first job is queued until the last one's rows are committed."""
    arrivals = Arrivals(rig.services, assignment_of(rig.services, Told(field=name)), Priority.SCAN)
    started = time.perf_counter()
    arrivals.admit(objects)
    while rig.count("leafscout.jobs WHERE finished_at IS NULL"):
        if rig.started[-1].poll() is not None:
            raise SystemExit(f"the worker died:\n{rig.log.read_text()}")
        time.sleep(0.05)
    return time.perf_counter() - started


def time_worker(module: list[str], bundle: str, files: list[bytes], count: int) -> Timing:
    with open_rig() as rig:
        publish(rig.services, open_bundle(bundle))
        warm_up = upload(rig.services, files, WARM_UP_PHOTOS, "warm-up")
        objects = upload(rig.services, files, count, "timed")
        worker = rig.start("-m", *module)
        drain(rig, warm_up, "warm-up")
        seconds, peak = drain(rig, objects, "timed"), peak_mb(worker.pid)
        stored = "SELECT count(leaves), avg(leaves) FROM report.photos WHERE field = 'timed'"
        [(done, leaves)] = rig.ask(stored)
        worker.communicate()
        lines = [json.loads(line) for line in rig.log.read_text().splitlines() if "seconds" in line]
    if done != count:
        raise SystemExit(f"only {done} of {count} photos were diagnosed")
    stage_ms: dict[str, float] = defaultdict(float)
    for batch in lines[1:]:
        for stage, spent in batch["seconds"].items():
            stage_ms[stage] += 1000 * spent / count
    return Timing(
        photos_per_s=count / seconds, peak_mb=peak, leaves_a_photo=float(leaves), stage_ms=stage_ms
    )


def print_timings(timings: dict[str, Timing]) -> None:
    plain = timings["the plain script"].photos_per_s
    rows = [
        (
            name,
            f"{each.photos_per_s:.2f}",
            f"{each.photos_per_s / plain:.1f}",
            each.peak_mb and round(each.peak_mb),
            each.leaves_a_photo and round(each.leaves_a_photo, 1),
        )
        for name, each in timings.items()
    ]
    print(
        *table_lines(("", "Photos/s", "Times plain", "Peak MB", "Leaves a photo"), rows), sep="\n"
    )
    print("\nMilliseconds a photo in each stage. Stages overlap, and waiting for a core counts.")
    staged = {name: each.stage_ms for name, each in timings.items() if each.stage_ms}
    stages = list(next(iter(staged.values())))
    by_stage = [(name, *(f"{ms[stage]:.1f}" for stage in stages)) for name, ms in staged.items()]
    print(*table_lines(("", *stages), by_stage), sep="\n")


def main(
    photos: Path = Path("../shared/data/full-size"),
    leaves: Path = Path("../shared/data/lab/val"),
    count: int = 64,
) -> None:
    paths = [path for path in find_on_disk(photos).photos if isinstance(path, Path)][:count]
    files = [path.read_bytes() for path in paths]
    print(f"{count} photos made from {len(files)}; {os.cpu_count()} cores\n")
    timings = {"the plain script": time_plain_script((paths * 8)[:8])}
    sick = [half_sick(file, leaves) for file in files[:4]]
    timings["default, the leaves it finds"] = time_worker(OWN_BOXES, "default", files, count)
    timings["default, the 20 boxes"] = time_worker(FIXED_BOXES, "default", files, count)
    for bundle in ("default", "fast"):
        timings[f"{bundle}, half of them sick"] = time_worker(FIXED_BOXES, bundle, sick, count)
    timings["decoding alone"] = time_decoding((files * count)[:count])
    print_timings(timings)


if __name__ == "__main__":
    typer.run(main)
