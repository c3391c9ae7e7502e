"""Options that several commands share."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

BundleName = Annotated[
    str | None, Option(metavar="B", help="A shipped bundle, such as default or fast, or a folder.")
]
Data = Annotated[
    Path, Argument(help="A folder of labelled photos. docs/training.md gives the formats.")
]
Classes = Annotated[
    list[str] | None,
    Option("--class", metavar="LABEL[=NAME]", help="Use only these labels, renamed. Repeat it."),
]
ReportPath = Annotated[
    Path | None, Option(help="The report's file. By default it goes to the current folder.")
]
FieldName = Annotated[
    str | None,
    Option(metavar="NAME", help="Their field. By default, each key or position decides."),
]
Fields = Annotated[
    list[str] | None, Option(metavar="NAME", help="Repeat for several. By default, all.")
]
CameraName = Annotated[
    str | None, Option(metavar="NAME", help="The fixed camera that took them all.")
]


def day_option(meaning: str) -> Any:
    return Option(parser=date.fromisoformat, metavar="YYYY-MM-DD", help=meaning)


def example(arguments: str) -> str:
    """The end of a command's help. The backspace keeps its lines from being wrapped."""
    return f"\b\nExample:\n  leafscout {arguments}"
