"""Which files are photos or videos. Scans, events, schedules and training all follow this rule."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp"}
PHOTO_SUFFIXES |= {".heic", ".heif", ".hif"}
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v")
FLIGHT_LOG = "flight log"

# What operating systems, file servers and galleries keep beside a user's own files. A folder that
# is plainly called `snapshots` is not among them, since fixed cameras put their photos there.
SYSTEM_PATH = re.compile(
    r"""(?:^|/)(?:
        (?P<deleted>
            (?:[#@$._]recycled?(?:\.bin)?|recycle[dr]|(?:network\ )?recycle[-_\ ]?bin
            |\.?trash(?:es|box|-\d+)?|network\ trash\ folder|files_trashbin)/)
        |(?P<snapshot>
            (?:[#@~.]snapshots?|@recently-snapshot|@sharesnap|@gmt[-+][^/]+|\.zfs)/)
        |(?P<thumbnail>
            (?:@eadir|\.?@__thumb|[._]?thumb(?:s|nails?)|thmbnl|[^/]+\.lrdata)/
            |syno(?:file|photo)_thumb)
        |(?P<hidden>
            \.(?!\.?/)
            |(?:__macosx|system\ volume\ information|lost\+found|@tmp|@transcode)/)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# As DJI, Parrot and MicaSense multispectral cameras name the single-band files of each shot.
SINGLE_BAND = re.compile(
    r"(_MS_[A-Z]+|_(GRE|RED|REG|NIR)|(^|/)(DJI_\d{3}[1-5]|IMG_\d{4}_\d\d?))\.TIF$", re.I
)
# As DJI and Autel drones name the thermal frame of each shot.
THERMAL = re.compile(r"(DJI_\d[\d_]*_(T|R|THRM)(?![A-Z\d])|(^|/)IRX_\d{4})[^/]*$", re.I)
# The small copies that cameras and editors keep beside a video: DJI's, GoPro's and Insta360's, the
# cache and screen recording of DJI's controllers, Sony's, and those of editing programs.
LOW_RESOLUTION = re.compile(
    r"""\.lr[fv]$|(?:
        [._]lr[fv]|(?:^|/)lrv_[^/]*|_video_cache|DJI_\d[\d_]*_S
        |(?:^|/)sub/[^/]*S03|[-_\ ]proxy|(?:^|/)prox(?:y|ies)/[^/]*
    )\.(?:mp4|mov|m4v)$""",
    re.IGNORECASE | re.VERBOSE,
)


def system_kind(name: str) -> str | None:
    """The kind of a path that is deleted, a snapshot, a thumbnail or hidden, and None otherwise.

    `name` is a key, or a path below the folder that the user gave. A folder's ends in a slash.
    """
    if found := SYSTEM_PATH.search(name):
        return f"{found.lastgroup} {'folder' if name.endswith('/') else 'file'}"
    return None


def is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def is_flight_log(name: str) -> bool:
    return name.lower().endswith(".srt")


def stem_of(name: str) -> str:
    """The same for a video and its flight log."""
    return name.rpartition(".")[0].lower()


def spelt(path: str | Path) -> str:
    """A file's name need not be UTF-8, but the database's text must."""
    return os.fsencode(path).decode(errors="backslashreplace")


def skipped_as(name: str) -> str | None:
    """The kind of file that this is, if it is no colour photo or video of the user's."""
    if kind := system_kind(name):
        return kind
    if not name or name.endswith("/"):
        return "folder marker"
    suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122 (ten times as fast as a Path)
    if suffix not in PHOTO_SUFFIXES:
        if LOW_RESOLUTION.search(name):
            return "low-resolution copy"
        if is_flight_log(name):
            return FLIGHT_LOG
        if not is_video(name):
            return f"{suffix} file" if suffix else "file with no extension"
    if THERMAL.search(name):
        return "thermal frame"
    return "single-band file" if suffix == ".tif" and SINGLE_BAND.search(name) else None


def names_under(top: Path, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """Each file's path below `top`, in order. A system folder is named, but is not entered."""
    real_top, seen = top.resolve(), set()
    for place, folders, files in os.walk(top, onerror=on_error, followlinks=True):
        real = Path(place).resolve()
        # A link may lead back to a folder that is being walked, or to one above it.
        if real in seen or real in real_top.parents:
            folders.clear()
            continue
        seen.add(real)
        prefix = "".join(f"{part}/" for part in Path(place).relative_to(top).parts)
        passed_over = {name for name in folders if system_kind(f"{name}/")}
        folders[:] = sorted(set(folders) - passed_over)
        yield from (f"{prefix}{name}" for name in sorted(files))
        yield from (f"{prefix}{name}/" for name in sorted(passed_over))
