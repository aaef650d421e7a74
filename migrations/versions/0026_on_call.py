"""Empty."""

revision = "0026_on"
down_revision = "0025"


def upgrade() -> None:
    pass
