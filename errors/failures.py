"""The kinds of failure that a photo can have, and the remedy for each."""

from enum import StrEnum

SEPARATOR = ": "


class FailureKind(StrEnum):
    """A job's stored reason is its kind's value with any detail, so a value is never reworded."""

    EMPTY = "the file is empty"
    DAMAGED = "cut off or damaged"
    DELETED = "deleted before a worker could fetch it"
    OVERWRITTEN = "overwritten"
    NOT_A_PHOTO = "not a JPEG, PNG, TIFF, WebP or HEIC photo"
    NOT_IN_COLOUR = "greyscale, thermal or single-band"
    THERMAL = "a thermal frame"
    TOO_MANY_BYTES = "larger than the limit of 256 MB"
    TOO_MANY_PIXELS = "larger than the limit of 210 megapixels"
    NOT_A_FILE = "not a regular file"
    UNREADABLE_FILE = "cannot be read"
    BUCKET_GONE = "its bucket no longer exists"
    ARCHIVED = "it is in archival storage and must be restored first"
    REFUSED = "cannot be fetched"
    DAMAGED_COPY = "its copy in the bucket is damaged"
    NOT_A_VIDEO = "not an MP4 or MOV video in H.264 or H.265"
    VIDEO_TOO_LARGE = "beyond the limits of a video"
    NO_VIEW = "the video shows no steady view with any detail"
    NO_ROOM = "a worker's disk has no room for the video"

    def reason(self, detail: str | None = None) -> str:
        return f"{self}{SEPARATOR}{detail}" if detail else str(self)


def kind_of(reason: str) -> FailureKind | None:
    """The inverse of `FailureKind.reason`. None if the worker failed, rather than the file."""
    try:
        return FailureKind(reason.partition(SEPARATOR)[0])
    except ValueError:
        return None


def remedy_for(kind: FailureKind | None) -> str:
    match kind:
        case (
            FailureKind.EMPTY | FailureKind.DAMAGED | FailureKind.DELETED | FailureKind.OVERWRITTEN
        ):
            return "Upload the original again."
        case FailureKind.NOT_A_PHOTO | FailureKind.NOT_IN_COLOUR | FailureKind.THERMAL:
            return "Send ordinary colour photos."
        case FailureKind.TOO_MANY_BYTES | FailureKind.TOO_MANY_PIXELS:
            return "Send single photos, or cut a mosaic into parts."
        case FailureKind.NOT_A_VIDEO:
            return "Record or export it as an MP4 in H.264 or H.265."
        case FailureKind.VIDEO_TOO_LARGE:
            return "Cut it into shorter videos, of 8K at most."
        case FailureKind.NO_VIEW:
            return "Record it again in good light, and move more slowly."
        case FailureKind.NOT_A_FILE | FailureKind.UNREADABLE_FILE:
            # Such a file never reached the bucket, so a retry would have nothing to fetch.
            return "Make the file readable, and scan it again."
        case _:
            return "Mend the cause, and run `leafscout jobs retry`."
