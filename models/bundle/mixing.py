"""Makes a bundle from the stages of others."""

from pathlib import Path
from shutil import copyfile

from safetensors.numpy import load_file, save

from errors import LeafscoutError
from models.bundle.manifest import (
    LESION_DETECTOR,
    MANIFEST,
    SEGMENTER,
    Bundle,
    Manifest,
    Network,
    Role,
    file_sha256,
    open_bundle,
    weights_in,
)

Part = tuple[Network, bytes]
"""A network's entry in the manifest, and its weights."""

CLASSIFYING_ROLES: tuple[Role, ...] = ("screener", "examiner", "classifier")
# These two give both classes and masks, so either of two stages may need them.
SHARED_ROLES: tuple[Role, ...] = (SEGMENTER, "expert")
DETECTOR_THRESHOLDS = {"finest_scale", "leaf_above"}
LESION_THRESHOLDS = {"expert_lesion_bias", "lesion_above", "least_severity_pct"}


def mix(detector: Bundle, classifier: Bundle, lesions: Bundle, out: Path) -> Bundle:
    """Each stage keeps its own thresholds, and the classifier all that decides a class."""
    if (out / MANIFEST).exists():
        raise LeafscoutError(f"{out} already holds a bundle: give another --out")
    parts = _parts(detector, classifier, lesions)
    out.mkdir(parents=True, exist_ok=True)
    networks = {}
    for role, (network, weights) in parts.items():
        (out / f"{role}.safetensors").write_bytes(weights)
        networks[role] = network.model_copy(update={"sha256": file_sha256(weights_in(out, role))})
    for name in classifier.manifest.supplements:
        copyfile(classifier.weights(name), out / f"{name}.safetensors")
    stages = [detector.manifest, classifier.manifest, lesions.manifest]
    thresholds = detector.manifest.calibration.model_dump(include=DETECTOR_THRESHOLDS)
    thresholds |= lesions.manifest.calibration.model_dump(include=LESION_THRESHOLDS)
    Manifest(
        name=out.resolve().name,
        classes=classifier.manifest.classes,
        without_lesions=classifier.manifest.without_lesions,
        learnt_classes=classifier.manifest.learnt_classes,
        networks=networks,
        supplements=classifier.manifest.supplements,
        calibration=classifier.manifest.calibration.model_copy(update=thresholds),
        error_rates=classifier.manifest.error_rates,
        trained_on=tuple(dict.fromkeys(data for each in stages for data in each.trained_on)),
        command="leafscout bundles mix --detector {} --classifier {} --lesions {}".format(
            *(each.name for each in stages)
        ),
    ).write(out)
    return open_bundle(out.resolve())


def _parts(detector: Bundle, classifier: Bundle, lesions: Bundle) -> dict[Role, Part]:
    parts: dict[Role, Part] = {"detector": _part(detector, "detector")}
    for role in CLASSIFYING_ROLES:
        if role in classifier.manifest.networks:
            parts[role] = _part(classifier, role)
    for role in SHARED_ROLES:
        if part := _shared_part(classifier, lesions, role):
            parts[role] = part
    if lesions.manifest.estimates_severity:
        parts[LESION_DETECTOR] = _part(lesions, LESION_DETECTOR)
    return parts


def _part(bundle: Bundle, role: Role, **changes: object) -> Part:
    network = bundle.manifest.networks[role].model_copy(update=changes)
    return network, bundle.weights(role).read_bytes()


def _shared_part(classifier: Bundle, lesions: Bundle, role: Role) -> Part | None:
    """Classes come only from the classifier's bundle, and masks only from the lesions'."""
    voter, masker = classifier.manifest.networks.get(role), lesions.manifest.networks.get(role)
    votes = voter and voter.gives_classes
    masks = masker and masker.gives_masks and not lesions.manifest.estimates_severity
    if votes and masks:
        network, _ = _part(classifier, role, used_for=None)
        return network, _weights_for_both(classifier, lesions, role)
    if votes:
        return _part(classifier, role, used_for="classes")
    if masks:
        known = lesions.manifest.classes_of(role)
        other = None if known == classifier.manifest.trained_classes else known
        return _part(lesions, role, used_for="masks", other_classes=other)
    return None


def _weights_for_both(classifier: Bundle, lesions: Bundle, role: Role) -> bytes:
    """Two experts on one frozen backbone can swap heads. Two segmenters share nothing."""
    voter, masker = classifier.manifest.networks[role], lesions.manifest.networks[role]
    if voter.sha256 == masker.sha256:
        return classifier.weights(role).read_bytes()
    same_input = voter.input_px == masker.input_px
    if role == "expert" and same_input and voter.hub_backbone == masker.hub_backbone:
        mask_head = {
            name: tensor
            for name, tensor in load_file(lesions.weights(role)).items()
            if name.startswith("outliner.")
        }
        return save(load_file(classifier.weights(role)) | mask_head)
    raise LeafscoutError(
        f"`{classifier.manifest.name}` takes its classes from the network that also outlines its"
        f" lesions, and `{lesions.manifest.name}` has another in that place:"
        " give both --classifier and --lesions the same bundle"
    )
