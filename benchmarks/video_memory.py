"""The memory of each process while a long 4K video is scanned, up to the end of its splitting."""

import io
import time
from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
import typer

from tests.support.rig import LEAFSCOUT, open_rig, wait_for
from tests.support.videos import drawn_row, encode

SIZE = (3840, 2160)
# More views than the splitter remembers, so that it keeps frames to the end.
VIEWS, SECONDS_A_VIEW = 32, 6
PARTS = 5


def one_second(seed: int, rate: int) -> bytes:
    view = cv2.resize(drawn_row(3, seed, height=540), SIZE, interpolation=cv2.INTER_CUBIC)
    frame = av.VideoFrame.from_ndarray(np.asarray(view, np.uint8)).reformat(format="yuv420p")
    return encode([frame] * rate, [number / rate for number in range(rate)])


def write_video(path: Path, minutes: int, rate: int) -> None:
    """Only a second of each view is encoded. Its packets are then repeated."""
    clips = [one_second(seed, rate) for seed in range(VIEWS)]
    with av.open(path, "w") as video:
        with av.open(io.BytesIO(clips[0]), "r") as first:
            stream = video.add_stream_from_template(first.streams.video[0])
        for second in range(60 * minutes):
            with av.open(io.BytesIO(clips[second // SECONDS_A_VIEW % VIEWS]), "r") as clip:
                for number, packet in enumerate(each for each in clip.demux() if each.size):
                    packet.stream, packet.time_base = stream, Fraction(1, rate)
                    packet.pts = packet.dts = second * rate + number
                    packet.duration = 1
                    video.mux(packet)


def main(minutes: int = 10, rate: int = 24) -> None:
    with open_rig() as rig:
        path = rig.services.settings.home / "long.mp4"
        write_video(path, minutes, rate)
        rig.start(*LEAFSCOUT, "bundles", "activate", "fast").communicate()
        supervisor = psutil.Process(rig.start(*LEAFSCOUT, "worker").pid)
        wait_for(lambda: rig.count("leafscout.processes"))
        [worker] = supervisor.children()
        scan = psutil.Process(rig.start(*LEAFSCOUT, "scan", str(path), "--field", "long").pid)
        samples_mb: dict[str, list[float]] = defaultdict(list)
        while not rig.count("leafscout.jobs WHERE splits_video AND finished_at IS NOT NULL"):
            decoders = [("decoder", each) for each in worker.children()]
            for name, process in [("scan", scan), ("worker", worker), *decoders]:
                with suppress(psutil.NoSuchProcess):
                    samples_mb[name].append(process.memory_info().rss / 2**20)
            time.sleep(0.2)
        frames = rig.count("leafscout.video_frames")
        print(f"{minutes} minutes in {path.stat().st_size / 2**20:,.0f} MB gave {frames} frames.")
        print(f"The most MB in each of {PARTS} equal parts of a process's time:")
        for name, samples in samples_mb.items():
            print(f"  {name}:", *(round(part.max()) for part in np.array_split(samples, PARTS)))


if __name__ == "__main__":
    typer.run(main)
