"""Writes a batch's photos, leaves and lesions, and ends its jobs, in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, func, text
from sqlalchemy.dialects.postgresql import insert

from db import corrections
from db.jobs import bundles, frames, ledger, placement, shots
from db.jobs.leaves import store_leaves
from db.jobs.ledger import LeasedJob
from db.tables import SCHEMA, Photo, Result

Columns = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class JobResult:
    """How one job ended. Values are keyed by their table's column names."""

    job: LeasedJob
    reason: str | None = None
    """Set if it failed."""
    photo: Columns | None = None
    """Set if its bytes were fetched."""
    result: Columns | None = None
    """Set if it is done."""
    leaves: Sequence[tuple[Columns, Sequence[Columns]]] = ()
    """Each with its lesions."""
    fingerprint: Columns | None = None


def commit(connection: Connection, lease: UUID, endings: Sequence[JobResult]) -> set[int]:
    """Store the endings whose jobs are still under the lease, and return those jobs."""
    placement.begin_commit(connection)
    held = ledger.finish(connection, lease, {each.job.id: each.reason for each in endings})
    # One order for everyone keeps two batches that share photos from deadlocking.
    fetched = sorted(
        ((each.photo, each) for each in endings if each.job.id in held and each.photo),
        key=lambda pair: (pair[0]["sha256"], pair[1].job.id),
    )
    new: dict[str, int] = {}
    if fetched:
        new = store_photos(
            connection, [{**row, "upload_id": each.job.upload_id} for row, each in fetched]
        )
        placement.place_photos(connection, [each.job.upload_id for _, each in fetched])
    done = {(row["sha256"], each.job.bundle_id): each for row, each in fetched if not each.reason}
    if done:
        # A copy of a photo that already has its result conflicts here, and adds no leaves.
        results = connection.execute(
            insert(Result)
            .on_conflict_do_nothing()
            .returning(Result.id, Result.sha256, Result.bundle_id),
            [
                {**(each.result or {}), "sha256": sha256, "bundle_id": bundle_id}
                for (sha256, bundle_id), each in done.items()
            ],
        )
        store_leaves(
            connection, {row.id: done[row.sha256, row.bundle_id].leaves for row in results}
        )
        corrections.link(connection, [sha256 for sha256, _ in done])
    if redone := {each.job.redoes: each.job.upload_id for each in endings if each.job.redoes}:
        bundles.promote_redone(connection, redone)
    # A photo that is reprocessed is not new, and keeps its site.
    if fingerprints := {
        new[sha256]: each.fingerprint
        for (sha256, _), each in done.items()
        if sha256 in new and each.fingerprint
    }:
        frames.group_frames(connection, fingerprints)
        shots.share_positions(connection, fingerprints.keys())
    return held


def store_photos(connection: Connection, photos: Sequence[Columns]) -> dict[str, int]:
    """Returns the upload of each photo that had not been decoded before, by its hash."""
    adding = insert(Photo)
    first = {photo["sha256"]: photo for photo in reversed(photos)}
    # A photo that once failed to decode gets its details when a retry succeeds. A video's frame
    # keeps those that its video gave it.
    details: dict[str, Any] = {
        name: func.coalesce(adding.excluded[name], getattr(Photo, name))
        for name in photos[0]
        if name != "upload_id"
    }
    details["from_drone"] = adding.excluded.from_drone | Photo.from_drone
    new = connection.execute(
        adding.on_conflict_do_update(
            index_elements=[Photo.sha256], set_=details, where=Photo.width.is_(None)
        ).returning(Photo.sha256, Photo.upload_id),
        list(reversed(first.values())),
    ).all()
    connection.execute(
        text(
            f"UPDATE {SCHEMA}.uploads SET sha256 = fetched.sha256"
            " FROM unnest(:ids, :hashes) AS fetched (id, sha256) WHERE uploads.id = fetched.id"
        ),
        {
            "ids": [photo["upload_id"] for photo in photos],
            "hashes": [photo["sha256"] for photo in photos],
        },
    )
    return {photo.sha256: photo.upload_id for photo in new}
