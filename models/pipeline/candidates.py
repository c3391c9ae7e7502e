"""The short list of what a sick leaf may have."""

import numpy as np

from models.arrays import Floats
from models.bundle.classes import HEALTHY, OTHER_CAUSE
from models.bundle.manifest import Manifest
from models.pipeline.decision import Decision
from models.pipeline.evidence import Evidence


def candidates(decision: Decision, evidence: Evidence, manifest: Manifest) -> list[str]:
    """The likeliest cause comes first. A leaf that was not called sick has none."""
    if decision.outcome not in ("diagnosed", "diseased") or decision.diagnosis == HEALTHY:
        return []
    diseases = likely_diseases(evidence.classes, manifest)
    if evidence.resemblance < manifest.calibration.resemblance_above:
        return [OTHER_CAUSE, *diseases]
    return diseases


def likely_diseases(probabilities: Floats, manifest: Manifest) -> list[str]:
    """Of a leaf that is known to be sick. There is always at least one."""
    shares = np.where(np.array(manifest.classes) == HEALTHY, 0, probabilities)
    least = min(manifest.calibration.candidate_above * shares.sum(), shares.max())
    return [manifest.classes[at] for at in np.argsort(-shares) if shares[at] >= least]
