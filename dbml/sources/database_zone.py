"""A database that is in UTC only for want of a zone takes the --timezone of a later load, if no stored row objects."""

import json

from dbml.database.session import Session
from dbml.database.stored_settings import DEFAULT_TIMEZONE, store_zone, stored_zone
from dbml.errors import DbmlError
from dbml.schedules.store import listed


def sources_in_utc(session: Session) -> dict[int, tuple[str, bool]]:
    """The logs that may count on the database's being in UTC: each one's name, and whether its user named UTC."""
    sources = {}
    for row in session.rows("settings/stored#timed_sources"):
        options = json.loads(row.options or "{}")
        if options.get("timezone") in {None, DEFAULT_TIMEZONE}:
            sources[row.source_key] = row.name, options.get("is_zone_given", False)
    return sources


def adopt_zone(session: Session, timezone: str, in_utc_before: set[int]) -> list[str]:
    """Call it once the sources are stored in `timezone`. It returns notes for the report.

    If one of `in_utc_before` was corrected, and the database cannot follow it, the load is refused.
    """
    current = stored_zone(session).key
    if timezone == current:
        return []
    if current == DEFAULT_TIMEZONE and not session.settings.timezone:
        others = sources_in_utc(session)
        if not others:
            store_zone(session, timezone)
            return [f"The database's zone is now {timezone}."]
        if in_utc_before - others.keys() and not any(is_given for _, is_given in others.values()):
            raise DbmlError(
                f"The database's zone was assumed to be UTC, and these were read in it too: "
                f"{listed([name for name, _ in others.values()])}. Load them again in the same call, or first set "
                f'the zone of weekdays and deadlines in dbml.toml, as timezone = "{timezone}".'
            )
    return [f"Weekdays and deadlines stay in the database's zone, {current}. Set timezone in dbml.toml to change it."]
