"""The one error type meant for users."""


class DbmlError(Exception):
    """Something the user can put right. The message names the thing, the cause and the fix."""
