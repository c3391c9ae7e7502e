"""Removed photos, and copies that were not kept."""

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    pass
