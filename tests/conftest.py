"""Real servers in a temporary folder, and the command line as a user runs it."""

import os
import tempfile
from datetime import date
from pathlib import Path
from uuid import uuid4

import boto3
import hypothesis
import pytest
from redis import Redis
from sqlalchemy import make_url

from db import schema
from db.jobs import bundles
from models.bundle.classes import CLASSES, WITHOUT_LESIONS
from models.bundle.manifest import open_bundle
from models.pipeline.stages import Pipeline
from models.render.survey import PLOTS, render_plot
from models.runtimes import open_runtime
from tests.support.farm import Farm
from tests.support.installation import Installation
from tests.support.records import BUNDLE, FALSE_ALARMS
from worker.services import Services, aws_settings
from worker.settings import Settings, read_settings
from worker.storage import CONFIG

# No test may reach the servers or the credentials of whoever runs it.
for name in list(os.environ):
    if name.startswith(("AWS_", "LEAFSCOUT_", "CELERY_")) and name != "LEAFSCOUT_CACHE":
        del os.environ[name]
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("needs the labelled photos in ../shared/data, which is absent")
    return folder


def administer(services, *statements):
    with services.database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


@pytest.fixture(scope="session")
def servers():
    with tempfile.TemporaryDirectory() as home:
        services = Services(Settings(home=Path(home)))
        try:
            services.servers.up()
            # Flushing every test's database to disk would take longer than the tests.
            administer(services, "ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")
            yield services
        finally:
            services.servers.down()


@pytest.fixture
def empty_database_url(servers):
    name = f"test_{uuid4().hex}"
    administer(servers, f"CREATE DATABASE {name}")
    return make_url(servers.database_url).set(database=name).render_as_string(hide_password=False)


@pytest.fixture(scope="session")
def migrated_template(servers):
    """The name of a database that each test's is copied from, which is quicker than migrating."""
    administer(servers, "CREATE DATABASE migrated")
    url = make_url(servers.database_url).set(database="migrated")
    engine = schema.connect(url.render_as_string(hide_password=False))
    schema.migrate(engine)
    engine.dispose()
    return url.database


@pytest.fixture
def database(servers, migrated_template, empty_database_url):
    name = make_url(empty_database_url).database
    administer(
        servers, f"DROP DATABASE {name}", f"CREATE DATABASE {name} TEMPLATE {migrated_template}"
    )
    engine = schema.connect(empty_database_url)
    yield engine
    engine.dispose()


@pytest.fixture
def connection(database):
    with database.connect() as connection:
        yield connection


@pytest.fixture
def services(servers, database, empty_database_url, tmp_path):
    """The servers, as this process reaches them, with a database of the test's own."""
    services = Services(Settings(database_url=empty_database_url, cache=tmp_path / "cache"))
    services.storage, services.queue = servers.storage, servers.queue
    yield services
    services.database.dispose()


@pytest.fixture
def leafscout(tmp_path):
    """A first run, with no settings but the data folder."""
    installation = Installation(tmp_path)
    yield installation
    installation.close()


@pytest.fixture
def hosted(leafscout, servers, empty_database_url):
    """An installation that is given the URLs of servers which it did not start."""
    Redis.from_url(servers.redis_url).flushdb()
    leafscout.environment |= {
        "LEAFSCOUT_DATABASE_URL": empty_database_url,
        "LEAFSCOUT_REDIS_URL": servers.redis_url,
        **aws_settings(servers.local_s3),
    }
    return leafscout


@pytest.fixture
def s3(servers):
    return boto3.client("s3", "us-east-1", config=CONFIG, **servers.local_s3)


@pytest.fixture
def bucket(hosted, s3):
    """A new bucket, from which the hosted installation takes photos."""
    name = hosted.environment["LEAFSCOUT_SOURCE_BUCKETS"] = f"farm-{uuid4().hex[:8]}"
    s3.create_bucket(Bucket=name)
    return name


@pytest.fixture
def farm(servers, database, empty_database_url, s3, monkeypatch, tmp_path):
    environment = aws_settings(servers.local_s3) | {
        "LEAFSCOUT_HOME": str(tmp_path),
        "LEAFSCOUT_DATABASE_URL": empty_database_url,
        "LEAFSCOUT_REDIS_URL": servers.redis_url,
        "LEAFSCOUT_BUCKET": f"farm-{uuid4().hex[:8]}",
        "LEAFSCOUT_KEY_PATTERNS": "{field}/...",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    services = Services(read_settings())
    services.storage.ensure_bucket()
    with database.begin() as connection:
        bundles.register(connection, BUNDLE, "test", CLASSES[1:], WITHOUT_LESIONS, FALSE_ALARMS)
        bundles.activate(connection, BUNDLE)
    yield Farm(services, s3)
    services.database.dispose()


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """32 rendered photos of 12 leaves each. The later ones have late blight."""
    folder = tmp_path_factory.mktemp("rendered")
    render_plot(PLOTS[0], date(2026, 7, 10), folder)
    return sorted(folder.glob("*/*.jpg"))


@pytest.fixture(scope="session")
def pipeline():
    bundle = open_bundle()
    return Pipeline(bundle, open_runtime(bundle, "cpu", Settings().cache))
