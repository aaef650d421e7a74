"""Settings that live in the database, so that SQL and every client work by the same ones."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import timedelta
from zoneinfo import ZoneInfo

from dbml.database.session import Session
from dbml.times import MILLISECOND, find_zone, from_ms

DEFAULT_TIMEZONE = "UTC"
DEFAULT_INTERVAL_LEVEL = 0.9
WEEK_MS = timedelta(weeks=1) // MILLISECOND
YEAR_2100_MS = 4_102_444_800_000
END_OF_TIME_MS = 2**62


def stored_zone(session: Session) -> ZoneInfo:
    """The zone of weekdays, business dates and deadlines."""
    return find_zone(session.rows("settings/stored#read")[0].timezone or DEFAULT_TIMEZONE)


def stored_interval_level(session: Session) -> float:
    return float(session.rows("settings/stored#read")[0].interval_level or DEFAULT_INTERVAL_LEVEL)


def stored_alert_probability(session: Session) -> float:
    return float(session.rows("settings/stored#read")[0].alert_probability)


def store_settings(session: Session, first_timezone: str | None = None) -> None:
    """Store what the config sets, and mark what that outdates for the next refresh.

    A database that has no zone yet, and is given none by the config, takes `first_timezone`.
    """
    settings = session.settings
    (stored,) = session.rows("settings/stored#read")
    timezone = settings.timezone or stored.timezone or first_timezone or DEFAULT_TIMEZONE
    if timezone != stored.timezone:
        store_zone(session, timezone)

    level = settings.interval_level or stored.interval_level or DEFAULT_INTERVAL_LEVEL
    if level != stored.interval_level:
        session.run("settings/stored#set_interval_level", interval_level=level)
        session.run_each("settings/stored#add_t_quantile", _t_quantiles(level))

    if settings.alert_probability not in {None, stored.alert_probability}:
        session.run("settings/stored#set_alert_probability", alert_probability=settings.alert_probability)

    if settings.end_activities is not None:
        wanted = {(process, activity) for process, names in settings.end_activities.items() for activity in names}
        if wanted != set(map(tuple, session.rows("settings/stored#end_activities"))):
            session.run("settings/stored#clear_end_activities")
            session.run_each("settings/stored#add_end_activity", [{"process": p, "activity": a} for p, a in wanted])
            session.run("cases/refresh#queue_all")


def store_zone(session: Session, timezone: str) -> None:
    """Past scheduled runs keep their times, unless they were laid out in the default zone: that is a correction."""
    if stored_zone(session).key == DEFAULT_TIMEZONE != timezone:
        session.run("settings/stored#replan_runs")
    session.run("settings/stored#set_timezone", timezone=timezone)
    session.run_each("settings/stored#add_offset", list(utc_offsets(find_zone(timezone))))
    session.run("cases/refresh#queue_all")


def utc_offsets(zone: ZoneInfo) -> Iterator[dict[str, int]]:
    """Each stretch between clock changes from 1970 to 2100. zoneinfo lists none, so they are found by bisection."""

    def offset_at(ms: int) -> int:
        return (from_ms(ms).astimezone(zone).utcoffset() or timedelta()) // MILLISECOND

    for week in range(0, YEAR_2100_MS, WEEK_MS):
        before = offset_at(week)
        if offset_at(week + WEEK_MS) != before:
            unchanged_ms = bisect_left(range(WEEK_MS), True, key=lambda ms: offset_at(week + ms) != before)
            yield {"until_ms": week + unchanged_ms, "offset_ms": before}
    yield {"until_ms": END_OF_TIME_MS, "offset_ms": offset_at(YEAR_2100_MS)}


def _t_quantiles(level: float) -> list[dict[str, float]]:
    from scipy.special import stdtrit

    # Past a few hundred degrees of freedom, the quantile hardly moves.
    degrees = [*range(1, 300), *(round(300 * 1.25**step) for step in range(30)), 2**40]
    return [{"up_to_degrees": n, "quantile": float(stdtrit(n, (1 + level) / 2))} for n in degrees]
