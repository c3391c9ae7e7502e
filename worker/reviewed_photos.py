"""Gathers the database's reviewed leaves, with a way to their pixels, for `leafscout learn`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from db.queries.reviewed import ReviewedLeaf
from models.arrays import Pixels
from models.boxes import pad_xyxy
from models.evaluation.sets import NOT_A_LEAF
from models.learning.reviews import ReviewedPhoto
from models.pipeline.cropping import PADDING
from worker.originals import has_original, original_pixels, read_windows
from worker.storage import Storage


def reviewed_photos(storage: Storage, leaves: Sequence[ReviewedLeaf]) -> Iterator[ReviewedPhoto]:
    """Where a photo's copy was removed, each of its kept crops is a picture of its own."""
    by_photo = defaultdict(list)
    for leaf in leaves:
        if leaf.outcome != "uncertain":
            by_photo[leaf.sha256].append(leaf)
    for sha256, own in by_photo.items():
        if has_original(storage, sha256):
            yield ReviewedPhoto(
                sha256=sha256,
                site=own[0].site,
                pixels=partial(original_pixels, storage, sha256),
                labels=list(map(_label, own)),
                boxes=np.array([leaf.box for leaf in own], np.float32),
            )
        else:
            for leaf in own:
                yield ReviewedPhoto(
                    sha256=sha256,
                    site=leaf.site,
                    pixels=partial(_kept_crop, storage, leaf),
                    labels=[_label(leaf)],
                    boxes=np.array([leaf.box], np.float32),
                    cropped=True,
                )


def _label(leaf: ReviewedLeaf) -> str:
    return NOT_A_LEAF if leaf.outcome == "no_leaf" else leaf.diagnosis or leaf.outcome


def _kept_crop(storage: Storage, leaf: ReviewedLeaf) -> Pixels | None:
    x0, y0, x1, y1 = pad_xyxy(np.array(leaf.box, np.float32), PADDING).clip(0).astype(int).tolist()
    return read_windows(storage, leaf.sha256, [(x0, y0, x1, y1)])[0]
