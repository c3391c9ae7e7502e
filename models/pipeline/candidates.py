"""The short list of what a sick leaf may have."""

import numpy as np

from models.bundle.classes import HEALTHY
from models.bundle.manifest import Manifest
from models.pipeline.decision import Decision
from models.pipeline.evidence import Evidence


def candidates(decision: Decision, evidence: Evidence, manifest: Manifest) -> list[str]:
    """The likeliest cause comes first. A leaf that was not called sick has none."""
    if decision.outcome not in ("diagnosed", "diseased") or decision.diagnosis == HEALTHY:
        return []
    shares = np.where(np.array(manifest.classes) == HEALTHY, 0, evidence.classes)
    shares = shares / shares.sum()
    least = min(manifest.calibration.candidate_above, shares.max())
    return [manifest.classes[at] for at in np.argsort(-shares) if shares[at] >= least]
