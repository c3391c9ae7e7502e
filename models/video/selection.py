"""Chooses a video's frames: the sharpest one, each time that the camera has moved to a new view."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
import numpy as np

from models.video.motion import UNMOVED, Pose, Sketch, Tracker, movement, overlap, sketch_of
from models.video.sharpness import FAR_PX, sharpness

# A little under a fifteenth of a second, so that every other frame of 30 a second is looked at.
LOOK_EVERY_S = 0.06
GREY_PX = 1280
MOST_OVERLAP = 0.3
# A view that is lost again sooner than this was a quick turn, or something passing the lens.
STEADY_S = 0.15
# The tracker forgets the ground when it loses the view, so chosen frames are compared directly too.
REMEMBERED_FRAMES, SEEN_BEFORE_FROM = 30, 0.45
# A distant hedge or roof looks the same behind every plant of a row.
LEAST_AGREEING = 0.6


@dataclass(frozen=True)
class Look:
    second: float
    frame: av.VideoFrame
    sharpness: float
    sketch: Sketch


def choose_frames(frames: Iterable[tuple[float, av.VideoFrame]]) -> Iterator[Look]:
    """It holds only the best frame so far, however long the video or a hover lasts."""
    kept: deque[Sketch] = deque(maxlen=REMEMBERED_FRAMES)
    for look in _best_of_each_view(_looks(frames)):
        if not any(_is_same_view(look.sketch, each) for each in kept):
            kept.append(look.sketch)
            yield look


def _is_same_view(sketch: Sketch, other: Sketch) -> bool:
    step = movement(sketch, other, LEAST_AGREEING)
    return step is not None and overlap(sketch, step) >= SEEN_BEFORE_FROM


def _looks(frames: Iterable[tuple[float, av.VideoFrame]]) -> Iterator[Look]:
    due_s, shrinker = 0.0, av.video.reformatter.VideoReformatter()
    for second, frame in frames:
        if second >= due_s:
            due_s = second + LOOK_EVERY_S
            scale = min(1, GREY_PX / max(frame.width, frame.height))
            width, height = (max(3 * FAR_PX, round(n * scale)) for n in (frame.width, frame.height))
            small = shrinker.reformat(frame, width, height, "gray", interpolation="AREA")
            grey = np.asarray(small.to_ndarray(), np.uint8)
            yield Look(second, frame, sharpness(grey), sketch_of(grey))


def _best_of_each_view(looks: Iterable[Look]) -> Iterator[Look]:
    stretch: Stretch | None = None
    for look in looks:
        if stretch and (pose := stretch.tracker.follow(look.sketch)) is not None:
            yield from stretch.consider(look, pose)
            continue
        if stretch and look.second - stretch.start_s >= STEADY_S:
            yield from stretch.choose()
        stretch = None if look.sketch.is_blank else Stretch(look)
    if stretch:
        yield from stretch.choose()


class Stretch:
    """A part of a video through which the camera can be followed."""

    def __init__(self, first: Look) -> None:
        self.tracker, self.start_s = Tracker(first.sketch), first.second
        self._chosen: deque[Pose] = deque(maxlen=REMEMBERED_FRAMES)
        self._best: tuple[Look, Pose] | None = (first, UNMOVED)
        self._opening = UNMOVED
        """Of the first frame that showed the new view."""

    def consider(self, look: Look, pose: Pose) -> Iterator[Look]:
        # Waiting any longer for a sharper frame would leave a gap after the last one.
        if overlap(look.sketch, pose, self._opening) < 1 - MOST_OVERLAP:
            yield from self.choose()
        if any(overlap(look.sketch, pose, each) > MOST_OVERLAP for each in reversed(self._chosen)):
            return
        if self._best is None:
            self._opening = pose
        if self._best is None or look.sharpness > self._best[0].sharpness:
            self._best = look, pose

    def choose(self) -> Iterator[Look]:
        if self._best:
            (look, pose), self._best = self._best, None
            self._chosen.append(pose)
            yield look
