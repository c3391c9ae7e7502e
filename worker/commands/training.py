"""`leafscout train` and `leafscout evaluate`."""

import json
import logging
import sys
from dataclasses import asdict
from pathlib import Path

from models.bundle import open_bundle
from models.evaluation.figure import Figure
from models.evaluation.plots import draw_evaluation
from models.evaluation.suite import evaluate
from reports.text import table_lines
from worker.commands.diagnose import open_pipeline
from worker.settings import read_settings


def train_on(data: Path, out: Path, seed: int, length: float) -> None:
    from models.training.recipe import Run, train_bundle

    # timm warns of each pretrained layer that goes unused, as the ImageNet head does.
    logging.getLogger("timm").setLevel(logging.ERROR)
    train_bundle(Run(data=data, out=out, seed=seed, length=length), read_settings().cache)
    print(f"Bundle {open_bundle(out.resolve()).id} is in {out}")


def print_figures(data: Path, bundle: str, split: str, as_json: bool, plots: Path | None) -> None:
    pipeline = open_pipeline(bundle)
    evaluation = evaluate(pipeline, data, split)
    title = f"Bundle {pipeline.bundle.id} on the {split} split, {pipeline.runtime.description}"
    if as_json:
        print(*(json.dumps(asdict(figure)) for figure in evaluation.figures), sep="\n")
    else:
        columns = ("Figure", "Data", "Value", "95 % interval", "Leaves")
        print(title, "", *table_lines(columns, map(_row, evaluation.figures)), sep="\n")
    path = plots or Path(f"leafscout-evaluation-{split}.png")
    draw_evaluation(evaluation, title, path)
    print(f"Plots: {path.absolute()}", file=sys.stderr)


def _row(figure: Figure) -> tuple[str, str, str, str, int]:
    if figure.value is None:
        return figure.name, figure.data, "n/a", "", 0
    interval = f"{figure.low:.3f} to {figure.high:.3f}"
    return figure.name, figure.data, f"{figure.value:.3f}", interval, figure.sample
