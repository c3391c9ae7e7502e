"""docker-compose.yml, as Compose reads it. No container runs: its services are started here."""

import json
import re
import secrets
import shutil
import subprocess
from pathlib import Path

import boto3
import psutil
import pytest
import urllib3

from tests.support.installation import Client, eventually
from tests.support.pages import visitor
from tests.support.seaweed import PORTS, free_ports
from worker.local.programs import install_programs
from worker.settings import Settings
from worker.storage import CONFIG

SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "S3_SECRET", "LEAFSCOUT_TOKEN")


def read_compose(folder, names=SECRETS):
    shutil.copy(Path(__file__).parents[2] / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={secrets.token_hex(24)}\n" for name in names))
    compose = install_programs(Settings().cache, ("docker-compose=5.5.1",)) / "docker-compose"
    command = [compose, "--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    read = read_compose(tmp_path)
    assert read.returncode == 0, read.stderr
    return json.loads(read.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(tmp_path, missing):
    read = read_compose(tmp_path, set(SECRETS) - {missing})
    assert read.returncode != 0
    assert missing in read.stderr


def test_every_service_is_private_pinned_watched_and_not_root(services):
    for name, service in services.items():
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        assert {each["type"] for each in service.get("volumes", [])} <= {"volume"}
        assert "healthcheck" in service or name == "migrate"
        if "build" not in service:
            assert "." in service["image"].partition(":")[2]
            assert service["user"] not in ("root", "0")
    assert "USER leafscout" in (Path(__file__).parents[2] / "Dockerfile").read_text()


def test_the_documented_way_down_stops_every_profile(services):
    page = (Path(__file__).parents[2] / "docs/deploy.md").read_text()
    [options] = set(re.findall(r"docker compose (.*?)down", page))
    for service in services.values():
        assert all(f"--profile {name}" in options for name in service.get("profiles", []))


def test_the_gpu_may_decode_jpegs(services):
    [gpu] = services["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"]
    assert {"compute", "utility", "video"} <= set(gpu["capabilities"])


def test_its_services_turn_an_upload_into_rows(services, hosted, tmp_path, photos):
    *weed_ports, ingest_port, s3_port = free_ports(len(PORTS) + 2)
    ports = dict(zip(PORTS, weed_ports, strict=True))
    here = {
        services["worker"]["environment"][name]: hosted.environment[name]
        for name in ("LEAFSCOUT_DATABASE_URL", "LEAFSCOUT_REDIS_URL")
    }
    here |= dict.fromkeys(("//s3:", "//ingest:"), "//127.0.0.1:")
    here |= {"0.0.0.0": "127.0.0.1", ":8333": f":{s3_port}", ":8040": f":{ingest_port}"}

    def moved(text):
        """From the containers' network to loopback."""
        if text == "8040":
            return str(ingest_port)
        for there, ours in here.items():
            text = text.replace(there, ours)
        return text

    def environment(name):
        return {key: moved(value) for key, value in services[name]["environment"].items()}

    def start(name):
        hosted.environment |= environment(name)
        return hosted.start(*map(moved, services[name]["command"]))

    def is_healthy(name):
        _, program, *arguments = map(moved, services[name]["healthcheck"]["test"])
        check = hosted.start(*arguments, program=program)
        check.communicate(timeout=60)
        return check.returncode == 0

    def storage_answers():
        url = moved(services["s3"]["healthcheck"]["test"][-1])
        try:
            return urllib3.request("GET", url, retries=False).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    assert "0.0.0.0" not in str(services["seaweedfs"]["command"])
    weed = [install_programs(Settings().cache, ("seaweedfs=4.18",)) / "weed"]
    weed += services["seaweedfs"]["command"]
    weed += [f"-{name}={port}" for name, port in ports.items()]
    weed += ["-master.volumeSizeLimitMB=16", "-filer.localSocket=f.sock"]
    (folder := tmp_path / "weed").mkdir()
    storage = subprocess.Popen(weed, cwd=folder, env=environment("seaweedfs"))
    socat = install_programs(Settings().cache, ("socat=1.8.0.1",)) / "socat"
    gateway = subprocess.Popen([socat, *map(moved, services["s3"]["command"])], cwd=folder)
    try:
        eventually(storage_answers)
        sockets = psutil.Process(storage.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        migrating = start("migrate")
        assert migrating.communicate(timeout=120)[1] == ""
        assert not is_healthy("worker")
        for name in ("ingest", "beat", "worker"):
            start(name)
        for name in ("ingest", "beat", "worker"):
            eventually(lambda name=name: is_healthy(name), 180)

        given = environment("worker")
        assert urllib3.request("GET", f"{given['AWS_ENDPOINT_URL']}/leafscout").status == 403
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        reach = {name.lower(): given[name] for name in names}
        s3 = boto3.client(
            "s3", "us-east-1", endpoint_url=given["AWS_ENDPOINT_URL"], config=CONFIG, **reach
        )
        s3.upload_file(photos[0], "leafscout", "inbox/a.jpg")
        eventually(lambda: hosted.value("select count(*) from leaves") == "12")
        assert hosted.value("select photo from photos") == "s3://leafscout/inbox/a.jpg"
        api = Client(f"http://127.0.0.1:{ingest_port}")
        agronomist = visitor(api.url, hosted("people", "add", "agronomist").stdout)
        assert "unassigned" in agronomist.get("/").text
        bearer = f"Bearer {given['LEAFSCOUT_TOKEN']}"
        link = api("/uploads", {"key": "inbox/b.jpg"}, authorization=bearer)["url"]
        assert services["ingest"]["environment"]["LEAFSCOUT_PUBLIC_S3_URL"].endswith(".1:8333")
        assert urllib3.request("PUT", link, body=photos[1].read_bytes()).status == 200
        eventually(lambda: hosted.value("select count(*) from photos") == "2")
        assert "FAULT" not in hosted("doctor").stdout
        if not Path("/dev/nvidiactl").exists():
            assert "no usable GPU" in start("gpu-worker").stderr.read()
    finally:
        for server in (gateway, storage):
            server.kill()
            server.wait()
