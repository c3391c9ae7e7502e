"""Every figure of the model card, for one split of the data folder."""

from dataclasses import dataclass
from pathlib import Path

from models.datasets import read_coco
from models.evaluation import diagnoses
from models.evaluation.answers import Answer, answer_folders, answer_photos
from models.evaluation.detection import detection_figures
from models.evaluation.figure import Figure
from models.evaluation.lesions import Rating, rate_leaves, severity_figures, spot_figure
from models.pipeline import Pipeline


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    figures: list[Figure]
    answers: dict[str, list[Answer]]
    """For the tomato leaves of each source that has single classes as labels."""
    ratings: list[Rating]


def evaluate(pipeline: Pipeline, data: Path, split: str) -> Evaluation:
    photos = read_coco(data / "field" / f"{split}.json")
    found, missed = answer_photos(pipeline, photos)
    lab, taiwan, canopy = (
        answer_folders(pipeline, data / source / split) for source in ("lab", "taiwan", "canopy")
    )
    ratings = rate_leaves(pipeline, data / "evaluation-only/severity" / split)
    field = [each for each in found if each.tomato]
    pooled = [each for each in found + taiwan + canopy if each.tomato]
    figures = [
        *detection_figures(pipeline, photos, found, missed),
        *diagnoses.naming_figures(field),
        diagnoses.top_1("lab", lab),
        diagnoses.top_1("taiwan", taiwan),
        *diagnoses.error_figures(pooled),
        *diagnoses.missed_by_class(pooled),
        *diagnoses.poor_condition_figures(pipeline, pooled),
        *diagnoses.other_plant_figures([each for each in found + canopy if not each.tomato]),
        *severity_figures(ratings),
        spot_figure(pipeline, data / f"evaluation-only/spots/{split}.json"),
    ]
    answers = {"field": field, "lab": lab, "taiwan": taiwan}
    return Evaluation(figures=figures, answers=answers, ratings=ratings)
