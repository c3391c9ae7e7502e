"""The list of commands. A command's file is imported only when that command is run."""

from importlib import import_module
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

COMMANDS = {
    "scan": (
        "scan",
        "Diagnose photos, store the results, and print and write the field's summary.",
    ),
    "demo": ("demo", "Scan a rendered, synthetic survey on the local servers."),
    "diagnose": ("diagnose", "Diagnose photos with no servers, and store nothing."),
    "amend": (
        "amend",
        "Correct, exclude or delete a flight. No photo is diagnosed again.",
    ),
    "open": ("open", "Start what is needed on this machine, and open the pages, signed in."),
    "report": ("report", "Write the HTML report of each field's latest surveys."),
    "sql": ("sql", "Ask the database. It cannot be changed from here."),
    "reader": ("sql", "Make a login that can only read the views, or give it a new password."),
    "export": (
        "export",
        "Write a view as CSV or GeoJSON, stops as GPX or KML, or leaves as COCO or pictures.",
    ),
    "review": (
        "review",
        "Write the leaves behind alerts, and a random sample, for checking; or read the answers.",
    ),
    "alerts": ("alerts", "List and acknowledge alerts."),
    "up": ("servers", "Start the local servers, and bring the database's schema up to date."),
    "down": ("servers", "Stop the local servers. Their data stays."),
    "status": (
        "status",
        "Show the servers, the backlog, the workers, the storage and the failures.",
    ),
    "doctor": (
        "doctor",
        "Check the settings, servers, schema, bundle and GPU, and say how to mend any fault.",
    ),
    "alive": (
        "status",
        "A health check: fail unless this machine's worker or beat is reporting to the database.",
    ),
    "jobs": ("status", "List the failed jobs by cause, or queue them again."),
    "worker": (
        "worker",
        "Run a worker on each GPU, or one on the CPU, and start again any that dies.",
    ),
    "serve": ("serve", "Serve the pages, and take upload events and requests over HTTP."),
    "people": ("people", "List, add and remove the people who may use the pages."),
    "beat": ("serve", "Run the scheduled scans, write the morning report and send alerts."),
    "learn": (
        "learn",
        "Adapt a bundle to your reviewed leaves in minutes, and measure it against the old one.",
    ),
    "train": (
        "train",
        "Fine-tune a bundle on your photos, and choose its thresholds on the validation split.",
    ),
    "evaluate": ("evaluate", "Measure a bundle on labelled photos."),
    "reprocess": (
        "bundles",
        "Run the active bundle over old photos, behind all other work. Old results stay.",
    ),
    "bundles": ("bundles", "List and activate bundles."),
    "fields": ("fields", "List, import, describe, rename, merge and remove fields."),
    "treatments": ("treatments", "List, add, import and remove sprays and other treatments."),
    "schedules": ("schedules", "List, add, run and remove scheduled scans."),
}
"""Each command's file in this folder, and its line in the help."""


def load_command(name: str) -> Any:
    file, summary = COMMANDS[name]
    parent = Typer(rich_markup_mode=None)
    parent.add_typer(import_module(f"worker.cli.{file}").app)
    command = get_group(parent).commands[name]
    command.help = summary
    return command


class LazyGroup(TyperGroup):
    """Lists the commands from their summaries, so that `--help` waits for no library."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, arguments = super().resolve_command(ctx, args)
        return name, name and load_command(name), arguments
