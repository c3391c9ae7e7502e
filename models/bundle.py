"""A bundle: a folder of weights and a manifest, identified by its content."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from models.classes import HEALTHY
from models.errors import LeafscoutError

SHIPPED = Path(__file__).parent / "bundles"
MANIFEST = "manifest.json"

Role = Literal["detector", "reader", "classifier", "expert", "spotter"]
Architecture = Literal[
    "anchor_free", "faster_rcnn", "reader", "mobilenet", "eca", "no_eca", "six_layer", "expert",
    "yolo_v3",
]  # fmt: skip
ARCHITECTURES: dict[Role, tuple[Architecture, ...]] = {
    "detector": ("anchor_free", "faster_rcnn"),
    "reader": ("reader",),
    "classifier": ("mobilenet", "eca", "no_eca", "six_layer"),
    "expert": ("expert",),
    "spotter": ("yolo_v3",),
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Network(_Frozen):
    architecture: Architecture
    backbone: str | None = None
    input_px: int
    sha256: str
    """Of its weights' file."""
    other_classes: tuple[str, ...] | None = None
    """Set if it learnt other classes than its bundle's. Only its masks are used then."""


class Calibration(_Frozen):
    """Chosen on validation data. Thresholds are chances, from 0 to 1."""

    temperature: float = 1
    context_weight: float = 0
    leaf_above: float = 0.3
    tomato_above: float = 0.5
    healthy_above: float = 0.5
    diseased_above: float = 0.5
    named_above: float = 0.5
    lesion_above: float = 0.5


class ErrorRate(_Frozen):
    """Measured on the validation data that also chose the thresholds, so a little hopeful."""

    share: float
    leaves: int


class Manifest(_Frozen):
    format: Literal[1] = 1
    name: str
    classes: tuple[str, ...]
    without_lesions: tuple[str, ...]
    networks: dict[Role, Network]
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
        if not ({"detector", "classifier"} <= roles and {"reader", "spotter"} & roles):
            raise ValueError("it needs a detector, a classifier, and a reader or a spotter")
        if HEALTHY not in self.classes:
            raise ValueError(f"it needs the class {HEALTHY}")
        return self

    def classes_of(self, role: Role) -> tuple[str, ...]:
        return self.networks[role].other_classes or self.classes

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        text = self.model_dump_json(indent=2, exclude_none=True)
        (folder / MANIFEST).write_text(f"{text}\n", "utf-8")

    @property
    def crop_px(self) -> int:
        return max(each.input_px for role, each in self.networks.items() if role != "detector")

    @property
    def estimates_severity(self) -> bool:
        """Its lesions are boxes, not masks."""
        return "spotter" in self.networks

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

    def weights(self, role: Role) -> Path:
        return weights_in(self.folder, role)

    @property
    def files(self) -> list[Path]:
        return [self.folder / MANIFEST, *map(self.weights, self.manifest.networks)]


def weights_in(folder: Path, role: Role) -> Path:
    """A bundle in a subfolder of another shares that one's weights."""
    own, outer = folder / f"{role}.safetensors", folder.resolve().parent
    return outer / own.name if not own.exists() and (outer / MANIFEST).exists() else own


def shipped_bundles() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(SHIPPED.rglob(MANIFEST), reverse=True)}


def open_bundle(name_or_folder: str | Path = "default") -> Bundle:
    """A shipped bundle by its name, or any other by its folder."""
    folder = shipped_bundles().get(str(name_or_folder), Path(name_or_folder))
    try:
        contents = [(folder / MANIFEST).read_bytes()]
        manifest = Manifest.model_validate_json(contents[0])
        contents += [weights_in(folder, role).read_bytes() for role in manifest.networks]
    except OSError as error:
        raise LeafscoutError(
            f"{folder} is not a bundle: {error.strerror}: {Path(error.filename).name}"
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, (MANIFEST, *fault["loc"])))
        raise LeafscoutError(f"{folder} is not a bundle: {where}: {fault['msg']}") from None
    hashes = [hashlib.sha256(each).hexdigest() for each in contents]
    if hashes[1:] != [each.sha256 for each in manifest.networks.values()]:
        raise LeafscoutError(
            f"the bundle in {folder} is damaged: its weights differ from its manifest"
        )
    digest = hashlib.sha256("".join(hashes).encode())
    return Bundle(id=digest.hexdigest()[:16], folder=folder, manifest=manifest)
