"""Labels that a vision model gave to boxes in the public photos, by looking at each box.

No person made or checked them. `docs/models.md` gives the method. The files are:

- `canopies.csv`: boxes in `evaluation-only/canopies`, for evaluation alone.
- `foliage.csv`: boxes in training photos, with SAM's outline where SAM proposed the box.
- `published.csv`: boxes that people drew and published, each by its number in its photo.
- `severities.csv`: the share of a training leaf's blade that lesions cover, by the same number.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from models.data.datasets import LabelledPhoto


class Sight(StrEnum):
    """What can be seen in a box."""

    NO_MARK = "no_mark"
    MARKED = "marked"
    NO_LEAF = "no_leaf"
    UNREADABLE = "unreadable"
    SEVERAL_LEAVES = "several_leaves"
    """In training photos only. Evaluation counts such a box as no leaf."""
    DOUBTFUL = "doubtful"
    """In training photos only: a leaf that may or may not show a symptom."""


READABLE = (Sight.NO_MARK, Sight.MARKED)


def _rows(name: str) -> Iterator[dict[str, str]]:
    with (Path(__file__).parent / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def read_model_labels(data: Path, name: Literal["canopies", "foliage"]) -> list[LabelledPhoto]:
    """The labelled photos that `data` has. Each label is a `Sight`."""
    by_photo = defaultdict(list)
    for row in _rows(name):
        by_photo[data / row["file"]].append(row)
    return [
        LabelledPhoto(
            path=path,
            tomato=rows[0]["crop"] == "tomato",
            boxes=np.array([row["box"].split() for row in rows], np.float32),
            labels=[row["label"] for row in rows],
            outlines=[
                [list(map(float, row["outline"].split()))] if row["outline"] else [] for row in rows
            ],
        )
        for path, rows in by_photo.items()
        if path.exists()
    ]


def read_severities(data: Path) -> dict[tuple[Path, int], float]:
    """In percent, by photo and box number, for the photos that `data` has."""
    return {
        (data / row["file"], int(row["number"])): float(row["severity_pct"])
        for row in _rows("severities")
        if (data / row["file"]).exists()
    }


@cache
def _published() -> dict[tuple[str, int], Sight]:
    return {
        (Path(row["file"]).name, int(row["number"])): Sight(row["label"])
        for row in _rows("published")
    }


def sight_of_published(photo: Path, number: int) -> Sight | None:
    """The label of a photo's published box, counted from 0, or None if it was not looked at."""
    return _published().get((photo.name, number))
