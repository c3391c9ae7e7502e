"""The classes of the default bundle."""

import re

HEALTHY = "healthy"
OTHER_CAUSE = "other_cause"
"""Stands among a leaf's candidates for damage that fits none of the bundle's classes."""

CLASSES = (
    HEALTHY,
    "bacterial_spot",
    "black_leaf_mold",
    "early_blight",
    "gray_leaf_spot",
    "late_blight",
    "leaf_miner",
    "leaf_mold",
    "mosaic_virus",
    "powdery_mildew",
    "septoria_leaf_spot",
    "spider_mites",
    "target_spot",
    "yellow_leaf_curl_virus",
)

WITHOUT_LESIONS = ("mosaic_virus", "spider_mites", "yellow_leaf_curl_virus")
"""These leave no distinct lesions, so they have no severity."""


def leaves_no_lesions(name: str) -> bool:
    """What a class's name says of it. Viruses and mites have no severity."""
    return not {"virus", "mite", "mites"}.isdisjoint(name.split("_"))


def as_class(typed: str) -> str:
    """Takes `Leaf Mould` for `leaf_mold`."""
    return "_".join(re.findall(r"[^\W_]+", typed.lower())).replace("mould", "mold")
