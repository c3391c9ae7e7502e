import json

import numpy as np
import pytest
import torch
from torch import nn

from models.training import loop


def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)

    def train(name, stop_after=None):
        steps = []

        def loss(network, rng):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(rng.random((4, 3, 8, 8), np.float32))
            return network(loop.tensor(steps[-1])).float().square().mean()

        torch.manual_seed(0)
        network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout())
        schedule = loop.Schedule(steps=6, learning_rate=1, seed=0, checkpoint=tmp_path / name)
        loop.fit(network, lambda: loss, schedule)
        return network.state_dict(), len(steps)

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop_after=5)
    (resumed, steps), (unbroken, _) = train("broken"), train("unbroken")
    assert steps == 2
    torch.testing.assert_close(resumed, unbroken)


def test_train_makes_a_bundle_from_no_test_data_that_diagnose_can_use(leafscout, data, photos):
    """Runs on a few photos of each folder, and with every test split left out."""
    few = leafscout.folder / "few"
    for folder in {path.parent for path in data.rglob("*") if path.is_file()}:
        place = few / folder.relative_to(data)
        if "test" not in folder.relative_to(data).parts:
            place.mkdir(parents=True, exist_ok=True)
            for path in sorted(path for path in folder.iterdir() if path.is_file())[:12]:
                if path.name != "test.json":
                    (place / path.name).symlink_to(path)
    for labels in few.glob("*/*.json"):
        coco = json.loads(labels.read_bytes())
        if labels.stem == "outlines":
            kept = [each for each in coco["images"] if (labels.parent / each["file_name"]).exists()]
        else:
            shuffled = sorted(coco["images"], key=lambda image: image["id"] % 97)
            kept = [each for each in shuffled if each.get("tomato", True)][:12]
            kept += [each for each in shuffled if not each.get("tomato", True)][:4]
            for image in kept:
                image["file_name"] = str(data / labels.parent.name / image["file_name"])
        coco["images"] = kept
        labels.unlink()
        labels.write_text(json.dumps(coco))

    leafscout.environment["LEAFSCOUT_CACHE"] = str(leafscout.folder / "cache")
    assert "is in mine" in leafscout("train", few, "--out", "mine", "--length", 0.001).stdout
    answer = leafscout("diagnose", photos[0], "--leaf", "--json", "--bundle", "mine").stdout
    assert len(json.loads(answer)["leaves"]) == 1


def test_missing_data_is_named(leafscout):
    assert "nowhere/field/test.json is missing" in leafscout.error("evaluate", "nowhere")
