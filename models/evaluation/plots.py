"""Draws confusion matrices, a reliability diagram, and severities or learning curves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from models.evaluation.answers import Answer
from models.evaluation.lesions import Rating
from models.evaluation.suite import Evaluation

CONFIDENCE_BINS = 5


def draw_evaluation(
    evaluation: Evaluation, title: str, path: Path, curves: Mapping[str, Sequence[float]]
) -> None:
    """`curves` are the losses of a training run, if there was one."""
    figure = Figure(figsize=(16, 10), dpi=80, layout="constrained")
    figure.suptitle(title)
    halves = figure.add_gridspec(2, 1, height_ratios=[3, 2])
    matrices, lower = (
        halves[0].subgridspec(1, max(1, len(evaluation.answers))),
        halves[1].subgridspec(1, 2),
    )
    for at, (source, answers) in enumerate(evaluation.answers.items()):
        _confusion(figure.add_subplot(matrices[at]), source, answers)
    _reliability(figure.add_subplot(lower[0]), evaluation.answers)
    if evaluation.ratings:
        _severity(figure.add_subplot(lower[1]), evaluation.ratings)
    elif curves:
        _learning(figure.add_subplot(lower[1]), curves)
    figure.savefig(path)


def _confusion(axes: Axes, source: str, answers: Sequence[Answer]) -> None:
    pairs = Counter((each.label, each.likeliest) for each in answers)
    names = sorted({name for pair in pairs for name in pair})
    counts = np.array([[pairs[label, given] for given in names] for label in names])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(title=f"{source}, {len(answers)} leaves", xlabel="Likeliest class", ylabel="Label")


def _reliability(axes: Axes, answers: dict[str, list[Answer]]) -> None:
    """Each point holds as many leaves as the others of its line."""
    for (source, these), marker in zip(answers.items(), "os^", strict=False):
        ranked = sorted((each.leaf.ranked[0][1], each.likeliest == each.label) for each in these)
        bins = np.array_split(np.array(ranked), min(CONFIDENCE_BINS, len(ranked)))
        axes.plot(*np.transpose([each.mean(axis=0) for each in bins]), marker=marker, label=source)
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    axes.set(
        xlabel="Chance given to the likeliest class", ylabel="Share right", title="Reliability"
    )
    axes.legend()


def _severity(axes: Axes, ratings: Sequence[Rating]) -> None:
    axes.scatter([each.true_pct for each in ratings], [each.measured_pct for each in ratings], s=14)
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    axes.set(xlabel="From people's outlines, %", ylabel="Measured, %")
    axes.set_title(f"Severity, {len(ratings)} leaves")


def _learning(axes: Axes, curves: Mapping[str, Sequence[float]]) -> None:
    for name, losses in curves.items():
        span = max(1, len(losses) // 20)
        smooth = np.convolve(losses, np.ones(span) / span, "valid")
        axes.plot(range(span, len(losses) + 1), smooth, label=name)
    axes.set(xlabel="Step", ylabel="Training loss", title="Learning curves")
    axes.legend()
