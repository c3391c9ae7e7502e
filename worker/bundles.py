"""Gives every worker the bundle that a job names, whichever release brought it."""

import tempfile
from contextlib import suppress
from pathlib import Path

from db.bundles import active_bundle, register
from models.bundle import FILES, Bundle, open_bundle
from models.classes import HEALTHY
from models.errors import LeafscoutError, UnreadablePhotoError
from worker.services import Services
from worker.storage import BUNDLES


def ensure_active(services: Services) -> str:
    """The active bundle's id. In a new database, the shipped default becomes active."""
    while True:
        with services.database.connect() as connection:
            if active := active_bundle(connection):
                return active
        publish(services, open_bundle())


def publish(services: Services, bundle: Bundle) -> None:
    """Copy a bundle to the bucket, where it outlives the package that brought it."""
    services.storage.ensure_bucket()
    for name in FILES:
        services.storage.keep(f"{BUNDLES}{bundle.id}/{name}", (bundle.folder / name).read_bytes())
    manifest = bundle.manifest
    diseases = [name for name in manifest.classes if name != HEALTHY]
    with services.database.begin() as connection:
        register(
            connection,
            bundle.id,
            manifest.name,
            diseases,
            list(manifest.without_lesions),
            manifest.false_alarm_share,
        )


def fetch_bundle(services: Services, bundle_id: str) -> Bundle:
    shipped = open_bundle()
    if shipped.id == bundle_id:
        return shipped
    folder = services.settings.cache / "bundles" / bundle_id
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as partial:
            _download(services, bundle_id, Path(partial))
            with suppress(OSError):  # Another worker was first.
                Path(partial).rename(folder)
    return open_bundle(folder)


def _download(services: Services, bundle_id: str, folder: Path) -> None:
    storage, prefix = services.storage, f"{BUNDLES}{bundle_id}/"
    where = f"the bundle at s3://{storage.bucket}/{prefix}"
    try:
        for name in FILES:
            (folder / name).write_bytes(storage.fetch(storage.bucket, prefix + name))
    except UnreadablePhotoError as error:
        raise LeafscoutError(f"{where} cannot be used: {error}") from None
    if open_bundle(folder).id != bundle_id:
        raise LeafscoutError(f"{where} is damaged")
