"""Keeps the right bundle active, and gives every worker a copy of it through the bucket."""

import logging
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from pydantic import ValidationError

from db.jobs import bundles
from db.jobs.bundles import Active
from errors import LeafscoutError
from models.bundle.classes import HEALTHY
from models.bundle.manifest import MANIFEST, Bundle, Manifest, open_bundle, shipped_names
from models.errors import UnreadablePhotoError
from models.networks.hub import best_bundle, download_missing_backbones
from worker.errors import OUTAGES, explain
from worker.services import Services
from worker.storage import BUNDLES

log = logging.getLogger(__name__)

FAST_BEFORE_0_3 = ("6d8ff153ae8332a7", "64bd99abc3ee6208")
SUPERSEDED = {
    "0f71803fa2bb66b6": "default",
    "b0af37d762b975d4": "default",
    "bc47627524bbe2d4": "default",
    "7fa7466dd61decae": "default",
    **dict.fromkeys(FAST_BEFORE_0_3, "fast"),
    "1688f4428251dddb": "default",
    "3a399121270b32ab": "fast",
}
"""The ids that these shipped bundles had in earlier releases."""
RETRY_UPGRADE_AFTER_S = 600
STAND_IN = (
    "`fast` is only a stand-in, which suits close-ups and not whole canopies."
    " `default` takes over once it can be downloaded from Hugging Face"
)
KEEP_STAND_IN = "run `leafscout bundles activate fast`"

_next_upgrade_at: WeakKeyDictionary[Services, float] = WeakKeyDictionary()


def ensure_active(services: Services) -> str:
    """The id of the bundle for new photos.

    In a new database the best shipped bundle becomes active. A stand-in or a superseded bundle
    gives way to its successor, once that can be had.
    """
    while (active := _read_active(services)) is None:
        _postpone_upgrade(services)
        publish(services, _default_or_stand_in())
    replaceable = is_stand_in(active) or (active.id in SUPERSEDED and not active.chosen)
    if not replaceable or time.monotonic() < _next_upgrade_at.get(services, 0):
        return active.id
    # This comes first, so that other threads go on with the old bundle during a download.
    _postpone_upgrade(services)
    try:
        _upgrade(services, active)
    except (LeafscoutError, *OUTAGES) as error:
        # The old bundle still works, so no photo is turned away.
        log.warning(
            "Bundle %s stays active, and its successor will be tried again later: %s",
            *(active.id, explain(error)),
        )
    return (_read_active(services) or active).id


def is_stand_in(active: Active) -> bool:
    """Whether it is `fast`, and is active only because `default` could not be downloaded.

    Releases before 0.3 did not record a person's choice. There, a `fast` that followed another
    bundle can only have been one.
    """
    if active.chosen:
        return False
    if active.id in FAST_BEFORE_0_3:
        return active.is_first
    return (SUPERSEDED | shipped_names()).get(active.id) == "fast"


def _read_active(services: Services) -> Active | None:
    with services.database.connect() as connection:
        return bundles.read_active(connection)


def _postpone_upgrade(services: Services) -> None:
    _next_upgrade_at[services] = time.monotonic() + RETRY_UPGRADE_AFTER_S


def _default_or_stand_in() -> Bundle:
    bundle = best_bundle()
    if bundle.manifest.name == "fast":
        log.warning("%s. To go on with it for good, %s.", STAND_IN, KEEP_STAND_IN)
    return bundle


def _upgrade(services: Services, old: Active) -> None:
    if is_stand_in(old):
        new, chosen = _default_or_stand_in(), False
    else:
        new, chosen = open_bundle(SUPERSEDED[old.id]), SUPERSEDED[old.id] == "fast"
        download_missing_backbones(new)
    if new.id == old.id:
        return
    publish(services, new)
    with services.database.begin() as connection:
        replaced = bundles.replace(connection, old, new.id, chosen)
    if replaced:
        log.warning(
            "New photos now get the bundle `%s` (%s) in place of %s."
            " `leafscout reprocess` runs it on old ones.",
            *(new.manifest.name, new.id, old.id),
        )


def choose(services: Services, bundle: Bundle) -> None:
    """Make it the active bundle, as a person's choice."""
    publish(services, bundle)
    with services.database.begin() as connection:
        bundles.activate(connection, bundle.id)


def publish(services: Services, bundle: Bundle) -> None:
    """Copy a bundle to the bucket, where it outlives the package that brought it."""
    services.storage.ensure_bucket()
    for path in bundle.files:
        services.storage.keep(f"{BUNDLES}{bundle.id}/{path.name}", path.read_bytes())
    manifest = bundle.manifest
    diseases = [name for name in manifest.classes if name != HEALTHY]
    with services.database.begin() as connection:
        bundles.register(
            connection,
            bundle.id,
            manifest.name,
            diseases,
            list(manifest.without_lesions),
            manifest.false_alarm_share,
            manifest.estimates_severity,
            has_lessons="lessons" in manifest.supplements,
        )


def fetch_bundle(services: Services, bundle_id: str) -> Bundle:
    if name := shipped_names().get(bundle_id):
        return open_bundle(name)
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
        for stem in Manifest.model_validate_json(manifest).file_hashes:
            name = f"{stem}.safetensors"
            (folder / name).write_bytes(storage.fetch(storage.bucket, prefix + name))
    except ValidationError:
        raise LeafscoutError(f"{where} is damaged, or was made by a newer leafscout") from None
    except UnreadablePhotoError as error:
        raise LeafscoutError(f"{where} cannot be used: {error}") from None
    if open_bundle(folder).id != bundle_id:
        raise LeafscoutError(f"{where} is damaged")
