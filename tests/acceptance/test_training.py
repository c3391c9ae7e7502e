import json

import numpy as np
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from errors import LeafscoutError
from models.bundle.manifest import open_bundle
from models.bundle.weights import load_for_classes, load_network
from models.papers.training import classifiers, rcnn, yolo
from models.photo.files import PHOTO_SUFFIXES
from models.training import (
    classification,
    detector,
    exemplars,
    expert,
    imitation,
    loop,
    screening,
    screening_views,
    teacher,
)
from tests.support.small_photos import small_photos
from worker.cli import app


@pytest.mark.parametrize("muon", [False, True])
def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, muon):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)

    def train(name, stop_after=None):
        steps = []

        def loss(network, rng):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(rng.random((4, 3, 8, 8), np.float32))
            return network(torch.from_numpy(steps[-1])).float().square().mean()

        torch.manual_seed(0)
        network = nn.Sequential(
            nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Conv2d(8, 8, 1), nn.Dropout()
        )
        schedule = loop.Schedule(
            steps=6, learning_rate=1, seed=0, checkpoint=tmp_path / name, muon=muon
        )
        loop.fit(network, lambda: loss, schedule)
        return network.state_dict(), len(steps)

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_after=5)
    (resumed, steps), (unbroken, _) = train("broken"), train("unbroken")
    assert steps == 2
    torch.testing.assert_close(resumed, unbroken)


@pytest.fixture(scope="module")
def few(tmp_path_factory, data):
    """A photo or two of each folder and COCO file, with every test split left out."""
    few = tmp_path_factory.mktemp("few")

    def link(path):
        place = few / path.relative_to(data)
        place.parent.mkdir(parents=True, exist_ok=True)
        if not place.exists():
            place.symlink_to(path)

    for folder in {path.parent for path in data.rglob("*") if path.is_file()}:
        parts = folder.relative_to(data).parts
        photos = sorted(path for path in folder.iterdir() if path.suffix in PHOTO_SUFFIXES)
        if "test" not in parts and parts[-2:] != ("val", "greenhouse"):
            for photo in photos[: 2 if "train" in parts or "severity" in parts else 1]:
                link(photo)
    for labels in data.rglob("*.json"):
        if labels.stem != "test":
            shortened = few / labels.relative_to(data)
            shortened.parent.mkdir(exist_ok=True)
            coco = few_images_of(json.loads(labels.read_bytes()), 1 if labels.stem == "val" else 3)
            shortened.write_text(json.dumps(coco))
            for image in coco["images"]:
                link(labels.parent / image["file_name"])
    return few


def few_images_of(coco, count):
    """Some photos of tomato, and one of another plant."""
    tomato = [image for image in coco["images"] if image.get("tomato", True)]
    others = [image for image in coco["images"] if not image.get("tomato", True)]
    images = tomato[:count] + others[:1]
    ids = {image["id"] for image in images}
    annotations = [each for each in coco["annotations"] if each["image_id"] in ids]
    return coco | {"images": images, "annotations": annotations}


@pytest.fixture
def command(monkeypatch):
    """Runs a command in this process, which has imported PyTorch, with batches of two."""
    for module in (
        classification,
        detector,
        imitation,
        screening,
        teacher,
        classifiers,
        rcnn,
        yolo,
    ):
        monkeypatch.setattr(module, "BATCH", 2)
    for module in (expert, screening_views):
        monkeypatch.setattr(module, "FEWEST_VIEWS", 4)
    monkeypatch.setattr(exemplars, "FEWEST_EXEMPLARS", 4)

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.mark.parametrize(("recipe", "inner"), [("default", "fast"), ("paper", "six-layer")])
def test_a_recipe_makes_bundles_from_no_test_data(
    command, few, tmp_path, monkeypatch, recipe, inner
):
    monkeypatch.setenv("LEAFSCOUT_CACHE", str(tmp_path / "cache"))
    out = tmp_path / "mine"
    printed = command("train", few, "--out", out, "--recipe", recipe, "--length", 0.0001)
    assert f"Bundle {open_bundle(out).id} is in" in printed
    leaf = next(few.glob("lab/val/late_blight/*"))
    answer = command("diagnose", leaf, "--leaf", "--json", "--bundle", out / inner)
    assert len(json.loads(answer)["leaves"]) == 1


@pytest.fixture
def yolo_folder(tmp_path):
    """Five photos, each with a healthy and a sick leaf, under labels that leafscout lacks."""
    folder = tmp_path / "yolo"
    folder.mkdir()
    (folder / "classes.txt").write_text("Fine\nSun Scorch\n")
    for number, photo in enumerate(small_photos(5)):
        (folder / f"{number}.jpg").write_bytes(photo)
        (folder / f"{number}.txt").write_text("0 0.25 0.5 0.45 0.75\n1 0.75 0.5 0.45 0.75")
    return folder


def test_a_bundle_tuned_on_new_classes_brings_them_to_the_views(command, leafscout, yolo_folder):
    out = leafscout.folder / "mine"
    training = ("train", yolo_folder, "--out", out, "--from", "fast", "--length", 0.002)
    with pytest.raises(LeafscoutError, match="needs the class healthy"):
        command(*training)
    printed = command(*training, "--class", "fine=healthy", "--class", "sun scorch")
    assert "will not know bacterial_spot" in printed
    assert "Recall, sun_scorch" in (leafscout.folder / "mine/evaluation.txt").read_text()
    assert (leafscout.folder / "mine/evaluation.png").exists()
    leafscout("bundles", "activate", "mine")
    leafscout("scan", yolo_folder / "0.jpg", "--field", "pepper")
    diseases = [
        row["disease"] for row in leafscout.rows("select * from survey_diseases order by 4")
    ]
    assert diseases == ["any_disease", "sun_scorch", "unidentified"]


def test_a_class_that_a_network_knew_keeps_its_answer_under_a_new_list():
    bundle, crops = open_bundle("fast"), torch.randint(255, (2, 224, 224, 3), dtype=torch.uint8)
    old = load_network(bundle, "classifier")(crops)
    new = load_for_classes(bundle, "classifier", ("healthy", "rust", "late_blight")).eval()(crops)
    kept = [bundle.manifest.classes.index(name) for name in ("healthy", "late_blight")]
    torch.testing.assert_close((new[0][:, [0, 2]], new[1]), (old[0][:, kept], old[1]))


def test_missing_data_is_named(command, tmp_path):
    with pytest.raises(LeafscoutError, match="nowhere is not a folder"):
        command("evaluate", tmp_path / "nowhere")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_training_stops_at_once_without_the_device_that_is_set(
    command, yolo_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("LEAFSCOUT_DEVICE", "cuda")
    options = (
        "--from",
        "fast",
        "--length",
        0.002,
        "--class",
        "fine=healthy",
        "--class",
        "sun scorch",
    )
    with pytest.raises(LeafscoutError, match="LEAFSCOUT_DEVICE is cuda"):
        command("train", yolo_folder, "--out", tmp_path / "mine", *options)
    assert not (tmp_path / "mine/checkpoints").exists()
