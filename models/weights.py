"""Moves networks between PyTorch and a bundle's files."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from models.bundle import Bundle, Role
from models.errors import LeafscoutError
from models.networks import LeafClassifier, LeafDetector, LeafReader


def load_network(bundle: Bundle, role: Role) -> nn.Module:
    backbone, classes = getattr(bundle.manifest, role).backbone, len(bundle.manifest.classes)
    network: nn.Module = (
        LeafDetector(backbone)
        if role == "detector"
        else (LeafReader if role == "reader" else LeafClassifier)(backbone, classes)
    )
    try:
        network.load_state_dict(load_file(bundle.weights(role)))
    except (SafetensorError, RuntimeError):
        raise LeafscoutError(
            f"{bundle.weights(role)} is damaged, or does not match the bundle's manifest"
        ) from None
    return network.eval().requires_grad_(False)


def save_network(network: nn.Module, path: Path) -> None:
    """Write fp16, except for variances, which can lie outside its range."""
    tensors = {
        name: value.half() if value.is_floating_point() and "running_var" not in name else value
        for name, value in network.state_dict().items()
    }
    path.write_bytes(save({name: value.cpu().contiguous() for name, value in tensors.items()}))
