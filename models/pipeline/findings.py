"""What the pipeline says of a photo. Positions are pixels of the upright, full-size photo."""

from dataclasses import dataclass
from typing import Literal

from models.bundle.classes import HEALTHY
from models.photo.fingerprint import Fingerprint
from models.photo.metadata import Metadata

Outcome = Literal["diagnosed", "diseased", "uncertain", "not_tomato", "unusable"]
Box = tuple[int, int, int, int]
"""`x0, y0, x1, y1`."""
Outline = list[list[int]]
"""A polygon, as `[x, y]` points."""


@dataclass(frozen=True, kw_only=True)
class Lesion:
    box: Box
    area_px: int
    score: float
    outline: Outline


@dataclass(frozen=True, kw_only=True)
class Leaf:
    box: Box
    score: float
    outcome: Outcome
    diagnosis: str | None
    confidence: float
    """The probability of the likeliest class or, for `diseased`, of any disease."""
    ranked: list[tuple[str, float]]
    candidates: list[str]
    """The causes that a sick leaf may have, the likeliest first. Other leaves have none."""
    severity_pct: float | None
    area_px: int
    outline: Outline
    lesions: list[Lesion]

    @property
    def assessed(self) -> bool:
        """Only such leaves enter a survey's figures."""
        return self.outcome in ("diagnosed", "diseased")

    @property
    def sick(self) -> bool:
        return self.assessed and self.diagnosis != HEALTHY


@dataclass(frozen=True, kw_only=True)
class Findings:
    width: int
    height: int
    metadata: Metadata
    quality: str
    """`good`, or the flaw for which `models.pipeline.quality.ADVICE` has a remedy."""
    leaves: list[Leaf]
    severity_is_estimate: bool = False
    fingerprint: Fingerprint | None = None
