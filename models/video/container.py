"""Opens an MP4 or MOV file, and decodes it one frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.video.flight_log import FlightLog
from models.video.limits import MAX_PIXELS, check_video_extent

CODECS = ("h264", "hevc")
FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
# A container can point to other files and to URLs. With no protocol allowed, FFmpeg opens none.
ONLY_THIS_FILE = {"protocol_whitelist": "none", "enable_drefs": "0"}
DECODING = {"codec_whitelist": ",".join(CODECS), "max_pixels": str(MAX_PIXELS)}


class Video:
    def __init__(self, container: InputContainer) -> None:
        self._container = container
        self._stream = _main_stream(container)
        self.duration_s = float((self._stream.duration or 0) * self._stream.time_base)
        self.tags = {**self._stream.metadata, **container.metadata}
        self.subtitles = FlightLog()
        """Complete once `frames` has been read."""
        self._check()

    def _check(self) -> None:
        index, decoder = self._stream.index_entries, self._stream.cctx
        check_video_extent(self.duration_s, len(index), decoder.width * decoder.height)
        size_bytes = self._container.size or 0
        whole = sum(entry.pos + entry.size <= size_bytes for entry in index)
        if whole < len(index):
            raise UnreadablePhotoError(
                FailureKind.DAMAGED, f"the file holds only {whole:,} of its {len(index):,} frames"
            )

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Each frame with its second, which comes from its own time stamp and not from a rate."""
        stream, second, start = self._stream, 0.0, None
        stream.cctx.thread_type = "AUTO"
        # Left to itself, the decoder paints over damage with blocks that look like lesions.
        stream.cctx.options.update(DECODING, err_detect="explode")
        try:
            for packet in self._container.demux(stream, *self._container.streams.subtitles[:1]):
                if packet.stream is not stream:
                    self._note_subtitle(packet)
                    continue
                for frame in stream.decode(packet):
                    if frame.is_corrupt or packet.is_corrupt or frame.time is None:
                        raise _damaged_near(second)
                    start = frame.time if start is None else start
                    second = frame.time - start
                    check_video_extent(second, 0, 0)
                    yield second, frame
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            raise _damaged_near(second) from None
        if start is None:
            raise UnreadablePhotoError(FailureKind.DAMAGED, "the file itself holds no frames")
        self.duration_s = max(self.duration_s, second)

    def _note_subtitle(self, packet: "av.Packet[av.stream.Stream]") -> None:
        if packet.pts is not None:
            start, length = (
                float(n * packet.time_base) for n in (packet.pts, packet.duration or 0)
            )
            # Two bytes give the length of the text.
            self.subtitles.add(start, start + length, bytes(packet)[2:].decode(errors="replace"))


@contextmanager
def open_video(file: BinaryIO) -> Iterator[Video]:
    file.seek(4)
    if file.read(4) not in FIRST_BOXES:
        raise UnreadablePhotoError(FailureKind.NOT_A_VIDEO)
    file.seek(0)
    try:
        # FFmpeg's reader of MOV also reads MP4. Naming it keeps a playlist from being followed.
        container = av.open(file, "r", "mov", DECODING, ONLY_THIS_FILE)
    except av.FFmpegError:
        raise UnreadablePhotoError(
            FailureKind.DAMAGED, "its index is missing, as when a recording or a copy stops early"
        ) from None
    with container:
        yield Video(container)


def _main_stream(container: InputContainer) -> av.VideoStream:
    """Drones also store a thumbnail, and some a small preview, as further video tracks."""
    tracks = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not tracks:
        raise UnreadablePhotoError(FailureKind.NOT_A_VIDEO, "it has no video track")
    main = max(tracks, key=lambda track: track.cctx.width * track.cctx.height if track.cctx else 0)
    if (codec := main.cctx.name if main.cctx else "unknown") not in CODECS:
        raise UnreadablePhotoError(FailureKind.NOT_A_VIDEO, f"its codec is {codec}")
    return main


def _damaged_near(second: float) -> UnreadablePhotoError:
    return UnreadablePhotoError(
        FailureKind.DAMAGED, f"it cannot be decoded past second {second:.0f}"
    )
