"""The Celery application, where `celery -A worker worker` and `celery -A worker beat` find it."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from celery import Celery, signals

from models.pipeline.self_check import check_networks
from models.pipeline.stages import Pipeline
from models.runtimes import open_runtime
from worker.errors import describe
from worker.ingest.requests import KeysRequest, enqueue_keys
from worker.jobs.backoff import Backoff
from worker.jobs.bundles import ensure_active, fetch_bundle
from worker.jobs.context import WorkerContext
from worker.jobs.dispatcher import Dispatcher
from worker.jobs.heartbeat import LeaseHeartbeat
from worker.jobs.loaded_pipeline import LoadedPipeline
from worker.jobs.queue import ENQUEUE_TASK, NAME, TASK, celery_config
from worker.jobs.videos import keep_splitting_videos
from worker.periodic.summaries import keep_storing_summaries
from worker.periodic.tidying import keep_tidying_up
from worker.services import Services
from worker.settings import read_settings

log = logging.getLogger(__name__)

Load = Callable[[Services, str], Pipeline]


def load_pipeline(services: Services, bundle_id: str) -> Pipeline:
    bundle, settings = fetch_bundle(services, bundle_id), services.settings
    pipeline = Pipeline(bundle, open_runtime(bundle, settings.device, settings.cache))
    log.info("bundle %s runs in %s", bundle_id, pipeline.runtime.description)
    return pipeline


def make_app(services: Services, load: Load = load_pipeline) -> Celery:
    """Nothing is contacted or loaded until Celery starts a worker."""
    celery = Celery(NAME)
    celery.services = services
    celery.add_defaults(lambda: celery_config(services.redis_url))
    pipeline_of = LoadedPipeline(partial(load, services)).get
    backoff, heartbeat = Backoff(services), LeaseHeartbeat(services)
    worker = WorkerContext(services, backoff, heartbeat, pipeline_of)
    dispatcher = Dispatcher(worker)

    def process_jobs(job_ids: list[int]) -> None:
        dispatcher.process(job_ids)

    def enqueue(**request: Any) -> None:
        backoff.retry(lambda: enqueue_keys(services, KeysRequest(**request)))

    def prepare(**_: Any) -> None:
        try:
            services.check()
            check_networks(pipeline_of(ensure_active(services)))
        except Exception as error:
            # Celery logs a signal's exception and carries on; only an exit stops it.
            raise SystemExit(f"leafscout: {describe(error)}") from None
        heartbeat.start()
        threading.Thread(
            target=keep_splitting_videos, args=[worker], name="video", daemon=True
        ).start()
        for name, duty in {"sums": keep_storing_summaries, "tidy": keep_tidying_up}.items():
            threading.Thread(target=duty, args=[services], name=name, daemon=True).start()

    def shut_down(**_: Any) -> None:
        backoff.stopping.set()
        threading.Thread(target=heartbeat.shut_down).start()

    celery.task(process_jobs, name=TASK, shared=False)
    # Unlike jobs, a request is in no ledger yet, so its message stays until it has been met.
    celery.task(enqueue, name=ENQUEUE_TASK, shared=False, acks_late=True)
    signals.worker_init.connect(prepare, weak=False)
    signals.worker_shutting_down.connect(shut_down, weak=False)
    return celery


def __getattr__(name: str) -> Celery:
    """`app` is made on demand, so that importing `make_app` reads no settings."""
    if name == "app":
        return make_app(Services(read_settings()))
    raise AttributeError(name)
