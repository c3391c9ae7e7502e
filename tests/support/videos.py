"""Tiny videos that pan along a drawn row, and the flight logs that go with them."""

import io
from collections.abc import Iterable, Sequence
from fractions import Fraction
from tempfile import NamedTemporaryFile
from typing import Any

import av
import cv2
import numpy as np

from models.arrays import Pixels

WIDTH, HEIGHT = 320, 192
QUICKLY = {"crf": "18", "preset": "ultrafast"}
OPTIONS = {"libx264": QUICKLY, "libx265": QUICKLY | {"x265-params": "log-level=0"}}


def drawn_row(views: int = 4, seed: int = 0, width: int = WIDTH, height: int = HEIGHT) -> Pixels:
    """Green and brown blobs, `views` frames wide."""
    rng = np.random.default_rng(seed)
    row = np.full((height, views * width, 3), (90, 70, 50), np.uint8)
    for _ in range(500 * views):
        centre = int(rng.integers(row.shape[1])), int(rng.integers(height))
        axes = [int(side * width / WIDTH) for side in rng.integers(3, 12, 2)]
        colour = rng.integers((20, 60, 10), (130, 200, 90)).tolist()
        cv2.ellipse(row, centre, axes, int(rng.integers(180)), 0, 360, colour, -1, cv2.LINE_AA)
    return row


def pan(row: Pixels, lefts_px: Iterable[float]) -> list[Pixels]:
    return [np.ascontiguousarray(row[:, left : left + WIDTH]) for left in map(int, lefts_px)]


def flight(seed: int = 0) -> list[Pixels]:
    """Three seconds along a row, at 15 frames a second."""
    return pan(drawn_row(4, seed), np.linspace(0, 3 * WIDTH, 45))


def encode(
    pictures: Iterable[Any],
    seconds: Sequence[float] | None = None,
    codec: str = "libx264",
    container: str = "mp4",
    rotation: int = 0,
    tags: dict[str, str] | None = None,
    movflags: str = "",
    **stream_settings: object,
) -> bytes:
    """`pictures` are RGB arrays or frames. By default there are 15 to a second."""
    flags = {"movflags": movflags} if movflags else {}
    stream: Any = None
    with NamedTemporaryFile() as file, av.open(file.name, "w", container, options=flags) as video:
        video.metadata.update(tags or {})
        for number, picture in enumerate(pictures):
            is_array = isinstance(picture, np.ndarray)
            frame = av.VideoFrame.from_ndarray(picture, "rgb24") if is_array else picture
            if stream is None:
                stream = video.add_stream(codec, 15, OPTIONS.get(codec))
                shape = {"width": frame.width, "height": frame.height, "pix_fmt": "yuv420p"}
                settings = shape | {"time_base": Fraction(1, 3000)} | stream_settings
                for name, value in settings.items():
                    setattr(stream.cctx, name, value)
                stream.set_display_rotation(rotation)
            frame.time_base = Fraction(1, 3000)
            frame.pts = round(3000 * (number / 15 if seconds is None else seconds[number]))
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
        video.close()
        return file.read()


def with_subtitles(data: bytes, cues: Iterable[str]) -> bytes:
    """The same video, with a track that has a cue for each second."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data), "r") as source, av.open(file, "w", "mp4") as video:
        pictures = video.add_stream_from_template(source.streams.video[0])
        words = video.add_mux_stream("mov_text")
        for second, cue in enumerate(cues):
            packet: av.Packet[Any] = av.Packet(len(cue).to_bytes(2) + cue.encode())
            packet.stream, packet.time_base = words, Fraction(1)
            packet.pts, packet.dts, packet.duration = second, second, 1
            video.mux(packet)
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = pictures
                video.mux(packet)
    return file.getvalue()


def srt(cues: Iterable[str], every_s: float = 1) -> str:
    def code(second: float) -> str:
        return f"00:{int(second // 60):02}:{second % 60:06.3f}".replace(".", ",")

    return "".join(
        f"{number + 1}\n{code(number * every_s)} --> {code((number + 1) * every_s)}\n{cue}\n\n"
        for number, cue in enumerate(cues)
    )


def dji_log(day: str = "2026-07-03", latitude: float = 45.1, seconds: int = 3) -> bytes:
    """The drone flies north at 22 m a second, so that each frame has a site of its own."""
    cues = (
        f'<font size="28">FrameCnt: {tenth}, DiffTime: 100ms\n{day} 10:00:{tenth / 10:06.3f}\n'
        f"[iso: 100] [latitude: {latitude + tenth * 2e-5:.6f}] [longitude: 9.200000]"
        " [rel_alt: 1.500 abs_alt: 90.100] [gb_yaw: 1.0 gb_pitch: -45.0 gb_roll: 0.0] </font>"
        for tenth in range(10 * seconds)
    )
    return srt(cues, every_s=0.1).encode()
