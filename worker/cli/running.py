"""The commands that start, stop and watch the services."""

from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from worker.cli.options import example

app = Typer()


@app.command(epilog=example("up --env"))
def up(
    env: Annotated[
        bool, Option("--env", help="Print their addresses and passwords as shell settings.")
    ] = False,
) -> None:
    """Start the local servers, and bring the database's schema up to date."""
    from worker.commands.servers import start_servers

    start_servers(env)


@app.command(epilog=example("down"))
def down() -> None:
    """Stop the local servers. Their data stays."""
    from worker.commands.servers import stop_servers

    stop_servers()


@app.command(epilog=example("status"))
def status() -> None:
    """Show the local servers, the backlog, the workers and the failures."""
    from worker.commands.status import print_status

    print_status()


@app.command(epilog=example("doctor"))
def doctor() -> None:
    """Check the settings, servers, schema, bundle and GPU, and say how to mend any fault."""
    from worker.commands.doctor import print_checkup

    raise Exit(print_checkup())


@app.command(epilog=example("alive worker"))
def alive(role: Annotated[Literal["worker", "beat"], Argument()]) -> None:
    """A health check: fail unless this machine has one that is reporting to the database."""
    from worker.commands.status import require_alive

    require_alive(role)


@app.command(epilog=example("jobs retry"))
def jobs(
    action: Annotated[Literal["list", "retry"], Argument()] = "list",
) -> None:
    """List the failed jobs by cause, or queue them again."""
    from worker.commands.status import print_failures, retry_failures

    (retry_failures if action == "retry" else print_failures)()


@app.command(epilog=example("worker"))
def worker(
    local: Annotated[bool, Option(hidden=True)] = False,
    supervised: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Run a worker on each GPU, or one on the CPU, and start again any that dies."""
    from worker.commands.worker import supervise, work

    if not supervised:
        raise Exit(supervise())
    work(local)


@app.command(epilog=example("serve --port 8040"))
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8040,
) -> None:
    """Take upload events and requests over HTTP."""
    from worker.commands.serve import serve_http

    serve_http(host, port)


@app.command(epilog=example("beat"))
def beat() -> None:
    """Run the scheduled scans, write the morning report and send alerts."""
    from worker.commands.serve import run_beat

    run_beat()
