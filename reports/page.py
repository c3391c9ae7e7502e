"""The HTML report: one file, with its pictures inside it, that asks nothing of a network."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from markupsafe import Markup

from db.queries.seasons import TrialEntry
from reports.inlined import Inlined, InlinedLinks
from reports.rendering import make_templates, stylesheet
from reports.sections import OfflineSection

TEMPLATES = make_templates()


def render_page(
    sections: Iterable[OfflineSection], made_at: datetime, trials: Sequence[TrialEntry] = ()
) -> str:
    parts = [(each, InlinedLinks(each.inlined)) for each in sections]
    return TEMPLATES.get_template("report.html").render(
        parts=parts,
        standings=[each.standing for each, _ in parts],
        links=InlinedLinks(Inlined(specimens={}, examples={}, jpegs={})),
        stylesheet=Markup(stylesheet()),
        made_at=made_at,
        trial_entries=trials,
    )
