"""Puts photos with chosen findings into a database, by the ledger's own steps."""

import hashlib
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from db import corrections, fields
from db.jobs import bundles, ledger, results, uploads
from db.tables import PlacedBy, Priority
from models.bundle.classes import CLASSES, OTHER_CAUSE, WITHOUT_LESIONS
from models.photo.metadata import Metadata
from models.pipeline.findings import Findings, Leaf, Lesion
from worker.importing.answers import Answer, correction_of
from worker.jobs import rows

BUNDLE = "0123456789abcdef"
FALSE_ALARMS = 0.04
NOT_SICK = ("healthy", "uncertain", "not_tomato", "unusable")
MINUTE = timedelta(minutes=1)
NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


def leaf(name="healthy", severity_pct=None, confidence=0.9, likeliest=None, box=(0, 0, 50, 50)):
    """`name` is a class, or an outcome that has none."""
    spot = Lesion(box=(2, 2, 4, 4), area_px=4, score=0.9, outline=[[2, 2], [4, 2], [4, 4]])
    return Leaf(
        box=box,
        score=0.9,
        outcome="diagnosed" if name in CLASSES else name,
        diagnosis=name if name in CLASSES else None,
        confidence=confidence,
        ranked=[(likeliest or (name if name in CLASSES else "healthy"), confidence)],
        candidates=[]
        if name in NOT_SICK
        else [likeliest or (name if name in CLASSES else OTHER_CAUSE)],
        severity_pct=0 if name == "healthy" else severity_pct,
        area_px=2000,
        outline=[[0, 0], [50, 0], [50, 50]],
        lesions=[spot] if severity_pct else [],
    )


def site(sick, leaves=9, name="early_blight"):
    return [leaf(name, 20, confidence=0.7)] * sick + [leaf()] * (leaves - sick)


def on_day(number, **more):
    """Days count from 1 July 2026."""
    return Metadata(taken_at=NOON + timedelta(days=number), **more)


def review(connection, leaf_id, typed, sampled=False, severity_pct=None):
    answer = Answer(finding=typed, sampled=sampled, severity_pct=severity_pct)
    stored = corrections.find_leaves(connection, [leaf_id])[leaf_id]
    classes = corrections.known_classes(connection)
    corrections.correct(connection, [correction_of(answer, stored, classes)])


def queue(
    connection,
    count=1,
    field="trial",
    time_zone="UTC",
    priority=Priority.SCAN,
    names=None,
    uploaded_at=NOON,
    **assigned,
):
    bundles.register(connection, BUNDLE, "test", CLASSES[1:], WITHOUT_LESIONS, FALSE_ALARMS)
    if field:
        assigned["field_id"] = fields.add_field(connection, field, time_zone).id
        assigned["placed_by"] = PlacedBy.NAME
    keys = sorted(uuid4().hex for _ in range(count))
    objects = [
        uploads.StoredObject(bucket="b", key=key, version="1", name=name, uploaded_at=uploaded_at)
        for key, name in zip(keys, names or keys, strict=True)
    ]
    order = uploads.Order(bundle_id=bundles.active_bundle(connection), priority=priority)
    assignment = uploads.Assignment(**assigned)
    return uploads.enqueue(connection, [(each, assignment) for each in objects], order).jobs


def job_result(job, leaves, content=None, metadata=None, quality="good", fingerprint=None):
    sha256 = hashlib.sha256(content or job.key.encode()).hexdigest()
    findings = Findings(
        width=100,
        height=100,
        metadata=metadata or Metadata(),
        quality=quality,
        leaves=leaves,
        fingerprint=fingerprint,
    )
    return rows.job_result(job, sha256, findings)


def store(connection, photos, content=None, metadata=None, quality="good", **assigned):
    """Each of `photos` is a list of leaves."""
    lease = uuid4()
    jobs = ledger.take_lease(connection, queue(connection, len(photos), **assigned), lease, MINUTE)
    job_results = [
        job_result(*pair, content, metadata, quality) for pair in zip(jobs, photos, strict=True)
    ]
    results.commit(connection, lease, job_results)


def ask(connection, query):
    return connection.exec_driver_sql(query).all()
