"""Twenty nights that show a dependency, and a bad one on which a step and a run miss their deadlines."""

from datetime import timedelta

import pandas as pd

from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from tests.support.nights import at, case, load_dependencies, load_schedules
from tests.support.web import three_steps


def night(day, merging=None):
    """The report follows extract, which nothing declares, and the mail follows the report."""
    extract = three_steps("extract", f"e{day}", at(day, "01:00"), (10, merging or 15 + day * 7 % 23, 10))
    report = case("report", extract[-1][3] + timedelta(seconds=20), 30 + day % 3)
    return extract + report + case("mail", report[-1][3] + timedelta(minutes=1), 5)


def declare(database):
    load_schedules(database, ("extract", "0 1 * * *"), ("report", "5 1 * * *", "03:00"), ("mail", "10 1 * * *"))
    load_dependencies(database, ("mail", "report"))
    deadline = pd.DataFrame([{"process": "extract", "activity": "write", "deadline": "02:30"}])
    load_table(database, deadline, "deadlines", LoadOptions(kind="deadlines"))


HISTORY = [row for day in range(1, 21) for row in night(day)]
BAD_NIGHT = night(21, merging=130) + case("newcomer", at(21, "02:10"), 20, "error")
