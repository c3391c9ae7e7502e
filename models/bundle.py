"""A bundle: a folder of weights and a manifest, identified by its content."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from models.errors import LeafscoutError

SHIPPED = Path(__file__).parent / "bundles"
MANIFEST = "manifest.json"

Role = Literal["detector", "reader", "classifier"]
ROLES: tuple[Role, ...] = get_args(Role)
FILES = (MANIFEST, *(f"{role}.safetensors" for role in ROLES))


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Network(_Frozen):
    backbone: str
    input_px: int
    sha256: str
    """Of its weights' file."""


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
    detector: Network
    reader: Network
    classifier: Network
    """It is given the reader's crops."""
    calibration: Calibration
    error_rates: dict[str, ErrorRate] = {}
    trained_on: tuple[str, ...]
    command: str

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
        return self.folder / f"{role}.safetensors"


def open_bundle(name_or_folder: str | Path = "default") -> Bundle:
    """A shipped bundle by its name, or any other by its folder."""
    shipped = {folder.name: folder for folder in SHIPPED.glob("*")}
    folder = shipped.get(str(name_or_folder), Path(name_or_folder))
    try:
        contents = [(folder / name).read_bytes() for name in FILES]
        manifest = Manifest.model_validate_json(contents[0])
    except OSError as error:
        raise LeafscoutError(
            f"{folder} is not a bundle: {error.strerror}: {Path(error.filename).name}"
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, (MANIFEST, *fault["loc"])))
        raise LeafscoutError(f"{folder} is not a bundle: {where}: {fault['msg']}") from None
    hashes = [hashlib.sha256(each).hexdigest() for each in contents]
    if hashes[1:] != [getattr(manifest, role).sha256 for role in ROLES]:
        raise LeafscoutError(
            f"the bundle in {folder} is damaged: its weights differ from its manifest"
        )
    digest = hashlib.sha256("".join(hashes).encode())
    return Bundle(id=digest.hexdigest()[:16], folder=folder, manifest=manifest)
