"""Takes in drones' `.SRT` files, and gives their positions and times to their videos' frames."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy import Connection

from db.jobs import flight_logs
from db.jobs.uploads import StoredObject
from models.errors import UnreadablePhotoError
from models.photo.files import spelt, stem_of
from models.photo.limits import read_within_limit
from models.video.flight_log import Fix, FlightLog, read_srt
from worker.jobs.fetching import fetch_object
from worker.jobs.rows import logged_columns
from worker.services import Services

log = logging.getLogger(__name__)

FIXES = TypeAdapter(list[Fix])


def admit_log(services: Services, source: Path | StoredObject) -> bool:
    """False if it cannot be read, which costs its video only the positions until it can."""
    name = spelt(source) if isinstance(source, Path) else source.name
    try:
        if isinstance(source, Path):
            data = read_within_limit(source)
            if _is_known(services, name, version := hashlib.sha256(data).hexdigest()):
                return True
        elif _is_known(services, name, version := source.version):
            return True
        else:
            data = fetch_object(services.storage, source.bucket, source.key, version)
    except UnreadablePhotoError as error:
        log.warning("the flight log %s is ignored: %s", name, error)
        return False
    flight = read_srt(data)
    with services.database.begin() as connection:
        flight_logs.add(
            connection,
            stem=stem_of(name),
            version=version,
            sha256=hashlib.sha256(data).hexdigest(),
            duration_s=flight.duration_s,
            fixes=FIXES.dump_python(flight.fixes, mode="json"),
        )
        follow_logs(connection, [stem_of(name)])
    return True


def _is_known(services: Services, name: str, version: str) -> bool:
    with services.database.connect() as connection:
        return flight_logs.is_known(connection, stem_of(name), version)


def await_logs(services: Services, videos: Sequence[tuple[int, str]]) -> None:
    """Takes each video's job and name. A log may be there already, or may come at any time."""
    with services.database.begin() as connection:
        stems = [(job_id, stem_of(name)) for job_id, name in videos]
        if new := flight_logs.note_stems(connection, stems):
            follow_logs(connection, new)


def follow_logs(connection: Connection, stems: Collection[str]) -> None:
    while pair := flight_logs.take_pair(connection, stems):
        flight = FlightLog(FIXES.validate_python(pair.fixes))
        seconds = flight_logs.frame_seconds(connection, pair.video_sha256)
        photos = {frame: logged_columns(flight, second) for frame, second in seconds.items()}
        flight_logs.relocate(connection, photos)
