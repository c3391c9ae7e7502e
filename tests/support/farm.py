"""Photos that take the whole way through a bucket and the ledger, with chosen findings."""

import hashlib
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np
from typer.testing import CliRunner

from db import summaries
from db.jobs import ledger, results
from db.jobs.uploads import NOTHING_KNOWN
from db.tables import Priority
from errors import LeafscoutError
from models.photo.decoding import thumbnail_jpeg
from tests.support.records import MINUTE, job_result, leaf, on_day
from worker.cli import app
from worker.ingest.arrivals import Arrivals
from worker.jobs.fetching import fetch_photo
from worker.services import Services

BLIGHT = [leaf("late_blight", 20, 0.95, box=(10, 10, 40, 40)), leaf(box=(60, 60, 95, 95))]
_RAMP = np.tile(np.arange(100, dtype=np.uint8), (100, 1))
_JPEG = thumbnail_jpeg(np.dstack([_RAMP, 2 * _RAMP.T, 200 - _RAMP]), 100)


def new_photo():
    return _JPEG + uuid4().bytes


def hash_of(photo):
    return hashlib.sha256(photo).hexdigest()


@dataclass
class Farm:
    """Its cameras upload to leafscout's own bucket, under a folder for each field."""

    services: Services
    s3: Any

    @property
    def bucket(self):
        return self.services.storage.bucket

    def __call__(self, *arguments):
        """Run a command in this process, and return what it printed."""
        ran = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert ran.exit_code == 0, ran.output
        return ran.output

    def refused(self, *arguments):
        """What a command printed, followed by its error."""
        ran = CliRunner().invoke(app, list(map(str, arguments)))
        assert isinstance(ran.exception, LeafscoutError), ran.output
        return f"{ran.output}{ran.exception}"

    def ask(self, query):
        with self.services.database.begin() as connection:
            answer = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
            return list(map(tuple, answer)) if answer.returns_rows else []

    def count(self, rows):
        return self.ask(f"SELECT count(*) FROM {rows}")[0][0]

    def keys(self, folder=""):
        listed = self.s3.list_objects_v2(Bucket=self.bucket, Prefix=folder)
        return {each["Key"] for each in listed.get("Contents", [])}

    def copies(self):
        return {key.rpartition("/")[2] for key in self.keys("leafscout/originals/")}

    def upload(self, folder, photos):
        for photo in photos:
            self.s3.put_object(Bucket=self.bucket, Key=f"{folder}/{uuid4().hex}.jpg", Body=photo)
        self.catch_up(folder)

    def catch_up(self, folder=""):
        arrivals = Arrivals(self.services, NOTHING_KNOWN, Priority.SCHEDULE)
        arrivals.admit_all(f"s3://{self.bucket}/{folder}")

    def lease(self):
        lease, queued = uuid4(), self.ask("SELECT id FROM leafscout.jobs WHERE state = 'queued'")
        with self.services.database.begin() as connection:
            return lease, ledger.take_lease(connection, [row[0] for row in queued], lease, MINUTE)

    def fetch(self, jobs, leaves=BLIGHT, day=0):
        return [
            job_result(job, leaves, fetch_photo(self.services, job)[0], on_day(day)) for job in jobs
        ]

    def commit(self, lease, endings):
        with self.services.database.begin() as connection:
            return results.commit(connection, lease, endings)

    def work(self, leaves=BLIGHT, day=0):
        lease, jobs = self.lease()
        self.commit(lease, self.fetch(jobs, leaves, day))
        summaries.refresh(self.services.database)

    def fly(self, folder, count=2, leaves=BLIGHT, day=0):
        photos = [new_photo() for _ in range(count)]
        self.upload(folder, photos)
        self.work(leaves, day)
        return photos
