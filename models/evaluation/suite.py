"""Every figure of the model card, or those that a user's own labels can give."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from models.data.datasets import read_coco
from models.evaluation import diagnoses
from models.evaluation.answers import Answer, answer_photos, answer_singles
from models.evaluation.detection import detection_figures
from models.evaluation.figure import Figure
from models.evaluation.lesions import Rating, rate_leaves, severity_figures, spot_figure
from models.evaluation.sets import LabelledSet, single_leaves_of
from models.pipeline.stages import Pipeline


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    figures: list[Figure]
    answers: dict[str, list[Answer]] = field(default_factory=dict)
    """For the tomato leaves of each source that has single classes as labels."""
    ratings: list[Rating] = field(default_factory=list)


def evaluate(pipeline: Pipeline, data: Path, split: str) -> Evaluation:
    photos = read_coco(data / "field" / f"{split}.json")
    found, missed = answer_photos(pipeline, photos)
    field_2, _ = answer_photos(pipeline, read_coco(data / "field-2" / f"{split}.json"))
    lab, taiwan, canopy = (
        answer_singles(pipeline, single_leaves_of(data, [source], split))
        for source in ("lab", "taiwan", "canopy")
    )
    ratings = rate_leaves(pipeline, data / "evaluation-only/severity" / split)
    in_field = [each for each in found if each.tomato]
    pooled = [each for each in found + taiwan + canopy if each.tomato]
    figures = [
        *detection_figures(pipeline, photos, found, missed),
        *diagnoses.naming_figures(in_field),
        *diagnoses.naming_figures(field_2, diagnoses.FOUND_IN_FIELD_2),
        *diagnoses.leaf_miner_figures(diagnoses.FOUND_IN_FIELD_2, field_2),
        diagnoses.top_1("lab", lab),
        diagnoses.top_1("taiwan", taiwan),
        *diagnoses.error_figures(pooled),
        *diagnoses.missed_by_class(pooled),
        *diagnoses.poor_condition_figures(pipeline, pooled),
        *diagnoses.other_plant_figures([each for each in found + canopy if not each.tomato]),
        *severity_figures(ratings),
        spot_figure(pipeline, data / f"evaluation-only/spots/{split}.json"),
    ]
    answers = {"field": in_field, "field-2": field_2, "lab": lab, "taiwan": taiwan}
    return Evaluation(figures=figures, answers=answers, ratings=ratings)


def evaluate_user_data(pipeline: Pipeline, labelled: LabelledSet, split: str) -> Evaluation:
    found, missed = answer_photos(pipeline, labelled.photos)
    every = found + answer_singles(pipeline, labelled.singles)
    answers = [each for each in every if each.tomato]
    figures = [
        *detection_figures(pipeline, labelled.photos, found, missed),
        *diagnoses.naming_figures(answers),
        *diagnoses.error_figures(answers),
        *diagnoses.class_figures(split, answers),
        *diagnoses.other_plant_figures([each for each in every if not each.tomato]),
    ]
    measured = [replace(each, data=split) for each in figures if each.sample]
    return Evaluation(figures=measured, answers={split: answers} if answers else {})
