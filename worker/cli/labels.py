"""Tells the user what `train` and `evaluate` read in a folder of labelled photos."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from errors import LeafscoutError
from models.data.user_labels import UserData, read_user_data
from models.evaluation.sets import is_crop
from reports.summary import counted
from reports.text import printable, table_lines

PRINTED_FAULTS = 15


def read_labels(folder: Path, chosen: Sequence[str]) -> UserData:
    data = read_user_data(folder, chosen)
    for line in _description(data, PRINTED_FAULTS):
        print(line, file=sys.stderr)
    _require_leaves(folder, data)
    return data


def check_labels(folder: Path, chosen: Sequence[str], as_json: bool) -> None:
    data = read_user_data(folder, chosen)
    obstacle = data.obstacle_to_training()
    if as_json:
        faults = [*data.faults, obstacle] if obstacle else data.faults
        print(json.dumps({"classes": data.leaf_counts(), "faults": faults}))
    else:
        for line in _description(data, len(data.faults)):
            print(line)
        print(f"Not ready: {obstacle}." if obstacle else "Ready to train.")
    _require_leaves(folder, data)


def _require_leaves(folder: Path, data: UserData) -> None:
    if not any(each.labels for each in data.splits.values()):
        cause = f": {data.faults[0]}" if data.faults else ""
        raise LeafscoutError(f"no labelled leaf could be read in {folder}{cause}")


def _description(data: UserData, most_faults: int) -> Iterator[str]:
    counts = [Counter(each.labels) for each in data.splits.values()]
    rows = [
        (label if is_crop(label) else f"{label} (not your crop)", *(each[label] for each in counts))
        for label in sorted(set().union(*counts))
    ]
    if rows:
        yield from table_lines(("Leaves", *data.splits), rows)
    yield from fault_lines(data.faults, most_faults)


def fault_lines(faults: Sequence[str], most: int = PRINTED_FAULTS) -> Iterator[str]:
    if faults:
        yield f"Left out, with {counted(len(faults), 'fault')}:"
        yield from (f"  {printable(each)}" for each in faults[:most])
    if more := len(faults[most:]):
        yield f"  and {more:,} more, which `leafscout train DATA --check` lists"
