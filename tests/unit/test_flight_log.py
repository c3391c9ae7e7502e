"""The layouts of `.SRT` files that drones write, with numbers of our own."""

from datetime import datetime

import pytest

from models.video.flight_log import read_srt
from tests.support.videos import dji_log, srt

CLOCK = datetime(2026, 7, 3, 9, 5, 7)
LAYOUTS = {
    "Mavic 3 and Mini 4": (
        '<font size="28">FrameCnt: 1, DiffTime: 33ms\n2026-07-03 09:05:07.000\n[iso: 100]'
        " [latitude: -34.500000] [longitude: -58.250000] [rel_alt: 1.500 abs_alt: 31.2] </font>",
        CLOCK,
        1.5,
    ),
    "Mavic Air 2": (
        '<font size="36">SrtCnt : 1, DiffTime : 33ms\n2026-07-03 09:05:07,000,165\n[iso : 100]'
        " [latitude : -34.500000] [longtitude : -58.250000] [altitude: 31.200000] </font>",
        CLOCK,
        None,
    ),
    "Mavic 2 in radians": (
        "2026-07-03 09:05:07,000,165\n[latitude: -0.602139] [longtitude: -1.016654]",
        CLOCK,
        None,
    ),
    "Mavic Pro": (
        "HOME(-58.0000,-34.0000) 2026.07.03 09:05:07\nGPS(-58.2500,-34.5000,16) BAROMETER:1.5",
        CLOCK,
        1.5,
    ),
    "Phantom 3": ("HOME(-58.0,-34.0) 2026.7.3 9:05:07\nGPS(-58.25,-34.5,16) Hb:1.5", CLOCK, 1.5),
    "Mini 2": (
        "F/2.8, SS 50, GPS (-58.2500, -34.5000, 18), D 1.7m, H 1.50m, H.S 0.3m/s",
        None,
        1.5,
    ),
    "Phantom 4 RTK": ("F/5.6, RTK (-58.2500, -34.5000, 15), HOME (-58.0, -34.0, 9m)", None, None),
    "Matrice 300": ("2026.07.03 09:05:07\nGPS(-34.5000,-58.2500,0.0M) BAROMETER:1.5M", CLOCK, 1.5),
    "Autel": (
        "HOME(W: 58.0, S: 34.0) 2026-07-03 09:05:07\nGPS(W: 58.250000, S: 34.500000, 31.20m)",
        CLOCK,
        None,
    ),
}


@pytest.mark.parametrize(("cue", "clock", "height_m"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_drones_layout_gives_the_same_place(cue, clock, height_m):
    found, _ = read_srt(srt([cue]).encode()).at(0)
    assert (found.latitude, found.longitude) == pytest.approx((-34.5, -58.25), abs=1e-4)
    assert (found.taken_at, found.flight_height_m) == (clock, height_m)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n\n", "\n").encode() + bytes(4096),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(save):
    assert read_srt(save(dji_log().decode())) == read_srt(dji_log())


def test_a_frame_gets_the_nearest_fix_and_its_own_time():
    found, is_own = read_srt(dji_log()).at(1.65)
    assert (found.latitude, found.gimbal_pitch_deg, is_own) == (45.10032, -45, True)
    assert found.taken_at == datetime(2026, 7, 3, 10, 0, 1, 650_000)


def test_a_frame_from_before_the_first_fix_borrows_it():
    cues = ["[latitude: 0.000000] [longitude: 0.000000]"] * 9 + ["[latitude: 45] [longitude: 9]"]
    found, is_own = read_srt(srt(cues).encode()).at(1)
    assert (found.latitude, is_own) == (45, False)


def test_subtitles_of_speech_are_no_log():
    assert read_srt(srt(["On 2026-07-03 09:05:07 we walked row 4."]).encode()).fixes == []
