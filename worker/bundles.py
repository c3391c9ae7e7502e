"""Gives every worker the bundle that a job names, whichever release brought it."""

import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from db.bundles import active_bundle, register
from models.bundle import MANIFEST, Bundle, Manifest, open_bundle, shipped_bundles
from models.classes import HEALTHY
from models.errors import LeafscoutError, UnreadablePhotoError
from models.hub import best_bundle
from worker.services import Services
from worker.storage import BUNDLES


def ensure_active(services: Services) -> str:
    """The active bundle's id. In a new database, the best shipped one becomes active."""
    while True:
        with services.database.connect() as connection:
            if active := active_bundle(connection):
                return active
        publish(services, best_bundle())


def publish(services: Services, bundle: Bundle) -> None:
    """Copy a bundle to the bucket, where it outlives the package that brought it."""
    services.storage.ensure_bucket()
    for path in bundle.files:
        services.storage.keep(f"{BUNDLES}{bundle.id}/{path.name}", path.read_bytes())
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
            manifest.estimates_severity,
        )


def fetch_bundle(services: Services, bundle_id: str) -> Bundle:
    for shipped in map(open_bundle, shipped_bundles()):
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
        (folder / MANIFEST).write_bytes(
            manifest := storage.fetch(storage.bucket, prefix + MANIFEST)
        )
        for role in Manifest.model_validate_json(manifest).networks:
            name = f"{role}.safetensors"
            (folder / name).write_bytes(storage.fetch(storage.bucket, prefix + name))
    except ValidationError:
        raise LeafscoutError(f"{where} is damaged, or was made by a newer leafscout") from None
    except UnreadablePhotoError as error:
        raise LeafscoutError(f"{where} cannot be used: {error}") from None
    if open_bundle(folder).id != bundle_id:
        raise LeafscoutError(f"{where} is damaged")
