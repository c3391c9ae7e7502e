"""Why a file gives no photo, or a photo no findings."""

import re

from errors import LeafscoutError
from errors.failures import FailureKind

# As OpenCV, OpenVINO, PyTorch and the decoders word it. They raise no MemoryError.
FAILED_ALLOCATION = re.compile(
    "insufficient memory|(failed to|can't|cannot) allocate|bad_alloc|memory allocation", re.I
)


class UnreadablePhotoError(LeafscoutError):
    """A file that no retry will turn into a colour photo."""

    def __init__(self, kind: FailureKind, detail: str | None = None) -> None:
        super().__init__(kind.reason(detail))
        self.kind, self.detail = kind, detail


class NotEnoughMemoryError(LeafscoutError):
    """The photo may well be diagnosed where more memory is free."""

    def __init__(self) -> None:
        super().__init__(
            "not enough memory for a photo of this size: allow more, or cut the photo into parts"
        )


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(FAILED_ALLOCATION.search(str(error)))
