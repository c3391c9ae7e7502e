"""`leafscout train` and `leafscout evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path

from models.bundle import open_bundle
from models.evaluation import evaluate
from reports.text import table_lines
from worker.commands.diagnose import open_pipeline
from worker.settings import read_settings


def train_on(data: Path, out: Path, seed: int, length: float) -> None:
    from models.training.recipe import Run, train_bundle

    train_bundle(Run(data=data, out=out, seed=seed, length=length), read_settings().cache)
    print(f"Bundle {open_bundle(out.resolve()).id} is in {out}")


def print_figures(data: Path, bundle_name: str, split: str, as_json: bool) -> None:
    pipeline = open_pipeline(bundle_name)
    figures = list(evaluate(pipeline, data, split))
    if as_json:
        print(*(json.dumps(asdict(figure)) for figure in figures), sep="\n")
        return
    print(f"Bundle {pipeline.bundle.id} on the {split} split, {pipeline.runtime.description}\n")
    rows = [
        (each.name, each.data, "n/a" if each.value is None else f"{each.value:.3f}", each.sample)
        for each in figures
    ]
    print(*table_lines(("Figure", "Data", "Value", "Leaves"), rows), sep="\n")
