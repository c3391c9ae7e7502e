"""`leafscout diagnose`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from errors import LeafscoutError
from errors.failures import FailureKind
from models.bundle.manifest import open_bundle
from models.errors import UnreadablePhotoError
from models.networks.hub import best_bundle
from models.photo.decoding import Photo
from models.photo.files import is_video
from models.photo.limits import read_within_limit
from models.photo.metadata import Metadata
from models.pipeline.findings import Findings, Leaf
from models.pipeline.quality import ADVICE
from models.pipeline.stages import Pipeline
from models.pipeline.stopwatch import Stopwatch
from models.pipeline.stream import diagnose_each
from models.runtimes import open_runtime
from reports.text import ESTIMATED, printable, table_lines
from worker.cli.options import BundleName, example
from worker.settings import read_settings

LEAF_KEYS = (
    *("box", "score", "outcome", "diagnosis", "confidence", "ranked", "candidates"),
    "severity_pct",
)
COLUMNS = (
    *("Box", "Outcome", "Diagnosis", "Confidence", "Severity %", "Lesions", "Likeliest"),
    "Candidates",
)

app = Typer()


def open_pipeline(bundle_name: str | None) -> Pipeline:
    bundle, settings = open_bundle(bundle_name) if bundle_name else best_bundle(), read_settings()
    return Pipeline(bundle, open_runtime(bundle, settings.device, settings.cache))


@app.command(epilog=example("diagnose row4.jpg --json"))
def diagnose(
    files: Annotated[list[str], Argument(metavar="FILE...")],
    as_json: Annotated[bool, Option("--json", help="Print one line of JSON a file.")] = False,
    cropped: Annotated[bool, Option("--leaf", help="Each file is one leaf, cropped.")] = False,
    bundle: BundleName = None,
) -> None:
    status, pipeline = 0, open_pipeline(bundle)

    def load(file: str) -> Photo:
        if is_video(file):
            raise UnreadablePhotoError(
                FailureKind.NOT_A_PHOTO, "`leafscout scan` diagnoses the frames of a video"
            )
        return pipeline.runtime.decode(read_within_limit(Path(file)))

    for file, found in diagnose_each(pipeline, files, load, Stopwatch(), cropped):
        status |= not isinstance(found, Findings)
        if as_json:
            print(json.dumps(_record(file, found)), flush=True)
        elif isinstance(found, Findings):
            print(*_lines(file, found), sep="\n", flush=True)
        else:
            print(printable(f"{file}: {found}"), file=sys.stderr)
    raise Exit(status)


def _record(file: str, found: Findings | LeafscoutError) -> dict[str, Any]:
    metadata = getattr(found, "metadata", Metadata())
    read = found if isinstance(found, Findings) else None
    return {
        "photo": file,
        "error": None if read else str(found),
        "width": read and read.width,
        "height": read and read.height,
        "taken_at": metadata.taken_at and metadata.taken_at.isoformat(),
        "latitude": metadata.latitude,
        "longitude": metadata.longitude,
        "quality": read and read.quality,
        "advice": read and ADVICE.get(read.quality),
        "severity_is_estimate": read and read.severity_is_estimate,
        "leaves": list(map(_leaf, read.leaves)) if read else [],
    }


def _leaf(leaf: Leaf) -> dict[str, Any]:
    lesions = [{"box": s.box, "area_px": s.area_px, "score": s.score} for s in leaf.lesions]
    return {key: getattr(leaf, key) for key in LEAF_KEYS} | {"lesions": lesions}


def _lines(file: str, found: Findings) -> Iterator[str]:
    count = len(found.leaves)
    yield f"{printable(file)}: {count} {'leaf' if count == 1 else 'leaves'}"
    if found.quality in ADVICE:
        yield f"  {ADVICE[found.quality]}"
    if found.severity_is_estimate:
        yield f"  {ESTIMATED}"
    rows = [
        (
            *(list(leaf.box), leaf.outcome, leaf.diagnosis, f"{leaf.confidence:.2f}"),
            *(leaf.severity_pct, len(leaf.lesions)),
            ", ".join(f"{name} {probability:.2f}" for name, probability in leaf.ranked),
            " or ".join(leaf.candidates),
        )
        for leaf in found.leaves
    ]
    if rows:
        yield from (f"  {line}" for line in table_lines(COLUMNS, rows))
