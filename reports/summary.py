"""Puts a survey's figures into words, for the terminal and the HTML report alike."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from db.alerts import by_finding
from db.queries.evidence import Trouble
from db.queries.surveys import Survey
from db.rows import Alert
from errors.failures import kind_of, remedy_for
from reports.text import ESTIMATED, printable, table_lines

STATUSES = {
    "disease_found": "Disease found",
    "not_detected": "Not detected in visible leaves",
    "inconclusive": "Inconclusive",
    "not_surveyed_lately": "Not surveyed lately",
}
COLUMNS = (
    "Disease",
    "Leaves, all photos",
    "Incidence, by site",
    "95 % interval",
    "Severity, affected leaves",
    "Severity, all leaves",
)
COLUMNS_IF_INCONCLUSIVE = ("Disease", "Leaves called so", "Severity, affected leaves")
SYNTHETIC = "SYNTHETIC: rendered photos, which say nothing of a real field or of accuracy."
BY_SITE = (
    "Incidence counts each site once, however many photos show it, so it can differ from the"
    " share of all the photos' leaves."
)
HELD = "Photos that arrived later have changed that day's figures."
NO_CLASS = "damage that fits no class"
UNIDENTIFIED = "unidentified disease"
PRINTED_SURVEYS = 7
PRINTED_ALERTS = 5
DOUBTS = {
    "most_photos_failed": (
        "most photos failed",
        "`leafscout jobs` lists the causes: mend them, and send the photos again.",
    ),
    "colour_cast": (
        "most photos have a strong colour cast, as from grow lights",
        "Photograph the leaves in white light.",
    ),
    "most_leaves_uncertain": (
        "most leaves could not be assessed, mainly because they may be healthy or diseased",
        "Take closer photos in even light, or look at the plants.",
    ),
    "most_leaves_not_tomato": (
        "most leaves could not be assessed, mainly because they do not look like tomato",
        "Check that these are the right photos, and fill the frame with the crop.",
    ),
    "most_leaves_unusable": (
        "most leaves could not be assessed, mainly because they are small, blurred or badly lit",
        "Get closer, hold the camera still, and check the exposure.",
    ),
    "photos_waiting": ("no photo has been diagnosed yet", "Look again once a worker has run."),
    "only_targeted_photos": (
        "all the photos were aimed at sick plants",
        "To measure the field, photograph plants without choosing them.",
    ),
    "too_few_leaves": (
        "too few leaves were assessed",
        "Photograph more plants: a survey needs 30 different leaves.",
    ),
    "too_few_sites": (
        "there are too few sites to tell disease from false alarms",
        "Photograph more places in the field.",
    ),
}
"""The cause and the remedy for each `inconclusive_reason`."""
DATE_DOUBTS = {
    "no_date": "No capture time is known for {photos}, so the day is the upload's.",
    "future_date": (
        "The date on {photos} is unlikely, being after the upload, so the day is the upload's."
        " Check the camera's clock."
    ),
    "old_date": (
        "The date on {photos} is unlikely, being long before the upload. Check the camera's clock."
    ),
}


def plain(name: str) -> str:
    return name.replace("_", " ")


def sentence(words: str) -> str:
    """Unlike `capitalize`, it leaves the other letters as they are."""
    return words[:1].upper() + words[1:]


def day_words(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(value: float | None, scale: float = 1) -> str:
    """A finding, however rare, never rounds to zero."""
    if value is None:
        return "n/a"
    return "<0.1 %" if 0 < value * scale < 0.05 else f"{value * scale:.1f} %"


def age(span: timedelta) -> str:
    minutes = max(0, span // timedelta(minutes=1))
    if minutes < 120:
        return counted(minutes, "minute")
    return counted(minutes // 60, "hour") if span.days < 2 else counted(span.days, "day")


def title(survey: Survey) -> str:
    return f"{survey.counts.day}, {plain(survey.counts.method)}"


def verdict(survey: Survey) -> str:
    """It opens with the survey's status. Never "healthy": a camera misses low leaves."""
    counts, overall = survey.counts, survey.any_disease
    flagged = counted(overall.leaves_affected, "leaf", "leaves")
    if counts.status == "disease_found":
        words = _disease_found(survey)
    elif counts.status == "inconclusive":
        words = f"Inconclusive: {_cause_and_remedy(survey)}"
        if overall.leaves_affected and counts.inconclusive_reason != "colour_cast":
            words += f" Check the {flagged} called diseased."
    else:
        words = "No disease detected in the visible leaves"
        if overall.leaves_affected:
            words += f": the {flagged} called diseased may be false alarms"
        words += f"; incidence may be up to {percent(overall.incidence_high, 100)}"
        words += f" ({sample(survey)})."
    return f"{words} Provisional: photos are still arriving." if counts.provisional else words


def _cause_and_remedy(survey: Survey) -> str:
    cause, remedy = DOUBTS[str(survey.counts.inconclusive_reason)]
    return f"{cause}. {remedy}"


def _disease_found(survey: Survey) -> str:
    counts, overall = survey.counts, survey.any_disease
    if not overall.leaves_affected:
        words = "Disease found, in the photos aimed at sick plants only."
    elif counts.inconclusive:
        words = f"Disease found on {counted(overall.leaves_affected, 'leaf', 'leaves')}."
    else:
        words = f"Disease found on {percent(overall.incidence, 100)} of leaves ({sample(survey)})."
    if overall.likeliest_causes and all(row.disease == "unidentified" for row in survey.found[:1]):
        words += f" Likeliest cause: {cause_words(overall.likeliest_causes)}."
    if counts.inconclusive:
        words += f" Its extent is not known: {_cause_and_remedy(survey)}"
    return words


def sample_words(leaves_assessed: int, leaves_found: int) -> str:
    return f"{counted(leaves_found, 'leaf', 'leaves')} found, {leaves_assessed:,} assessed"


def sample(survey: Survey) -> str:
    return sample_words(survey.any_disease.leaves_assessed, survey.counts.leaves)


def cause_words(causes: Sequence[str]) -> str:
    *first, last = (NO_CLASS if each == "other_cause" else plain(each) for each in causes)
    return f"{', '.join(first)} or {last}" if first else last


def disease_words(disease: str, likeliest_causes: Sequence[str] | None = None) -> str:
    """Unidentified leaves go by their likeliest causes, where those are known."""
    if disease != "unidentified":
        return plain(disease)
    return f"{cause_words(likeliest_causes)} (unconfirmed)" if likeliest_causes else UNIDENTIFIED


def file_name(photo: str) -> str:
    return re.split(r"[/\\]", photo)[-1]


def finding_words(finding: Sequence[Alert]) -> str:
    words = " ".join(map(_alert_sentence, finding))
    if any(alert.held for alert in finding):
        words += f" {HELD}"
    if days := sorted({str(alert.day) for alert in finding if alert.unlikely_date}):
        words += f" The date {days[0]} is unlikely, so the photos may be recent."
    return words


def alert_words(alert: Alert) -> str:
    return finding_words([alert])


def alert_headline(alert: Alert) -> str:
    """What happened, without when or where."""
    if alert.kind == "overdue":
        return "A survey is overdue"
    if alert.disease is None:
        return f"Most photos failed: {_failed_photos(alert)}"
    disease = disease_words(alert.disease, alert.likeliest_causes)
    if alert.kind == "go_and_check":
        seen = "suspected"
        if alert.leaves_affected:
            seen = f"on {counted(alert.leaves_affected, 'leaf', 'leaves')}"
        return f"Go and check: {disease} {seen}"
    cause = "A clear rise" if alert.kind == "rise" else "Above the action threshold"
    assessed = counted(alert.leaves_assessed or 0, "assessed leaf", "assessed leaves")
    return f"{cause}: {disease} on {percent(alert.incidence, 100)} of {assessed}"


def _failed_photos(alert: Alert) -> str:
    failed, done = alert.photos_failed or 0, alert.photos_done or 0
    return f"{failed:,} of {counted(failed + done, 'photo')}"


def _alert_sentence(alert: Alert) -> str:
    if alert.kind == "overdue":
        return f"A survey was due on {alert.day}."
    if alert.disease is None:
        return f"Most photos of {alert.day} failed: {_failed_photos(alert)}."
    words = f"{alert_headline(alert)} on {alert.day}"
    if alert.kind != "go_and_check":
        return f"{words}."
    place = f"at camera {alert.camera}" if alert.camera else f"in {file_name(alert.photo or '')}"
    if alert.latitude is not None and not alert.camera:
        place = f"at {alert.latitude:.6f}, {alert.longitude:.6f}"
    return f"{words}, most clearly {place}."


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
    estimated = [ESTIMATED] if survey.any_disease.severity_is_estimate else []
    has_repeats = survey.found and counts.photos_done - counts.photos_targeted > counts.sites
    weighted = [BY_SITE] if has_repeats and not counts.inconclusive else []
    return [photos, leaves, *weighted, *estimated, *date_notes(survey)]


def corrected(survey: Survey) -> list[str]:
    overall = survey.any_disease
    if overall.corrected_incidence is None or survey.counts.inconclusive:
        return []
    return [
        f"Corrected by your review of {overall.leaves_in_sample:,} random leaves, the incidence of"
        f" any disease is {percent(overall.corrected_incidence, 100)}"
        f" ({percent(overall.corrected_incidence_low, 100)} to"
        f" {percent(overall.corrected_incidence_high, 100)})."
    ]


def date_notes(survey: Survey) -> list[str]:
    notes = [
        DATE_DOUBTS[doubt.date_doubt].format(photos=counted(doubt.photos, "photo"))
        for doubt in survey.date_doubts
    ]
    return [*notes, "`leafscout amend --to-day` corrects a day."] if notes else []


def trouble_words(trouble: Trouble) -> str:
    photos = counted(trouble.photos, "photo")
    if not trouble.failed:
        return f"{photos}: {trouble.cause}"
    remedy = remedy_for(kind_of(trouble.cause))
    return f"{photos} failed: {trouble.cause}. {remedy}"


def disease_columns(survey: Survey) -> tuple[str, ...]:
    return COLUMNS_IF_INCONCLUSIVE if survey.counts.inconclusive else COLUMNS


def disease_rows(survey: Survey) -> list[tuple[str, ...]]:
    """Of an inconclusive survey, only what was seen, and nothing that would stand for the field."""
    rows = [survey.any_disease, *survey.found] if survey.found else []
    if survey.counts.inconclusive:
        return [
            (
                disease_words(row.disease, row.likeliest_causes),
                f"{row.leaves_affected:,}",
                percent(row.severity_mean_affected_leaves_pct),
            )
            for row in rows
        ]
    return [
        (
            disease_words(row.disease, row.likeliest_causes),
            f"{row.leaves_affected:,} of {row.leaves_assessed:,}",
            percent(row.incidence, 100),
            f"{100 * (row.incidence_low or 0):.1f} to {percent(row.incidence_high, 100)}",
            percent(row.severity_mean_affected_leaves_pct),
            percent(row.severity_mean_all_leaves_pct),
        )
        for row in rows
    ]


def summary_lines(
    field: str, surveys: Sequence[Survey], troubles: Sequence[Trouble], alerts: Sequence[Alert]
) -> Iterator[str]:
    """The latest day's surveys in full, after a line for each of those just before."""
    last_day = next((each.counts.day for each in surveys if each.counts.photos_done), date.min)
    latest = [survey for survey in surveys if survey.counts.day >= last_day]
    earlier = surveys[len(latest) :]
    if earlier:
        yield f"\n{printable(field)}, earlier surveys (the report has their figures)"
    for survey in reversed(earlier[:PRINTED_SURVEYS]):
        yield " ".join([f"  {title(survey)}:", verdict(survey), *date_notes(survey)])
    for survey in latest:
        yield f"\n{printable(field)}, {title(survey)}"
        lines = [SYNTHETIC] if survey.counts.synthetic else []
        lines += [verdict(survey), *corrected(survey), *coverage(survey)]
        if rows := disease_rows(survey):
            lines += table_lines(disease_columns(survey), rows)
        yield from (f"  {line}" for line in lines)
    yield from (f"  {trouble_words(each)}" for each in troubles if not each.failed)
    for finding in by_finding(alerts)[:PRINTED_ALERTS]:
        yield f"  ALERT {printable(finding_words(finding))}"


def refusal_words(refused: Sequence[Alert]) -> str:
    causes = "; ".join(sorted({str(alert.refusal) for alert in refused}))
    return f"{counted(len(refused), 'open alert')} not sent: {causes}"
