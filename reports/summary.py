"""Puts a survey's figures into words, for the terminal and the HTML report alike."""

from collections.abc import Iterator, Sequence

from db.surveys import Record, Survey
from reports.text import printable, table_lines

COLUMNS = (
    "Disease",
    "Leaves",
    "Incidence",
    "95 % interval",
    "Severity, affected leaves",
    "Severity, all leaves",
)
SYNTHETIC = "SYNTHETIC: rendered photos, which say nothing of a real field or of accuracy."
PRINTED_SURVEYS = 7


def plain(name: str) -> str:
    return name.replace("_", " ")


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(value: float | None, scale: float = 1) -> str:
    """A finding, however rare, never rounds to zero."""
    if value is None:
        return "n/a"
    return "<0.1 %" if 0 < value * scale < 0.05 else f"{value * scale:.1f} %"


def title(survey: Survey) -> str:
    return f"{survey.counts.day}, {plain(survey.counts.method)}"


def verdict(survey: Survey) -> str:
    """Never "healthy": a camera misses low leaves and undersides."""
    counts, overall = survey.counts, survey.any_disease
    if counts.inconclusive:
        words = f"Inconclusive: {_doubt(counts)}."
        if overall.leaves_affected:
            words += (
                f" Check the {counted(overall.leaves_affected, 'leaf', 'leaves')} found diseased."
            )
    elif overall.leaves_affected:
        words = f"Disease found on {percent(overall.incidence, 100)} of assessed leaves."
    else:
        most = percent(overall.incidence_high, 100)
        words = f"No disease detected in the visible leaves; incidence may be up to {most}."
    return words + " Provisional: photos are still waiting." * counts.provisional


def _doubt(counts: Record) -> str:
    if counts.photos_failed > counts.photos_done:
        return "most photos failed"
    if counts.photos_targeted >= counts.photos_done > 0:
        return "photos aimed at sick plants give no incidence"
    return "too few leaves could be assessed"


def coverage(survey: Survey) -> list[str]:
    counts = survey.counts
    photos = f"Photos: {counts.photos_done:,} done, {counts.photos_failed:,} failed"
    photos += f", {counts.photos_waiting:,} waiting; {counted(counts.sites, 'site')}."
    if counts.photos_targeted:
        photos += f" {counts.photos_targeted:,} aimed at sick plants, and left out of the figures."
    leaves = (
        f"Leaves: {counts.leaves_diagnosed:,} diagnosed, {counts.leaves_diseased:,} diseased with"
        f" the cause unclear, {counts.leaves_uncertain:,} uncertain,"
        f" {counts.leaves_not_tomato:,} not tomato, {counts.leaves_unusable:,} unusable."
    )
    return [
        photos,
        leaves,
        *(f"{counted(row.photos, 'photo')}: {row.advice}" for row in survey.advice),
    ]


def disease_rows(survey: Survey) -> list[tuple[str, ...]]:
    return [
        (
            plain(row.disease),
            f"{row.leaves_affected:,} of {row.leaves_assessed:,}",
            percent(row.incidence, 100),
            f"{100 * row.incidence_low:.1f} to {percent(row.incidence_high, 100)}",
            percent(row.severity_mean_affected_leaves_pct),
            percent(row.severity_mean_all_leaves_pct),
        )
        for row in ([survey.any_disease, *survey.found] if survey.found else [])
    ]


def summary_lines(field: str, surveys: Sequence[Survey]) -> Iterator[str]:
    """The latest day's surveys in full, after a line for each of those just before."""
    latest = [survey for survey in surveys if survey.counts.day == surveys[0].counts.day]
    earlier = surveys[len(latest) :]
    if earlier:
        yield f"\n{printable(field)}, earlier surveys (the report has their figures)"
        yield from (f"  {title(each)}: {verdict(each)}" for each in earlier[:PRINTED_SURVEYS][::-1])
    for survey in latest:
        yield f"\n{printable(field)}, {title(survey)}"
        lines = [SYNTHETIC] * survey.counts.synthetic + [verdict(survey), *coverage(survey)]
        if rows := disease_rows(survey):
            lines += table_lines(COLUMNS, rows)
        yield from (f"  {line}" for line in lines)
