"""The commands that make, measure and switch bundles."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Exit, Option, Typer

from worker.cli.options import BundleName, Data, Fields, day_option

app = Typer()


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(help="The new bundle's folder. A stopped run resumes from it.")],
    seed: Annotated[int, Option(min=0)] = 0,
    length: Annotated[float, Option(min=0.0001, help="Multiplies the number of steps.")] = 1,
) -> None:
    """Train a bundle, and choose its thresholds on the validation split."""
    from worker.commands.training import train_on

    train_on(data, out, seed, length)


@app.command()
def evaluate(
    data: Data = Path("../shared/data"),
    bundle: BundleName = "default",
    split: Literal["test", "val"] = "test",
    json: Annotated[bool, Option("--json", help="Print one line of JSON a figure.")] = False,
    plots: Annotated[
        Path | None, Option(help="The plots' PNG file. By default it goes to the current folder.")
    ] = None,
) -> None:
    """Measure a bundle on labelled photos."""
    from worker.commands.training import print_figures

    print_figures(data, bundle, split, json, plots)


@app.command()
def reprocess(
    field: Fields = None,
    since: Annotated[date | None, day_option("The first day.")] = None,
    until: Annotated[date | None, day_option("The last day.")] = None,
) -> None:
    """Run the active bundle over old photos, behind all other work. Old results stay."""
    from worker.commands.bundles import reprocess_photos

    raise Exit(reprocess_photos(field or [], since, until))


bundles = Typer(help="List and activate bundles.")
app.add_typer(bundles, name="bundles")


@bundles.callback(invoke_without_command=True)
def _bundles(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_bundles()


@bundles.command("list")
def list_bundles() -> None:
    """List the bundles that are in the database or the package."""
    from worker.commands.bundles import print_bundles

    print_bundles()


@bundles.command()
def activate(
    bundle: Annotated[str, Argument(help="A listed id, a shipped bundle's name, or a folder.")],
) -> None:
    """Use this bundle for new photos."""
    from worker.commands.bundles import activate_bundle

    activate_bundle(bundle)
