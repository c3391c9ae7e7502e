"""A schedule's look at a local folder: it takes the files that are new, and finished."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from time import sleep, time

from db.jobs import schedules
from db.jobs.deleted import NO_RESTORING
from db.jobs.schedules import FileState, Listed
from db.jobs.uploads import Refusal, StoredObject
from errors import LeafscoutError
from models.photo.files import spelt
from worker.ingest.arrivals import CHUNK, Arrivals
from worker.ingest.discovery import find_on_disk
from worker.ingest.flight_logs import admit_log
from worker.ingest.local_files import stored_in_chunks
from worker.services import Services

# Longer than a camera on a poor link pauses in the middle of a file.
QUIET_FOR_S = 60
SECOND_LOOK_AFTER_S = 2


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise LeafscoutError(f"{folder} is not a folder on this machine")


@dataclass
class FolderRun:
    services: Services
    schedule_id: int
    arrivals: Arrivals
    being_written: int = 0

    def admit_all(self, folder: Path) -> Listed:
        require_folder(folder)
        found = find_on_disk(folder)
        sources = list(found.photos)
        for refusal in (each for each in sources if isinstance(each, Refusal)):
            self.arrivals.refuse(refusal)
        paths = [each for each in [*sources, *found.logs] if isinstance(each, Path)]
        finished = self._finished(dict(self._changed(paths)))
        logs = {path: finished.pop(path) for path in found.logs if path in finished}
        self._admit(finished)
        for path, state in logs.items():
            if admit_log(self.services, path):
                self._remember([state])
        return Listed(len(sources) + found.skipped.total(), self.being_written)

    def _changed(self, paths: Sequence[Path]) -> Iterator[tuple[Path, FileState]]:
        for start in range(0, len(paths), CHUNK):
            states = {
                path: state for path in paths[start : start + CHUNK] if (state := _state(path))
            }
            with self.services.database.connect() as connection:
                taken = schedules.taken_before(connection, self.schedule_id, states.values())
            yield from (each for each in states.items() if each[1] not in taken)

    def _finished(self, files: dict[Path, FileState]) -> dict[Path, FileState]:
        """A clock may be wrong, or a copy keep its original's date, so each is looked at twice."""
        quiet = {
            path: _touched_ns(path)
            for path, state in files.items()
            if abs(time() - state.modified_ns / 1e9) >= QUIET_FOR_S
        }
        sleep(SECOND_LOOK_AFTER_S if quiet else 0)
        finished = {path: files[path] for path in quiet if _touched_ns(path) == quiet[path]}
        self.being_written += len(files) - len(finished)
        return finished

    def _admit(self, files: dict[Path, FileState]) -> None:
        """A file is remembered only once it has its job, so a run that is cut short loses none."""
        remaining = iter(files.items())
        for chunk in stored_in_chunks(self.services, NO_RESTORING, files):
            taken: dict[FileState, StoredObject] = {}
            for stored, (path, state) in zip(chunk, remaining, strict=False):
                if _state(path) != state:
                    self.being_written += 1
                elif isinstance(stored, Refusal):
                    self.arrivals.refuse(stored)
                else:
                    # A photo with no date of its own is of the day that it was written.
                    written_at = datetime.fromtimestamp(state.modified_ns / 1e9, UTC)
                    taken[state] = replace(stored, uploaded_at=written_at)
            self.arrivals.admit(list(taken.values()))
            self._remember(list(taken))

    def _remember(self, states: Sequence[FileState]) -> None:
        with self.services.database.begin() as connection:
            schedules.note_taken(connection, self.schedule_id, states)


def _touched_ns(path: Path) -> int | None:
    """No program can set this time, and every write changes it."""
    with suppress(OSError):
        return path.stat().st_ctime_ns
    return None


def _state(path: Path) -> FileState | None:
    """None if it has gone since the folder was listed."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError:  # Reading it will fail too, and record the cause.
        return FileState(spelt(path), 0, 0)
    return FileState(spelt(path), status.st_size, status.st_mtime_ns)
