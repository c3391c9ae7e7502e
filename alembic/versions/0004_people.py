"""People who sign in to the pages, and what they changed."""

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    pass
