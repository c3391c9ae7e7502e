"""A real SeaweedFS on loopback, which sends its upload events to a webhook."""

import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import boto3
from botocore.exceptions import BotoCoreError, ClientError

from tests.installation import TOKEN, eventually
from worker.local.programs import install_programs
from worker.services import aws_settings
from worker.settings import Settings

KEY, SECRET = "tester", "a-secret-for-tests-only"
PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def free_ports(count):
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


@contextmanager
def seaweed(folder, webhook):
    """Gives the settings that reach it, and a plain boto3 client."""
    folder.mkdir()
    (folder / "notification.toml").write_text(
        f'[notification.webhook]\nenabled = true\nendpoint = "{webhook}"\n'
        f'bearer_token = "{TOKEN}"\n'
    )
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": KEY, "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
    options = ports | {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 100,
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
    }
    weed = install_programs(Settings().cache, ("seaweedfs=4.18",)) / "weed"
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    arguments = {
        "endpoint_url": f"http://127.0.0.1:{ports['s3.port']}",
        "aws_access_key_id": KEY,
        "aws_secret_access_key": SECRET,
    }
    client = boto3.client("s3", "us-east-1", **arguments)

    def answers():
        with suppress(OSError, BotoCoreError, ClientError):
            socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
            return client.list_buckets()

    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(
            command, cwd=folder, env={"HOME": str(folder)}, stdout=log, stderr=log
        ) as server,
    ):
        try:
            eventually(answers)
            yield aws_settings(arguments), client
        finally:
            server.kill()
