"""What `leafscout learn` gains on sources that a bundle never saw, and what it costs elsewhere."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import typer

from models.arrays import Floats, Pixels
from models.bundle.classes import HEALTHY
from models.bundle.manifest import open_bundle
from models.data.datasets import LabelledPhoto, read_coco, read_pixels
from models.data.model_labels import Sight
from models.evaluation.answers import answer_photos, answer_singles, findings_of_files, leaves_at
from models.evaluation.canopies import SAME_LEAF_IOU, SOURCES, read_canopies
from models.evaluation.diagnoses import top_1
from models.evaluation.sets import NOT_A_LEAF, single_leaves_of
from models.learning.learner import Learner
from models.learning.reviews import DISEASED, UNUSABLE, ReviewedPhoto, with_only
from models.learning.trial import Verdict, judge
from models.pipeline.cropping import crop_leaf
from models.pipeline.stages import Pipeline
from models.runtimes import open_runtime
from models.runtimes.remembering import RememberingRuntime
from reports.text import table_lines
from worker.settings import read_settings

REVIEWED_LEAVES, PICTURES_OF_A_NEW_CLASS = 100, 20
ANSWERS = {
    Sight.NO_MARK: HEALTHY,
    Sight.MARKED: DISEASED,
    Sight.UNREADABLE: UNUSABLE,
    Sight.NO_LEAF: NOT_A_LEAF,
}
# No tomato photo shows damage outside the classes, so other plants' diseases stand in.
NEW_CLASSES = ("apple_scab_leaf", "corn_rust_leaf", "grape_leaf_black_rot")
PICTURE_PX = 256

Case = tuple[str, list[ReviewedPhoto], list[ReviewedPhoto]]
"""Its name, the photos to learn from, and the photos to measure on."""


def as_reviewed(photo: LabelledPhoto, labels: Sequence[str | None]) -> ReviewedPhoto:
    """A box with no label is left out."""
    kept = [at for at, label in enumerate(labels) if label]
    return ReviewedPhoto(
        sha256=str(photo.path),
        site=str(photo.path),
        pixels=partial(read_pixels, photo.path),
        labels=[str(labels[at]) for at in kept],
        boxes=photo.boxes[kept],
    )


def shown_for_review(old: Pipeline, photos: Sequence[LabelledPhoto]) -> list[ReviewedPhoto]:
    """A reviewer can answer only the boxes that the bundle reports."""
    found, reviewed = findings_of_files(old, [photo.path for photo in photos]), []
    for photo, findings in zip(photos, found, strict=True):
        leaves = leaves_at(photo.boxes, findings.leaves, SAME_LEAF_IOU)
        pairs = zip(photo.labels, leaves, strict=True)
        reviewed.append(
            as_reviewed(photo, [ANSWERS[Sight(it)] if leaf else None for it, leaf in pairs])
        )
    return [photo for photo in reviewed if photo.labels]


def drawn(photos: Sequence[ReviewedPhoto], count: int) -> list[ReviewedPhoto]:
    leaves = [leaf for photo in photos for leaf in photo.leaves]
    return with_only(photos, set(np.random.default_rng(0).permutation(leaves)[:count]))


def as_picture(path: Path, label: str, box: Floats | None = None) -> ReviewedPhoto:
    def pixels() -> Pixels:
        whole = read_pixels(path)
        return whole if box is None else crop_leaf(whole, box, PICTURE_PX).pixels

    name = f"{path} {box}"
    return ReviewedPhoto(sha256=name, site=str(path), pixels=pixels, labels=[label], cropped=True)


def lab_pictures(data: Path, split: str) -> list[ReviewedPhoto]:
    """The leaves whose lesions people drew. Each file's name starts with its class."""
    folders = (f"evaluation-only/severity/{split}/images", f"evaluation-only/spots/{split}")
    paths = sorted(path for folder in folders for path in (data / folder).iterdir())
    return [as_picture(path, path.name.split("-")[0]) for path in paths]


def new_class_pictures(data: Path, split: str, label: str) -> list[ReviewedPhoto]:
    return [
        as_picture(photo.path, "new_class", box)
        for photo in read_coco(data / f"field/{split}.json")
        for box, own in zip(photo.boxes, photo.labels, strict=True)
        if own == f"other:{label}"
    ]


def cases(old: Pipeline, data: Path) -> Iterator[Case]:
    for source in SOURCES:
        taught, measured = (
            shown_for_review(
                old, [it for it in read_canopies(data, split) if source in it.path.parts]
            )
            for split in ("val", "test")
        )
        yield source, drawn(taught, REVIEWED_LEAVES), measured
    yield (
        "lab leaves",
        drawn(lab_pictures(data, "val"), REVIEWED_LEAVES),
        lab_pictures(data, "test"),
    )
    for label in NEW_CLASSES:
        taught = drawn(new_class_pictures(data, "train", label), PICTURES_OF_A_NEW_CLASS)
        yield label, taught, new_class_pictures(data, "test", label)


def top_1s(pipeline: Pipeline, data: Path) -> list[str]:
    """On `field` and on `lab`."""
    photos = [photo for photo in read_coco(data / "field/test.json") if photo.tomato]
    lab = answer_singles(pipeline, single_leaves_of(data, ["lab"], "test"))
    return [f"{top_1('', each).value:.3f}" for each in (answer_photos(pipeline, photos)[0], lab)]


def main(data: Path = Path("../shared/data"), bundle: str = "default") -> None:
    opened, settings = open_bundle(bundle), read_settings()
    runtime = RememberingRuntime(open_runtime(opened, settings.device, settings.cache))
    old = Pipeline(opened, runtime)
    rows: list[list[object]] = []
    old_top_1s = top_1s(old, data)
    for name, taught, measured in cases(old, data):
        with tempfile.TemporaryDirectory() as folder:
            learnt = Learner(opened, runtime).learn(taught, (), Path(folder))
            new = Pipeline(learnt.bundle, runtime)
        by_photo = [judge([old, new], photo) for photo in measured]
        for at, (which, elsewhere) in enumerate((("old", old_top_1s), ("new", top_1s(new, data)))):
            counts = Counter(verdict for photo in by_photo for verdict in photo[at])
            rows.append([name, which, *(counts[verdict] for verdict in Verdict), *elsewhere])
    verdicts = (verdict.name.lower() for verdict in Verdict)
    print(*table_lines(["source", "bundle", *verdicts, "field_top_1", "lab_top_1"], rows), sep="\n")


if __name__ == "__main__":
    typer.run(main)
