"""Splits the entities into a target group and a control group with no alerts, to show what acting on them gains."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from dbml import times
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.errors import DbmlError
from dbml.learning.runtime import Numbers
from dbml.risk.moments import covered_until_ms
from dbml.schedules.store import listed


@dataclass(frozen=True)
class GroupRate:
    group_name: str
    entity_count: int
    entity_days: float
    incident_count: int
    incidents_per_1000_days: float | None
    rate_low: float | None
    rate_high: float | None
    ratio_to_control: float | None


def start_groups(database: Database, control_share: float, by: Sequence[str] = (), now: datetime | None = None) -> None:
    """The groups are balanced on the static attributes in `by`, and on past incidents. Asking again changes nothing."""
    if not 0 < control_share < 1:
        raise DbmlError(f"The control share must be between 0 and 1, not {control_share:g}. For 20%, write 0.2.")
    now_ms = times.to_ms(now) if now else times.now_ms()
    with database.writing() as session:
        known = {name.lower(): name for name in session.result("risk/groups#attribute_names").scalars()}
        if unknown := [name for name in by if name.lower() not in known]:
            there = f"The attributes are: {listed(list(known.values()))}" if known else "Load some with --kind entities"
            raise DbmlError(f"Entities have no attribute {unknown[0]!r}. {there}.")
        names = json.dumps(list(dict.fromkeys(known[name.lower()] for name in by)))
        if (running := session.row("risk/groups#experiment")) is None:
            session.run("risk/groups#start", control_share=control_share, attribute_names=names, seed=now_ms)
        elif (running.control_share, running.attribute_names) != (control_share, names):
            raise DbmlError("There are groups already, with other options. End them with `dbml risk groups --stop`.")
        update_groups(session, now_ms)
        if not session.rows("risk/groups#strata"):
            raise DbmlError("There are no entities to put in groups. Load measures first.")


def compare_groups(database: Database, *, stop: bool = False) -> list[GroupRate]:
    """The groups' incident rates as of now. With `stop`, the groups then end, and every entity raises alerts again."""
    with database.writing() as session:
        if session.row("risk/groups#experiment") is None:
            raise DbmlError("There are no groups. Start them with `dbml risk groups --control 0.2`.")
        update_groups(session, times.now_ms())
        rates = session.records(GroupRate, "risk/groups#rates")
        if stop:
            session.run("risk/groups#stop")
    return rates


def update_groups(session: Session, now_ms: int) -> None:
    """Give each new entity a group for good, and count incidents as far as they are known."""
    if (experiment := session.row("risk/groups#experiment")) is None:
        return
    newcomers = session.frame("risk/groups#newcomers", now_ms=now_ms)
    if not newcomers.empty:
        strata = session.rows("risk/groups#strata")
        members = _in_balancing_order(session, newcomers, json.loads(experiment.attribute_names), experiment.seed)
        earlier = members["stratum"].map({row.stratum: row.entity_count for row in strata}).fillna(0).astype(int)
        places = earlier + members.groupby("stratum").cumcount()
        # Every so many in that order, from a random start: each has the same chance, and each stratum gets its share.
        starts = members["stratum"].map(lambda stratum: _random(experiment.seed, stratum))
        steps = [np.floor(starts + (places + ahead) * experiment.control_share) for ahead in (0, 1)]
        members = members[["entity_key", "stratum"]].assign(
            group_name=np.where(steps[1] > steps[0], "control", "target"),
            # Scoring as of the past must not date an assignment back.
            assigned_ms=max([now_ms, *(row.assigned_ms for row in strata)]),
            observed_ms=0,
            incident_count=0,
        )
        session.insert("dbml_risk_members", pa.Table.from_pandas(members, preserve_index=False))
    if (covered_ms := covered_until_ms(session)) is not None:
        session.run("risk/groups#observe", until_ms=min(now_ms, covered_ms))


def _in_balancing_order(session: Session, entities: pd.DataFrame, attributes: list[str], seed: int) -> pd.DataFrame:
    """Text attributes make the strata. Within one, entities with like numbers and like pasts stand side by side."""
    texts, numbers = [[""] * len(entities)], dict[str, Numbers]()
    for name in attributes:
        values = session.frame("risk/groups#attribute", name=name).drop_duplicates("entity_key", keep="last")
        own = values.set_index("entity_key").reindex(entities["entity_key"])
        texts.append(own["label"].where(own["number_value"].isna()).fillna("").tolist())
        numbers[f"number_{len(numbers)}"] = own["number_value"].to_numpy(np.float64)
    strata = [hashlib.sha256(json.dumps(labels).encode()).hexdigest()[:16] for labels in zip(*texts, strict=True)]
    chances = [_random(seed, entity) for entity in entities["entity"]]
    return entities.assign(stratum=strata, chance=chances, **numbers).sort_values(
        [*numbers, "incident_count", "chance"]
    )


def _random(seed: int, text: str) -> float:
    return int.from_bytes(hashlib.sha256(f"{seed} {text}".encode()).digest()[:6]) / 2**48
