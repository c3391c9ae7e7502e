"""Feeds the pipeline: later photos load in threads while earlier ones are in the networks."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from models.errors import LeafscoutError
from models.findings import Findings
from models.photo import Photo
from models.pipeline import Pipeline
from models.stopwatch import Stopwatch

Source = TypeVar("Source")

LOADERS = min(os.cpu_count() or 1, 8)
# A group ends at either limit, which bounds memory whatever the photos' size.
GROUP_PHOTOS = 16
GROUP_BYTES = 64 * 2**20


def diagnose_each(
    pipeline: Pipeline,
    sources: Iterable[Source],
    load: Callable[[Source], Photo],
    timed: Stopwatch,
    cropped: bool = False,
) -> Iterator[tuple[Source, Findings | LeafscoutError]]:
    """Each source, in order, with its findings or with the error that `load` raised for it."""
    for group in _groups(_load_ahead(sources, load)):
        photos = [photo for _, photo in group if isinstance(photo, Photo)]
        findings = iter(pipeline.diagnose(photos, timed, cropped))
        for source, photo in group:
            yield source, next(findings) if isinstance(photo, Photo) else photo


def _load_ahead(
    sources: Iterable[Source], load: Callable[[Source], Photo]
) -> Iterator[tuple[Source, Photo | LeafscoutError]]:
    def attempt(source: Source) -> tuple[Source, Photo | LeafscoutError]:
        try:
            return source, load(source)
        except LeafscoutError as error:
            return source, error

    with ThreadPoolExecutor(LOADERS, "load") as loaders:
        loading: deque[Future[tuple[Source, Photo | LeafscoutError]]] = deque()
        for source in sources:
            loading.append(loaders.submit(attempt, source))
            if len(loading) > LOADERS:
                yield loading.popleft().result()
        while loading:
            yield loading.popleft().result()


def _groups(
    loaded: Iterable[tuple[Source, Photo | LeafscoutError]],
) -> Iterator[list[tuple[Source, Photo | LeafscoutError]]]:
    group, size_bytes = [], 0
    for source, photo in loaded:
        group.append((source, photo))
        size_bytes += photo.pixels.nbytes if isinstance(photo, Photo) else 0
        if len(group) == GROUP_PHOTOS or size_bytes >= GROUP_BYTES:
            yield group
            group, size_bytes = [], 0
    if group:
        yield group
