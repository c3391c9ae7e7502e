"""Reads a user's labelled photos. Every file and annotation is used, or named in a fault."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from errors import LeafscoutError
from models.bundle.classes import HEALTHY, as_class
from models.data.annotations import PhotoLabels
from models.data.class_names import choose_classes, why_not_a_class
from models.data.datasets import decode_file
from models.data.formats.class_folders import parse_class_folders
from models.data.formats.recognition import read_label_files
from models.data.label_folder import SPLITS, LabelFolder
from models.data.leaf_boxes import boxed_photo
from models.data.pairing import pair_with_photos, split_of_labels
from models.data.splits import Example, divide, most_held_out, read_split_lists, thumbnail
from models.errors import UnreadablePhotoError
from models.evaluation.sets import LabelledSet, is_crop

DECODING_THREADS = 4


@dataclass(frozen=True, kw_only=True)
class UserData:
    splits: dict[str, LabelledSet]
    faults: list[str]
    """Each file or annotation that was left out, with the cause."""

    def leaf_counts(self) -> dict[str, int]:
        """The number of leaves of each class, over all splits."""
        labels = (label for each in self.splits.values() for label in each.labels)
        return dict(sorted(Counter(filter(is_crop, labels)).items()))

    def obstacle_to_training(self) -> str | None:
        """Why there is not enough to learn from, if there is not."""
        found = self._training_classes()
        if HEALTHY not in found or len(found) < 2:
            return (
                f"training needs the class {HEALTHY} and another, but the training split has"
                f" {', '.join(sorted(found)) or 'none'}. Name them with --class LABEL=NAME"
            )
        if found.isdisjoint(self.splits["val"].labels):
            return "there are too few photos to hold some out for validation"
        return None

    def classes(self) -> tuple[str, ...]:
        """The classes to learn. Raises unless there is enough to learn them from."""
        if obstacle := self.obstacle_to_training():
            raise LeafscoutError(obstacle)
        return (HEALTHY, *sorted(self._training_classes() - {HEALTHY}))

    def _training_classes(self) -> set[str]:
        return set(filter(is_crop, self.splits["train"].labels))


def read_user_data(root: Path, chosen: Sequence[str] = ()) -> UserData:
    """`chosen` are the labels to use, each as `LABEL` or `LABEL=NAME`. With none, all are used."""
    folder = open_label_folder(root)
    splits = divide(folder, read_examples(folder, chosen))
    return UserData(splits=splits, faults=folder.faults())


def open_label_folder(root: Path) -> LabelFolder:
    if not root.is_dir():
        raise LeafscoutError(f"{root} is not a folder")
    return LabelFolder(root)


def read_examples(folder: LabelFolder, chosen: Sequence[str] = ()) -> list[Example]:
    """The photos that can be learnt from. The folder keeps a fault for all else."""
    listed_splits = read_split_lists(folder)
    boxed, singles = _labels_by_photo(folder)
    classes = _classes(folder, boxed, singles, chosen)

    def example(path: Path) -> Example | None:
        sources = boxed.get(path, [])
        labels = [singles[path]] if path in singles else _labels_in(sources)
        if not labels:
            folder.fault(path, "no leaf in it is labelled")
        if classes.keys().isdisjoint(labels):
            return None
        try:
            pixels = decode_file(path)
        except UnreadablePhotoError as error:
            folder.fault(path, str(error))
            return None
        photo = boxed_photo(folder, path, pixels, sources, classes)
        if sources and not photo:
            return None
        return Example(
            path=path,
            labels=photo.labels if photo else [classes[singles[path]]],
            boxed=photo,
            split=_split(folder, path, sources, listed_splits),
            thumbnail=thumbnail(pixels),
        )

    with ThreadPoolExecutor(DECODING_THREADS) as threads:
        return list(filter(None, threads.map(example, folder.photos)))


def _labels_by_photo(folder: LabelFolder) -> tuple[dict[Path, list[PhotoLabels]], dict[Path, str]]:
    """The photos that label files give boxes, and the photos that class folders label."""
    from_files = list(read_label_files(folder))
    boxed, singles = pair_with_photos(folder, from_files), parse_class_folders(folder)
    # A folder whose photos mostly have boxes is a batch, such as `june`, and not a class.
    sizes = Counter(singles.values())
    with_boxes = Counter(label for path, label in singles.items() if path in boxed)
    class_folders = {label for label, size in sizes.items() if with_boxes[label] <= size / 2}
    # Beside label files, folders are classes only if one of them is for healthy leaves.
    has_healthy = any(HEALTHY in as_class(label).split("_") for label in class_folders)
    if (from_files or folder.has_other_format) and not has_healthy:
        return boxed, {}
    singles = {path: label for path, label in singles.items() if label in class_folders}
    for path in sorted(singles.keys() & boxed.keys()):
        for labels in boxed.pop(path):
            cause = f"its boxes are not used for {folder.name(path)}, which is in a class folder"
            folder.fault(labels.source, cause)
    return boxed, singles


def _labels_in(sources: Sequence[PhotoLabels]) -> list[str]:
    return [annotation.label for labels in sources for annotation in labels.annotations]


def _classes(
    folder: LabelFolder,
    boxed: Mapping[Path, Sequence[PhotoLabels]],
    singles: Mapping[Path, str],
    chosen: Sequence[str],
) -> dict[str, str]:
    counts = Counter(singles.values())
    for sources in boxed.values():
        counts.update(_labels_in(sources))
    classes = {}
    # With no labels at all, the faults say more than a refusal of `chosen` would.
    for label, name in sorted(choose_classes(counts, chosen).items()) if counts else ():
        if cause := why_not_a_class(name):
            folder.fault(folder.root, f'the label "{label}" ({counts[label]:,} in all): {cause}')
        else:
            classes[label] = name
    return classes


def _split(
    folder: LabelFolder, photo: Path, sources: Sequence[PhotoLabels], listed: Mapping[Path, str]
) -> str:
    """Label files decide, and otherwise a list of photos or the photo's folder does."""
    by_labels = [split_of_labels(folder, labels) for labels in sources]
    if any(by_labels):
        return most_held_out(by_labels)
    if sources:
        return most_held_out([listed.get(photo), folder.split_of(photo.parent)])
    # Only a whole name counts here, since a class may be called `spray_test`.
    by_folders = (SPLITS.get(part.lower()) for part in folder.name(photo).parent.parts)
    return most_held_out([listed.get(photo), next(filter(None, by_folders), None)])
