"""Carries a simulated estate of chains from its log to a scored board."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from threading import Event, Thread

from dbml.database.connection import Database
from dbml.database.health import describe
from dbml.database.schema import migrate
from dbml.errors import DbmlError
from dbml.models.training import train
from dbml.monitoring.board import Board, read_board
from dbml.monitoring.tick import score
from dbml.settings import Settings, read_settings
from dbml.simulation.history import Simulation
from dbml.simulation.telemetry import Telemetry
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from dbml.structure.training import train_next_steps

DEMO_FILE = Path("dbml-demo.db")
SOURCE_NAME = "dbml demo"
# Chosen for a night with something to look at: one chain is blocked, others wait behind it, and one runs slowly.
ESTATE = Simulation(seed=12, chain_count=36, days=57, most_steps=16, fault_rate=0.05)
NOW = ESTATE.end - timedelta(hours=20, minutes=30)
# A quarter of the usual sample, so that a newcomer does not wait.
TRAINING_MOMENTS = 6000
EARLIER_TICKS = (timedelta(hours=2), timedelta(hours=1), timedelta(minutes=30))
# Played from here, the night's first minute of watching shows a chain fail, and the second its dependants go late.
PLAY_FROM = NOW - timedelta(minutes=45)
PLAY_STEP = timedelta(minutes=1)
PLAY_PAUSE_SECONDS = 1.5
FLEET = Telemetry(entity_count=60, days=56, every=timedelta(hours=6), start=PLAY_FROM - timedelta(days=56))


def open_empty(url: str | None, config: Path | None) -> Database:
    if url is None:
        remove_earlier_demo()
    return Database(url or f"sqlite:///{DEMO_FILE}", read_settings(config) if config else Settings())


def remove_earlier_demo() -> None:
    """Delete dbml-demo.db, unless somebody has loaded data of their own into it."""
    if not DEMO_FILE.exists():
        return
    with Database(f"sqlite:///{DEMO_FILE}") as database:
        migrate(database)
        if any(not name.startswith(SOURCE_NAME) for name in _source_names(database)):
            raise DbmlError(f"{DEMO_FILE} holds data that is not the demo's. Move it away, then run the demo again.")
    DEMO_FILE.unlink()


def build_demo(database: Database, report: Callable[[str], None], now: datetime = NOW) -> Board:
    if database.is_new_file:
        migrate(database)
    if _source_names(database):
        raise DbmlError(f"{database.name} already holds a log, and the demo must not mix with it. Leave out --db.")

    events = ESTATE.events(until=now)
    report(f"Loading {len(events):,} log rows and schedules: eight weeks of {ESTATE.chain_count} simulated chains.")
    load_table(database, events, SOURCE_NAME)
    for kind, table in (("schedules", ESTATE.schedules()), ("dependencies", ESTATE.dependencies())):
        load_table(database, table, f"{SOURCE_NAME} {kind}", LoadOptions(kind=kind))
    report("Training a model.")
    errors = train(database, now - EARLIER_TICKS[0], most_moments=TRAINING_MOMENTS).validation
    if errors:
        report(
            f"On recent runs that it had not seen, it is off by {errors.mae_seconds / 60:.1f} min on average;\n"
            f"the mean of the last ten runs is off by {errors.baseline_mae_seconds / 60:.1f} min."
        )
    for ago in (*EARLIER_TICKS, timedelta()):
        score(database, now - ago)
    return read_board(database)


@contextmanager
def playing(database: Database, report: Callable[[str], None]) -> Iterator[list[str]]:
    """Plays the night in the background while the block lasts. The list grows with what goes wrong, for the page."""
    stop, problems = Event(), list[str]()
    # The first two take about as long as opening a browser, so the night starts when somebody is watching.
    parts: dict[str, Callable[[Database, datetime], object]] = {
        "The risk screen stays empty.": add_fleet,
        "Next steps are not predicted.": train_next_steps,
        "The simulated night has stopped.": partial(play_night, stop=stop),
    }

    def play() -> None:
        for loss, part in parts.items():
            try:
                if not stop.is_set():
                    part(database, PLAY_FROM)
            except BaseException as error:
                problems.append(f"{loss} {describe(error)}")
                report(problems[-1])
        if not stop.is_set() and not problems:
            report("The simulated night is over. The page keeps its last minute until Ctrl-C.")

    player = Thread(target=play, daemon=True)
    player.start()
    try:
        yield problems
    finally:
        stop.set()
        player.join()


def add_fleet(database: Database, now: datetime, fleet: Telemetry = FLEET) -> None:
    """Load the measures and incidents of simulated devices, and score their risk."""
    from dbml.risk import scoring, training
    from dbml.risk.model import INCIDENT_RISK

    for kind in ("entities", "signals", "incidents", "measures"):
        load_table(database, getattr(fleet, kind)(), f"{SOURCE_NAME} {kind}", LoadOptions(kind=kind))
    training.train(database, INCIDENT_RISK, now, tune=False)
    scoring.score(database, now)


def play_night(
    database: Database,
    since: datetime,
    stop: Event,
    pause_seconds: float = PLAY_PAUSE_SECONDS,
    until: datetime = ESTATE.end,
) -> None:
    """Load the log a minute at a time, with a tick after each, until the simulated day is over or `stop` is set."""
    events = ESTATE.events(since, until).to_pandas().astype({"row_count": "Int64"})
    now = since
    while now < until and not stop.wait(pause_seconds):
        before, now = now, now + PLAY_STEP
        news = events[events["occurred_at"].between(before, now, inclusive="right")]
        if len(news):
            load_table(database, news, f"{SOURCE_NAME} {now:%H:%M}")
        score(database, now)


def _source_names(database: Database) -> list[str]:
    with database.reading() as session:
        return list(session.result("demo/source_names").scalars())
