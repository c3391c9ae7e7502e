"""The HTTP interface: upload events, enqueueing, jobs' results and upload URLs."""

import json
import secrets
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import date, datetime
from importlib.metadata import version
from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from db.jobs import tally
from errors import LeafscoutError
from models.pipeline.findings import Box, Outcome
from worker.errors import OUTAGES, explain
from worker.http.metrics import metrics_text
from worker.ingest.catch_up import CatchUp
from worker.ingest.events import Notification, enqueue_created
from worker.ingest.requests import (
    ForbiddenError,
    InBucket,
    Key,
    KeysRequest,
    enqueue_keys,
    permitted_bucket,
)
from worker.services import Services

LARGEST_BODY_BYTES = 4 * 2**20
UPLOAD_URL_LASTS_S = 3600
LOOPBACK = ("127.0.0.1", "::1", "localhost")
OPEN_PATHS = ("/openapi.json", "/healthz", "/readyz")


class Queued(BaseModel):
    jobs: list[int]


class Lesion(BaseModel):
    box: Box
    area_px: int
    score: float


class Leaf(BaseModel):
    box: Box
    score: float
    outcome: Outcome
    diagnosis: str | None
    confidence: float
    ranked: list[tuple[str, float]]
    candidates: list[str]
    severity_pct: float | None
    lesions: list[Lesion]


class Job(BaseModel):
    id: int
    photo: str
    state: Literal["queued", "running", "done", "failed"]
    reason: str | None
    error: str | None = Field(description="The reason, once the job has failed.")
    bundle: str
    sha256: str | None
    field: str
    day: date
    taken_at: datetime
    latitude: float | None
    longitude: float | None
    width: int | None
    height: int | None
    quality: str | None
    advice: str | None
    severity_is_estimate: bool | None
    leaves: list[Leaf]
    frames: list[int] = Field(description="Once a video's job is done, the jobs of its frames.")


class UploadRequest(InBucket):
    key: Key


class UploadUrl(BaseModel):
    url: str
    expires_in_s: int


def _routes(services: Services, catch_up: CatchUp) -> APIRouter:
    # The guard checks the token. This dependency only puts it in the OpenAPI description.
    routes = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))])

    @routes.post("/events")
    def take_event(notification: Notification) -> Queued:
        """A bucket's webhook. It answers once the jobs are in the ledger."""
        try:
            return Queued(jobs=enqueue_created(services, notification))
        except Exception:
            catch_up.request()
            raise

    @routes.post("/jobs")
    def enqueue(request: KeysRequest) -> Queued:
        """Gives each key's job, in order. Asking again gives the same jobs."""
        return Queued(jobs=enqueue_keys(services, request))

    @routes.get("/jobs")
    def find_jobs(key: Key, bucket: str | None = None) -> Queued:
        """The jobs of a key's versions, the latest first."""
        bucket = permitted_bucket(services, bucket, [key])
        with services.database.connect() as connection:
            return Queued(jobs=tally.jobs_of_key(connection, bucket, key))

    @routes.get("/jobs/{job_id}")
    def read_job(job_id: Annotated[int, Path(ge=0, lt=2**63)]) -> Job:
        """The job's state and, once it is done, its leaves."""
        with services.database.execution_options(isolation_level="REPEATABLE READ").connect() as db:
            outcome = tally.job_outcome(db, job_id)
        if outcome is None:
            raise HTTPException(404, f"there is no job {job_id}")
        return Job.model_validate(outcome)

    @routes.post("/uploads")
    def presign(request: UploadRequest, call: Request) -> UploadUrl:
        """A URL to which a device with no S3 credentials can PUT one photo or video."""
        bucket = permitted_bucket(services, request.bucket, [request.key])
        public_url = services.settings.public_s3_url
        url = services.storage.upload_url(bucket, request.key, UPLOAD_URL_LASTS_S, public_url)
        if urlsplit(url).hostname in LOOPBACK and call.url.hostname not in LOOPBACK:
            raise LeafscoutError(
                "the link would work only on the server's own machine:"
                " set LEAFSCOUT_PUBLIC_S3_URL to the address at which devices reach S3"
            )
        return UploadUrl(url=url, expires_in_s=UPLOAD_URL_LASTS_S)

    @routes.get("/metrics", response_class=PlainTextResponse)
    def read_metrics() -> bytes:
        """For Prometheus."""
        return metrics_text(services)

    return routes


def make_api(services: Services, token: str, catch_up: CatchUp) -> FastAPI:
    api = FastAPI(title="leafscout", version=version("leafscout"), docs_url=None, redoc_url=None)
    api.include_router(_routes(services, catch_up))

    @api.get("/healthz")
    def is_alive() -> str:
        return "ok"

    @api.get("/readyz")
    def is_ready() -> str:
        """Whether Postgres, Redis and S3 all answer. It is open to all, so it names none."""
        try:
            with services.database.connect():
                services.check()
        except (LeafscoutError, *OUTAGES):
            raise HTTPException(503, "a server does not answer") from None
        return "ok"

    @api.exception_handler(RequestValidationError)
    def refuse_invalid(_: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer repeats the input, and fails on any that JSON cannot hold."""
        faults = [{part: each[part] for part in ("type", "loc", "msg")} for each in error.errors()]
        return _refusal(422, faults)

    @api.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        """Runs before any body is read."""
        offered = _offered_token(request.headers.get("authorization", ""))
        if request.url.path not in OPEN_PATHS and not secrets.compare_digest(
            offered, token.encode()
        ):
            return _refusal(401, "send LEAFSCOUT_TOKEN as a bearer token", "Basic")
        if "transfer-encoding" in request.headers:
            return _refusal(411, "the request needs a Content-Length")
        if int(request.headers.get("content-length", 0)) > LARGEST_BODY_BYTES:
            return _refusal(413, f"the body may have up to {LARGEST_BODY_BYTES // 2**20} MB")
        try:
            return await answer(request)
        except LeafscoutError as error:
            return _refusal(403 if isinstance(error, ForbiddenError) else 422, str(error))
        except OUTAGES as error:
            return _refusal(503, explain(error))

    return api


def _offered_token(authorization: str) -> bytes:
    """Ceph can send no bearer token, so the password of basic authentication serves too."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value.encode("latin-1")


def _refusal(status: int, detail: object, challenge: str | None = None) -> Response:
    headers = {"WWW-Authenticate": f'{challenge} realm="leafscout"'} if challenge else None
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")
