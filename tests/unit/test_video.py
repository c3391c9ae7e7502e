"""Which frames of a video are kept, what they look like, and which videos are refused."""

import io
import struct
from datetime import UTC, datetime, timedelta, timezone

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc

from models.errors import UnreadablePhotoError
from models.photo.decoding import decode
from models.video import limits
from models.video.splitting import split_video
from tests.support.videos import HEIGHT, WIDTH, drawn_row, encode, flight, pan, with_subtitles

APPLE = "com.apple.quicktime"


def split(data):
    return split_video(io.BytesIO(data), "0" * 64, io.BytesIO())


def kept_numbers(pictures, **settings):
    return [round(15 * frame.second) for frame in split(encode(pictures, **settings)).frames]


def only_frame(data):
    jpegs = io.BytesIO()
    [frame] = split_video(io.BytesIO(data), "0" * 64, jpegs).frames
    return decode(frame.read(jpegs)).pixels


def refusal(data):
    with pytest.raises(UnreadablePhotoError) as raised:
        split(data)
    return str(raised.value)


@pytest.mark.parametrize(("codec", "container"), [("libx264", "mp4"), ("libx265", "mov")])
@pytest.mark.parametrize("step_px", [12, 70])
def test_frames_cover_a_row_and_overlap_little_at_any_speed(codec, container, step_px):
    lefts = np.arange(0, 4 * WIDTH, step_px)
    kept = lefts[kept_numbers(pan(drawn_row(5), lefts), codec=codec, container=container)]
    steps = np.diff(kept) / WIDTH
    assert steps.min() >= 0.68 and steps.max() <= 1.1
    assert kept[0] <= 0.3 * WIDTH and lefts[-1] - kept[-1] <= 0.72 * WIDTH


def test_hovering_in_gusts_and_changing_light_adds_no_frame():
    rng = np.random.default_rng(0)
    sway = 100 + 60 * np.sin(np.arange(150) / 9) + rng.normal(0, 5, 150)
    hover = [
        cv2.convertScaleAbs(each, alpha=rng.uniform(0.7, 1.2)) for each in pan(drawn_row(), sway)
    ]
    hover[60:70] = [np.zeros_like(hover[0])] * 10
    assert len(kept_numbers(hover)) == 1


def test_flying_back_over_the_same_plants_adds_no_frame():
    assert len(kept_numbers(flight() + flight()[::-1] + flight())) == len(kept_numbers(flight()))


def test_flying_towards_the_plants_gives_a_new_frame_once_they_are_twice_as_near():
    row, zooms = drawn_row(1, width=4 * WIDTH, height=4 * HEIGHT), 1.04 ** np.arange(30)
    closing = [
        cv2.resize(
            cv2.getRectSubPix(
                row, (int(4 * WIDTH / z), int(4 * HEIGHT / z)), (2 * WIDTH, 2 * HEIGHT)
            ),
            (WIDTH, HEIGHT),
            interpolation=cv2.INTER_AREA,
        )
        for z in zooms
    ]
    first, second = zooms[kept_numbers(closing)]
    assert 1.7 < second / first < 2.4


def test_a_distant_hedge_behind_the_row_does_not_hide_that_the_plants_change():
    hedge = drawn_row(1, seed=5)[: HEIGHT // 3]
    walk = [np.vstack([hedge, each[HEIGHT // 3 :]]) for each in flight()]
    assert len(kept_numbers(walk)) >= 3


def test_each_cut_gives_a_frame_though_a_caption_stays_in_place():
    views = [drawn_row(1, seed) for seed in range(4)]
    for view in views:
        view[:30] = 0
        cv2.putText(view, "2026-07-03 House 4 Cam 17", (4, 22), 0, 0.65, (255, 255, 255), 2)
    assert [number // 5 for number in kept_numbers(np.repeat(views, 5, axis=0))] == [0, 1, 2, 3]


def test_the_sharp_frames_of_a_shaky_flight_are_kept_and_a_smeared_view_is_not():
    shaky = [each if n % 4 == 1 else cv2.blur(each, (7, 1)) for n, each in enumerate(flight())]
    smeared = [cv2.blur(drawn_row(1, seed=9), (15, 1))] * 5
    kept = kept_numbers(shaky + smeared)
    assert len(kept) >= 3 and {number % 4 for number in kept} == {1} and max(kept) < len(shaky)


def test_a_frame_has_its_own_second_when_the_frame_rate_varies():
    views = np.repeat([drawn_row(1, seed) for seed in range(3)], [1, 12, 1], axis=0)
    first, second, third = split(encode(views, [0, *np.linspace(4, 4.4, 12), 30])).frames
    assert (first.second, third.second) == (0, 30) and 4 <= second.second <= 4.4


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_rotated_video_gives_upright_frames(quarter_turns):
    scene = drawn_row(1)
    stored = np.ascontiguousarray(np.rot90(scene, -quarter_turns))
    pixels = only_frame(encode([stored] * 2, rotation=90 * quarter_turns))
    assert pixels.shape == scene.shape and cv2.absdiff(pixels, scene).mean() < 6


def hlg_signal(nits):
    shown = nits / 1000
    scene = shown * (shown @ [0.2627, 0.678, 0.0593])[..., None] ** (-0.2 / 1.2)
    high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


def pq_signal(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


@pytest.mark.parametrize(
    ("matrix", "full_range", "bits", "transfer"),
    [
        ("bt601", False, 8, None),
        ("bt709", False, 8, None),
        ("bt709", True, 8, None),
        ("bt709", False, 10, None),
        ("bt2020", False, 10, ColorTrc.ARIB_STD_B67),
        ("bt2020", False, 10, ColorTrc.SMPTE2084),
    ],
)
def test_leaves_have_the_same_colours_however_the_video_encodes_them(
    matrix, full_range, bits, transfer
):
    """The planes are worked out here from the standards, so FFmpeg does not check itself."""
    colours, scene = [(60, 140, 40), (200, 190, 60), (110, 70, 35)], drawn_row(1)
    for at, colour in enumerate(colours):
        scene[:48, 48 * at : 48 * (at + 1)] = colour
    signal, tags = scene / 255, {}
    if transfer:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
        to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
        nits = 203 * light @ np.transpose(to_2020)
        signal = (pq_signal if transfer == ColorTrc.SMPTE2084 else hlg_signal)(nits)
        tags = {"color_trc": transfer, "color_primaries": ColorPrimaries.BT2020}
    weights = {
        "bt601": (6, 0.299, 0.114),
        "bt709": (1, 0.2126, 0.0722),
        "bt2020": (9, 0.2627, 0.0593),
    }
    code, red, blue = weights[matrix]
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = [(signal[..., at] - luma) / (2 - 2 * share) for at, share in ((2, blue), (0, red))]
    floor, luma_span, chroma_span = (0, 255, 255) if full_range else (16, 219, 224)
    planes = [floor + luma_span * luma, *(128 + chroma_span * each[::2, ::2] for each in chroma)]
    frame = av.VideoFrame(WIDTH, HEIGHT, "yuv420p" if bits == 8 else "yuv420p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        plane.update((values * 2 ** (bits - 8)).round().astype("u1" if bits == 8 else "<u2"))
    tags |= {"colorspace": code, "color_range": 1 + full_range}
    for name, value in tags.items():
        setattr(frame, name, value)
    pixels = only_frame(encode([frame], codec="libx265", pix_fmt=frame.format.name, **tags))
    assert np.abs(pixels[24, 24:144:48].astype(int) - colours).max() <= 3


@pytest.mark.parametrize(
    ("tags", "taken_at", "position", "from_drone"),
    [
        (
            {
                f"{APPLE}.creationdate": "2026-07-03T23:50:00-0700",
                f"{APPLE}.location.ISO6709": "+38.5400-121.7400+012.000/",
                "creation_time": "2026-09-01T08:00:00Z",
            },
            datetime(2026, 7, 3, 23, 50, tzinfo=timezone(timedelta(hours=-7))),
            (38.54, -121.74),
            False,
        ),
        (
            {
                "creation_time": "2026-07-03T08:00:00Z",
                f"{APPLE}.location.ISO6709": "-3330.0+01830.0/",
                "make": "DJI",
            },
            datetime(2026, 7, 3, 8, tzinfo=UTC),
            (-33.5, 18.5),
            True,
        ),
        (
            {"creation_time": "2000-01-01T00:03:00Z", "location": "+00.0000+000.0000/"},
            None,
            (None, None),
            False,
        ),
    ],
)
def test_a_containers_time_and_position_are_read(tags, taken_at, position, from_drone):
    found = split(encode(flight()[:1], tags=tags, movflags="use_metadata_tags")).metadata
    assert (found.taken_at, found.from_drone) == (taken_at, from_drone)
    assert (found.latitude, found.longitude) == position


def test_a_subtitle_track_gives_each_second_its_position():
    cues = [
        f"F/2.8, SS 500, GPS (9.2000, 45.100{n}, 18), D 2.0m, H 1.40m, H.S 1m/s" for n in range(3)
    ]
    log = split(with_subtitles(encode(flight()), cues)).subtitles
    assert [(fix.second, fix.position) for fix in log.fixes] == [
        (0, (45.1, 9.2)),
        (1, (45.1001, 9.2)),
        (2, (45.1002, 9.2)),
    ]


def test_the_clip_of_a_live_photo_gives_no_frame():
    paired = {f"{APPLE}.content.identifier": "2C1C7C94"}
    assert kept_numbers(flight(), container="mov", tags=paired, movflags="use_metadata_tags") == []


@pytest.mark.parametrize(
    ("movflags", "cause"),
    [("", "its index is missing"), ("faststart", "of its 45 frames"), ("frag_every_frame", "")],
)
def test_a_video_that_is_cut_off_says_so(movflags, cause):
    data = encode(flight(), movflags=movflags)
    reason = refusal(data[: len(data) // 2])
    assert reason.startswith("cut off or damaged") and cause in reason


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_hole_in_the_middle_fails_the_video_and_names_the_second(codec):
    data = bytearray(encode(flight(), codec=codec))
    with av.open(io.BytesIO(data)) as video:
        start = video.streams.video[0].index_entries[32].pos
    data[start + 40 : start + 4136] = bytes(4096)
    assert refusal(data) == "cut off or damaged: it cannot be decoded past second 2"


def test_other_files_and_codecs_and_a_blank_video_are_refused_by_name():
    assert refusal(b"#EXTM3U\n#EXTINF:1,\nclip.ts\n").startswith("not an MP4 or MOV")
    assert refusal(encode(flight()[:2], container="matroska")).startswith("not an MP4 or MOV")
    assert refusal(encode(flight()[:2], codec="mpeg4")).endswith("its codec is mpeg4")
    assert "no steady view" in refusal(encode([np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 9))


def test_a_video_beyond_a_limit_is_refused():
    seconds = [0, limits.MAX_SECONDS + 1]
    assert refusal(encode(flight()[:2], seconds)).endswith("longer than 2 hours")
    with pytest.raises(UnreadablePhotoError, match="over 64 GB"):
        limits.check_video_size(limits.MAX_BYTES + 1)


def test_a_reference_movie_does_not_open_the_file_that_it_points_to(tmp_path, monkeypatch):
    data = encode(flight()[:3], container="mov")
    (tmp_path / "clip.mov").write_bytes(data)
    monkeypatch.chdir(tmp_path)
    path = b"clip.mov"
    alias = bytes(130) + struct.pack(">HH", 1, 1) + bytes(16)
    alias += struct.pack(">HH", 2, len(path)) + path + b"\xff\xff\0\0"
    pointing, entry = bytearray(data), data.rindex(b"dref") + 12
    pointing[entry : entry + 12] = struct.pack(">I4sI", 12 + len(alias), b"alis", 0) + alias
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = data.rindex(box) - 4
        struct.pack_into(">I", pointing, at, struct.unpack_from(">I", data, at)[0] + len(alias))
    (tmp_path / "reference.mov").write_bytes(pointing)
    with av.open("./reference.mov", container_options={"enable_drefs": "1"}) as trusting:
        assert len(list(trusting.decode(video=0))) == 3
    with (
        (tmp_path / "reference.mov").open("rb") as file,
        pytest.raises(UnreadablePhotoError) as raised,
    ):
        split_video(file, "0" * 64, io.BytesIO())
    assert "holds no frames" in str(raised.value)
