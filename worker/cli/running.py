"""The commands that start, stop and watch the services."""

from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

app = Typer()


@app.command()
def up(
    env: Annotated[
        bool, Option("--env", help="Print their addresses and passwords as shell settings.")
    ] = False,
) -> None:
    """Start the local servers, and bring the database's schema up to date."""
    from worker.commands.servers import start_servers

    start_servers(env)


@app.command()
def down() -> None:
    """Stop the local servers. Their data stays."""
    from worker.commands.servers import stop_servers

    stop_servers()


@app.command()
def status() -> None:
    """Show the servers, the queue, the workers and the failures."""
    from worker.commands.status import print_status

    print_status()


@app.command()
def jobs(
    action: Annotated[Literal["list", "retry"], Argument()] = "list",
) -> None:
    """List the failed jobs by cause, or queue them again."""
    from worker.commands.status import print_failures, retry_failures

    (retry_failures if action == "retry" else print_failures)()


@app.command()
def worker(
    local: Annotated[bool, Option(hidden=True)] = False,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Run a worker until it is stopped, and start it again if it dies."""
    from worker.commands.worker import supervise, work

    if not supervised:
        raise Exit(supervise())
    work(local)


@app.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8040,
) -> None:
    """Take upload events and requests over HTTP."""
    from worker.commands.serve import serve_http

    serve_http(host, port)


@app.command()
def beat() -> None:
    """Run the scheduled scans, write the morning report and send alerts."""
    from worker.commands.serve import run_beat

    run_beat()
