"""Errors whose message is meant for the user, as it stands."""


class LeafscoutError(Exception):
    """The root of every error that the command line prints as one line."""


class UnreadablePhotoError(LeafscoutError):
    """A file that no retry will turn into a colour photo."""
