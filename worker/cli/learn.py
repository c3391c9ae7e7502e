"""`leafscout learn`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from db.queries.reviewed import reviewed_leaves
from errors import LeafscoutError
from models.bundle.classes import leaves_no_lesions
from models.bundle.manifest import MANIFEST, Bundle, open_bundle
from models.learning.reviews import ReviewedPhoto, read_folder
from models.learning.trial import Trial, Verdict
from models.networks.hub import best_bundle
from models.runtimes import open_runtime
from reports.summary import counted
from reports.text import printable, table_lines
from worker.cli.labels import fault_lines
from worker.cli.options import example
from worker.jobs.bundles import choose, ensure_active, fetch_bundle
from worker.reviewed_photos import reviewed_photos
from worker.services import Services
from worker.settings import read_settings

if TYPE_CHECKING:
    from models.learning.learner import Learnt

app = Typer()


@app.command(epilog=example("learn --out our-farm --activate"))
def learn(
    out: Annotated[Path, Option(help="The new bundle's folder.")],
    folder: Annotated[
        Path | None,
        Argument(help="A folder of class folders. Without it, the reviewed leaves are used."),
    ] = None,
    activate: Annotated[
        bool, Option("--activate", help="Use the new bundle for new photos, if it is better.")
    ] = False,
    base: Annotated[
        str | None,
        Option(
            "--from",
            metavar="B",
            help="The bundle to adapt. By default the active one or, with a folder, default.",
        ),
    ] = None,
) -> None:
    if (out / MANIFEST).exists():
        raise LeafscoutError(f"{out} already holds a bundle: give another --out")
    if activate and base:
        raise LeafscoutError(
            "--activate measures against the active bundle, so it takes no --from. Learn without"
            " it, and then run `leafscout bundles activate`"
        )
    services = Services(settings := read_settings())
    photos, without_lesions = _from_folder(folder) if folder else _from_database(services)
    if base:
        old = open_bundle(base)
    elif folder and not activate:
        old = best_bundle()
    else:
        old = _active(services)
    # This imports PyTorch, which the refusals above need not wait for.
    from models.learning.learner import Learner

    learner = Learner(old, open_runtime(old, settings.device, settings.cache))
    learnt = learner.learn(photos, without_lesions, out)
    _print_lessons(old, learnt)
    _print_trial(old, learnt.trial)
    print(f"Bundle {learnt.bundle.id} is in {out}")
    if not learnt.trial.new_is_better:
        print("It is not shown to be better" + (", so it was not activated." if activate else "."))
    elif activate:
        choose(services, learnt.bundle)
        print("It is better, and is now active. `leafscout reprocess` runs it on old photos.")
    else:
        print(f"It is better. To use it: leafscout bundles activate {out}")


def _active(services: Services) -> Bundle:
    return fetch_bundle(services, ensure_active(services))


def _from_folder(folder: Path) -> tuple[list[ReviewedPhoto], set[str]]:
    """The photos, and the classes among their labels that leave no lesions."""
    photos, faults = read_folder(folder)
    for line in fault_lines(faults):
        print(line, file=sys.stderr)
    if not photos:
        raise LeafscoutError(
            f"no labelled leaf could be read in {folder}: it needs a folder for each class,"
            " with a picture of each leaf"
        )
    return photos, {label for photo in photos for label in photo.labels if leaves_no_lesions(label)}


def _from_database(services: Services) -> tuple[list[ReviewedPhoto], set[str]]:
    with services.database.connect() as connection:
        leaves = reviewed_leaves(connection)
    # The demo's rendered leaves are for trying the command, and would mislead on a real farm.
    leaves = [leaf for leaf in leaves if not leaf.synthetic] or leaves
    without_lesions = {leaf.diagnosis for leaf in leaves if leaf.diagnosis and not leaf.has_lesions}
    return list(reviewed_photos(services.storage, leaves)), without_lesions


def _print_lessons(old: Bundle, learnt: "Learnt") -> None:
    added = set(learnt.bundle.manifest.classes) - set(old.manifest.classes)
    rows = [
        (f"{label} (a new class)" if label in added else label, count)
        for label, count in sorted(Counter(learnt.new_leaves.values()).items())
    ]
    print(*table_lines(("Learnt from", "leaves"), rows), sep="\n")
    for name, more in learnt.too_rare.items():
        needed = counted(more, "more leaf", "more leaves")
        print(f"{printable(name)} was learnt only as sick. To be named, it needs {needed}.")


def _print_trial(old: Bundle, trial: Trial) -> None:
    if not trial.photos:
        print(f"\nNothing could be measured: {old.manifest.name} has learnt from all these photos.")
        return
    leaves, photos = counted(trial.old.total(), "leaf", "leaves"), counted(trial.photos, "photo")
    print(f"\nOn {leaves} in {photos}, each held out of the learning in its turn:")
    rows = [(verdict.value, trial.old[verdict], trial.new[verdict]) for verdict in Verdict]
    print(*table_lines(("Leaves", f"old ({old.manifest.name})", "new"), rows), "", sep="\n")
