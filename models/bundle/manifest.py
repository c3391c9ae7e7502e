"""A bundle: a folder of weights and a manifest, identified by its content."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from errors import LeafscoutError
from models.bundle.backbones import PINNED, HubBackbone
from models.bundle.classes import HEALTHY

SHIPPED = Path(__file__).parents[1] / "bundles"
MANIFEST = "manifest.json"

Role = Literal["detector", "screener", "examiner", "reader", "classifier", "expert", "spotter"]
# Manifests and the weights' files know two of the roles by these keys.
SEGMENTER: Final = "reader"
LESION_DETECTOR: Final = "spotter"
Supplement = Literal["exemplars", "lessons"]
"""The files of a bundle that hold no network."""

Architecture = Literal[
    "anchor_free", "faster_rcnn", "reader", "mobilenet", "eca", "no_eca", "six_layer", "expert",
    "yolo_v3", "screener", "examiner",
]  # fmt: skip
ARCHITECTURES: dict[Role, tuple[Architecture, ...]] = {
    "detector": ("anchor_free", "faster_rcnn"),
    "screener": ("screener",),
    "examiner": ("examiner",),
    SEGMENTER: ("reader",),
    "classifier": ("mobilenet", "eca", "no_eca", "six_layer"),
    "expert": ("expert",),
    LESION_DETECTOR: ("yolo_v3",),
}
ON_HUB_BACKBONES = ("examiner", "expert")


def role_in_words(role: Role) -> str:
    return {SEGMENTER: "segmenter", LESION_DETECTOR: "lesion detector"}.get(role, role)


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Network(_Frozen):
    architecture: Architecture
    backbone: str | None = None
    backbone_revision: Annotated[str, Field(pattern="^[0-9a-f]{40}$")] | None = None
    backbone_sha256: str | None = None
    """With the revision, it pins a backbone that comes from the hub."""
    input_px: int
    sha256: str
    """Of its weights' file."""
    other_classes: tuple[str, ...] | None = None
    """Set if it learnt other classes than its bundle's. Only its masks are used then."""
    used_for: Literal["classes", "masks"] | None = None
    """Set in a mixed bundle, if the network serves only one of two stages."""

    @model_validator(mode="after")
    def _has_a_known_backbone(self) -> Self:
        pinned = self.backbone and self.backbone_revision and self.backbone_sha256
        if self.architecture in ON_HUB_BACKBONES and not (pinned or self.backbone in PINNED):
            raise ValueError("it needs a backbone, a backbone_revision and a backbone_sha256")
        return self

    @property
    def hub_backbone(self) -> HubBackbone:
        """Only the architectures in `ON_HUB_BACKBONES` have one."""
        name, revision, sha256 = str(self.backbone), self.backbone_revision, self.backbone_sha256
        if revision and sha256:
            return HubBackbone(name=name, revision=revision, sha256=sha256)
        return PINNED[name]

    @property
    def gives_classes(self) -> bool:
        return self.other_classes is None and self.used_for != "masks"

    @property
    def gives_masks(self) -> bool:
        return self.architecture in (SEGMENTER, "expert") and self.used_for != "classes"

    @property
    def traceable(self) -> bool:
        """Faster R-CNN's proposals vary in number, which a traced graph cannot follow."""
        return self.architecture != "faster_rcnn"


class Calibration(_Frozen):
    """Every number that decides a leaf's outcome. Thresholds are probabilities, unless said."""

    finest_scale: float = 0.375
    """Of the detector's closest zoom. At 0.375 a leaf of 64 px is 24 px, the least that it sees."""
    leaf_above: float = 0.3
    """The detector's score for a box to be looked at."""
    cleared_above: float = 1
    """How sure of a healthy tomato leaf the screener must be to spare it the examiner."""
    is_leaf_above: float = 0.5
    readable_above: float = 0.1
    tomato_context_weight: float = 0
    """The share that a leaf's neighbours have in whether it is tomato."""
    tomato_canopy_logit: float = 0
    """Added to a leaf's logit of being tomato in a whole canopy, which is of the field's crop."""
    tomato_above: float = 0.5
    close_up_naming_weight: float = 0
    """The share that the class logits have in whether a leaf is sick. It fades in a canopy."""
    healthy_above: float = 0.5
    healthy_context_weight: float = 0
    """How much lower `healthy_above` is for a leaf among many healthy ones."""
    diseased_above: float = 0.5

    second_opinion_above: float = 0.2
    """How likely to be sick a leaf must be for the classifier and the expert to see it."""
    expert_leaves: int = 6
    """The most leaves of one photo that the expert sees."""
    ensemble_weight: float = 0.6
    """A later network's share in a leaf's logits. Those before it have the rest."""
    temperature: float = 1
    context_weight: float = 0
    """How strongly a leaf's neighbours sway which disease it is given."""
    context_below: float = 0.7
    """They do not sway a leaf whose likeliest disease is this likely."""
    named_above: float = 0.5
    resemblance_above: float = -1
    """A leaf that is less like the exemplars of its likeliest disease is not named. A cosine."""
    resemblance_least_px: int = 128
    """A narrower leaf shows too little to tell that its damage is like nothing known."""
    candidate_above: float = 0.1
    """A disease's share of a sick leaf's probability, for it to be among the leaf's candidates."""

    lesson_fading: float = 1.5
    """How quickly a lesson's effect falls as a leaf is less like it."""
    lesson_margin: float = 0.05
    """How much less like a label's lessons a leaf may be than they are like one another."""

    expert_lesion_bias: float = 2
    """Added to the expert's lesion logits, so that one threshold suits it and the segmenter."""
    lesion_above: float = 0.5
    least_severity_pct: float = 1
    """Lesions that cover less of the blade do not show it to be sick."""
    pattern_above: float = 0.5
    """For the classes without lesions, added together."""
    pattern_sharpness_above: float = 0.14
    """In the measure `blurred` of `models.pipeline.quality`."""
    pattern_neighbours_above: float = 0.25


class ErrorRate(_Frozen):
    """Measured on the validation data that also chose the thresholds, so a little hopeful."""

    share: float
    leaves: int


class Manifest(_Frozen):
    format: Literal[1] = 1
    name: str
    classes: tuple[str, ...]
    without_lesions: tuple[str, ...]
    learnt_classes: tuple[str, ...] = ()
    """The last of `classes`, which only its lessons know."""
    networks: dict[Role, Network]
    supplements: dict[Supplement, str] = {}
    """The hash of each."""
    calibration: Calibration = Calibration()
    error_rates: dict[str, ErrorRate] = {}
    trained_on: tuple[str, ...]
    command: str

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        roles = self.networks.keys()
        if any(
            each.architecture not in ARCHITECTURES[role] for role, each in self.networks.items()
        ):
            raise ValueError("a network's architecture does not fit its role")
        if not ({"detector", "classifier"} <= roles and {SEGMENTER, LESION_DETECTOR} & roles):
            raise ValueError("it needs a detector, a classifier, and a network that finds lesions")
        if HEALTHY not in self.classes:
            raise ValueError(f"it needs the class {HEALTHY}")
        if self.trained_classes + self.learnt_classes != self.classes:
            raise ValueError("its learnt classes must be the last of its classes")
        if "lessons" in self.supplements and "exemplars" not in self.supplements:
            raise ValueError("its lessons need its exemplars")
        return self

    def classes_of(self, role: Role) -> tuple[str, ...]:
        return self.networks[role].other_classes or self.trained_classes

    @property
    def trained_classes(self) -> tuple[str, ...]:
        return tuple(name for name in self.classes if name not in self.learnt_classes)

    @property
    def file_hashes(self) -> dict[str, str]:
        """Of each file beside the manifest, by its name without `.safetensors`."""
        hashes: dict[str, str] = {role: each.sha256 for role, each in self.networks.items()}
        return hashes | {str(name): sha256 for name, sha256 in self.supplements.items()}

    @property
    def embedding_roles(self) -> tuple[Role, ...]:
        """The networks by whose embeddings leaves are compared. The first also screens them."""
        if "screener" not in self.networks:
            return ()
        screens: Role = "examiner" if "examiner" in self.networks else "screener"
        expert = self.networks.get("expert")
        return (screens, "expert") if expert and expert.gives_classes else (screens,)

    def calibrated(self, **changes: float) -> Self:
        return self.model_copy(update={"calibration": self.calibration.model_copy(update=changes)})

    def write(self, folder: Path) -> None:
        """Every backbone from the hub is written with its pin."""
        networks = dict(self.networks)
        for role, backbone in self.hub_backbones.items():
            pin = {"backbone_revision": backbone.revision, "backbone_sha256": backbone.sha256}
            networks[role] = networks[role].model_copy(update=pin)
        folder.mkdir(parents=True, exist_ok=True)
        text = self.model_copy(update={"networks": networks}).model_dump_json(
            indent=2, exclude_none=True
        )
        (folder / MANIFEST).write_text(f"{text}\n", "utf-8")

    @property
    def crop_px(self) -> int:
        return max(each.input_px for role, each in self.networks.items() if role != "detector")

    @property
    def hub_backbones(self) -> dict[Role, HubBackbone]:
        return {
            role: each.hub_backbone
            for role, each in self.networks.items()
            if each.architecture in ON_HUB_BACKBONES
        }

    @property
    def estimates_severity(self) -> bool:
        """Its lesions are boxes, not masks."""
        return LESION_DETECTOR in self.networks

    @property
    def false_alarm_share(self) -> float:
        """Pulled towards 5 % by 40 leaves' worth, so that a small, lucky sample cannot say 0."""
        measured = self.error_rates.get("healthy_called_diseased", ErrorRate(share=0, leaves=0))
        return (measured.share * measured.leaves + 2) / (measured.leaves + 40)


@dataclass(frozen=True, kw_only=True)
class Bundle:
    id: str
    folder: Path
    manifest: Manifest

    def weights(self, name: Role | Supplement) -> Path:
        return weights_in(self.folder, name)

    @property
    def files(self) -> list[Path]:
        return [
            self.folder / MANIFEST,
            *(weights_in(self.folder, name) for name in self.manifest.file_hashes),
        ]


def weights_in(folder: Path, name: str) -> Path:
    """A bundle in a subfolder of another shares that one's weights."""
    own, outer = folder / f"{name}.safetensors", folder.resolve().parent
    return outer / own.name if not own.exists() and (outer / MANIFEST).exists() else own


def shipped_bundles() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(SHIPPED.rglob(MANIFEST), reverse=True)}


@cache
def shipped_names() -> dict[str, str]:
    """The name of each shipped bundle, by its id."""
    folders = sorted(shipped_bundles().items())
    return {_read_manifest(folder)[1]: name for name, folder in folders}


def open_bundle(name_or_folder: str | Path = "default") -> Bundle:
    """A shipped bundle by its name, or any other by its folder."""
    folder = shipped_bundles().get(str(name_or_folder), Path(name_or_folder))
    try:
        manifest, bundle_id = _read_manifest(folder)
        hashes = {name: file_sha256(weights_in(folder, name)) for name in manifest.file_hashes}
    except OSError as error:
        raise LeafscoutError(
            f"{folder} is not a bundle: {error.strerror}: {Path(error.filename).name}"
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, (MANIFEST, *fault["loc"])))
        raise LeafscoutError(f"{folder} is not a bundle: {where}: {fault['msg']}") from None
    if hashes != manifest.file_hashes:
        raise LeafscoutError(
            f"the bundle in {folder} is damaged: its weights differ from its manifest"
        )
    return Bundle(id=bundle_id, folder=folder, manifest=manifest)


def _read_manifest(folder: Path) -> tuple[Manifest, str]:
    """With the bundle's id. The manifest holds the files' hashes, so the id covers them too."""
    text = (folder / MANIFEST).read_bytes()
    manifest = Manifest.model_validate_json(text)
    hashes = [hashlib.sha256(text).hexdigest(), *manifest.file_hashes.values()]
    return manifest, hashlib.sha256("".join(hashes).encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
