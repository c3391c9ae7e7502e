"""Makes a new bundle from an old one and reviewed leaves. The networks stay as they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from shutil import copyfile

import numpy as np

from errors import LeafscoutError
from models.bundle.exemplars import Exemplars
from models.bundle.lessons import Lessons
from models.bundle.manifest import Bundle, Manifest, file_sha256, open_bundle, weights_in
from models.learning.fitting import fit_lessons
from models.learning.observation import lessons_from
from models.learning.reviews import NO_CLASSES, ReviewedPhoto, evenly_by_label, with_only
from models.learning.trial import Trial, run_trial
from models.pipeline.comparison import KnownLeaves
from models.pipeline.stages import Pipeline
from models.runtimes import Runtime

FEWEST_LEAVES, FEWEST_PHOTOS, FEWEST_OF_A_NEW_CLASS = 15, 3, 5
MOST_NEW_LEAVES, MOST_LEAVES_KEPT = 1000, 2000
MISSPELT_ABOVE = 0.9


@dataclass(frozen=True, kw_only=True)
class Learnt:
    bundle: Bundle
    trial: Trial
    new_leaves: dict[str, str]
    """The label of each leaf that the old bundle had not been taught."""
    too_rare: dict[str, int]
    """New classes that were learnt only as sick, and how many more leaves each needs."""


class Learner:
    def __init__(self, old: Bundle, runtime: Runtime) -> None:
        known = KnownLeaves.of(old)
        if known.exemplars is None:
            raise LeafscoutError(
                f"the bundle {old.manifest.name} cannot learn, since it has no exemplars."
                " Give --from default, or a bundle that this release has fine-tuned"
            )
        self.old, self.runtime = Pipeline(old, runtime, known_leaves=known), runtime
        self.exemplars: Exemplars = known.exemplars
        self.earlier = known.lessons

    def learn(
        self, photos: Sequence[ReviewedPhoto], without_lesions: Collection[str], out: Path
    ) -> Learnt:
        """`without_lesions` names the new classes that leave none."""
        photos = self._untaught(photos)
        self._check_labels(photos)
        _require_enough([(photo.sha256, leaf) for photo in photos for leaf in photo.leaves])
        new = lessons_from(self._without_lessons(), self.exemplars, photos)
        # Some of the photos may have turned out to be lost.
        _require_enough(list(zip(new.photos, new.leaves, strict=True)) if new else [])
        assert new
        lessons = self.earlier.followed_by(new) if self.earlier else new
        kept = evenly_by_label(lessons.leaves.tolist(), lessons.labels.tolist(), MOST_LEAVES_KEPT)
        lessons = lessons.only(np.isin(lessons.leaves, list(kept)))
        counts = self._new_class_counts(lessons)
        added = [name for name, count in counts.items() if count >= FEWEST_OF_A_NEW_CLASS]
        manifest = self._manifest(out, added, without_lesions)

        def learnt_without(hashes: Collection[str]) -> Pipeline:
            others = lessons.only(~np.isin(lessons.photos, list(hashes)))
            known = KnownLeaves(
                manifest, self.exemplars, fit_lessons(others, self.exemplars, manifest)
            )
            return Pipeline(
                replace(self.old.bundle, manifest=manifest), self.runtime, known_leaves=known
            )

        seen = set(self.earlier.photos.tolist()) if self.earlier else set()
        trial = run_trial(self.old, learnt_without, with_only(photos, set(new.leaves)), seen)
        return Learnt(
            bundle=self._write(out, manifest, fit_lessons(lessons, self.exemplars, manifest)),
            trial=trial,
            new_leaves=dict(zip(new.leaves.tolist(), new.labels.tolist(), strict=True)),
            too_rare={
                name: FEWEST_OF_A_NEW_CLASS - count
                for name, count in counts.items()
                if name not in added
            },
        )

    def _untaught(self, photos: Sequence[ReviewedPhoto]) -> list[ReviewedPhoto]:
        """The leaves that are new to the bundle or have a new label, as many as time allows."""
        labels = dict(chain(*(zip(it.leaves, it.labels, strict=True) for it in photos)))
        if self.earlier:
            taught = dict(zip(self.earlier.leaves, self.earlier.labels, strict=True))
            labels = {leaf: label for leaf, label in labels.items() if taught.get(leaf) != label}
        return with_only(photos, evenly_by_label([*labels], [*labels.values()], MOST_NEW_LEAVES))

    def _check_labels(self, photos: Sequence[ReviewedPhoto]) -> None:
        """A second name for a disease would split its figures, and hide it from its alerts."""
        known = (*self.old.bundle.manifest.classes, *NO_CLASSES)
        for label in sorted({label for photo in photos for label in photo.labels} - set(known)):
            plain = label.removeprefix("tomato_").removesuffix("_leaf")
            longer = [name for name in known if name.startswith(f"{plain}_")]
            if meant := get_close_matches(plain, known, 1, MISSPELT_ABOVE) or longer:
                raise LeafscoutError(
                    f"the label {label} would be a new class, but it looks like {meant[0]}."
                    " Give it that name or, if it is something else, one that says so"
                )

    def _without_lessons(self) -> Pipeline:
        old = self.old.bundle.manifest
        manifest = old.model_copy(update={"classes": old.trained_classes, "learnt_classes": ()})
        bundle = replace(self.old.bundle, manifest=manifest)
        return Pipeline(bundle, self.runtime, known_leaves=KnownLeaves(manifest, None, None))

    def _new_class_counts(self, lessons: Lessons) -> dict[str, int]:
        names = set(lessons.labels.tolist()) - {*self.old.bundle.manifest.classes, *NO_CLASSES}
        return {name: len(set(lessons.leaves[lessons.labels == name])) for name in sorted(names)}

    def _manifest(
        self, out: Path, added: Sequence[str], without_lesions: Collection[str]
    ) -> Manifest:
        old = self.old.bundle.manifest
        changes = {
            "name": out.resolve().name,
            "classes": (*old.classes, *added),
            "learnt_classes": (*old.learnt_classes, *added),
            "without_lesions": (
                *old.without_lesions,
                *(it for it in added if it in without_lesions),
            ),
            "trained_on": tuple(dict.fromkeys([*old.trained_on, "Own reviewed leaves"])),
            "command": f"leafscout learn --from {old.name} --out {out.resolve().name}",
        }
        # The lessons go by the examiner's embeddings, so the screener must pass every leaf to it.
        return old.model_copy(update=changes).calibrated(cleared_above=1)

    def _write(self, out: Path, manifest: Manifest, lessons: Lessons) -> Bundle:
        """The manifest comes last, so that a stopped run leaves no bundle."""
        out.mkdir(parents=True, exist_ok=True)
        for name in manifest.file_hashes:
            copyfile(weights_in(self.old.bundle.folder, name), out / f"{name}.safetensors")
        lessons.write(path := out / "lessons.safetensors")
        supplements = manifest.supplements | {"lessons": file_sha256(path)}
        manifest.model_copy(update={"supplements": supplements}).write(out)
        return open_bundle(out.resolve())


def _require_enough(leaves: Sequence[tuple[str, str]]) -> None:
    """Each is a photo's hash and a leaf's name."""
    found, photos = len(set(leaves)), len({photo for photo, _ in leaves})
    if found < FEWEST_LEAVES:
        raise LeafscoutError(
            f"learning needs {FEWEST_LEAVES} reviewed leaves that are new to the bundle, and has"
            f" {found}: review {FEWEST_LEAVES - found} more"
        )
    if photos < FEWEST_PHOTOS:
        raise LeafscoutError(
            f"learning needs reviewed leaves from {FEWEST_PHOTOS} photos, and has them from"
            f" {photos}: review leaves in {FEWEST_PHOTOS - photos} more"
        )
