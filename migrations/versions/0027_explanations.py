"""Empty."""

revision = "0027"
down_revision = "0026_on"


def upgrade() -> None:
    pass
