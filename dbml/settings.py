"""The optional config file, dbml.toml."""

import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from dbml.errors import DbmlError
from dbml.times import find_zone, parse_duration

DEFAULT_CONFIG = Path("dbml.toml")
DEFAULT_URL = "sqlite:///dbml.db"
ANY_PROCESS = "*"

# A bare number is refused, since its unit would be a guess.
Duration = Annotated[
    timedelta, BeforeValidator(lambda value: value if isinstance(value, timedelta) else parse_duration(str(value)))
]
DurationOrNever = Annotated[Duration | None, BeforeValidator(lambda value: None if value == "never" else value)]


class Settings(BaseSettings):
    """Each field is a key of the config file, or a DBML_ variable where the file is silent."""

    model_config = SettingsConfigDict(env_prefix="DBML_", extra="forbid", hide_input_in_errors=True)

    # These four are stored in the database, so that every client agrees. None keeps what is stored.
    timezone: str | None = None
    interval_level: float | None = Field(default=None, ge=0.5, le=0.99)
    end_activities: dict[str, list[str]] | None = None
    # A deadline is at risk from this probability of a miss on. It starts at 0.4, under a half, to warn early.
    alert_probability: float | None = Field(default=None, gt=0, le=1)

    event_types: dict[str, str] = Field(default_factory=dict)
    # Patterns for attributes that training must not use, such as those filled in when a case ends.
    ignored_attributes: list[str] = Field(default_factory=list)

    # The attribute that says how a step failed. None lets `risk train` look for one.
    failure_kind_attribute: str | None = None

    # Needed only where a user can see several schemas that hold dbml.
    schema_name: str | None = None
    # These are for `dbml run`. Events and measures are kept for ever unless their limit is set.
    statement_timeout: Duration = timedelta(minutes=10)
    thin_predictions_after: DurationOrNever = timedelta(days=30)
    keep_events: Duration | None = None
    keep_measures: Duration | None = None

    # The spans over which risk features summarise measures and count signals.
    risk_windows: list[Duration] = Field(default=[timedelta(hours=hours) for hours in (2, 12, 24, 168)], min_length=1)

    # When models are trained again. dbml.drift.policy reads these.
    retrain_every: DurationOrNever = timedelta(days=14)
    retrain_on: list[Literal["drift", "error", "published_drift"]] = ["drift", "error"]
    retrain_cooldown: Duration = timedelta(days=3)
    tune_every: DurationOrNever = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return name and find_zone(name).key

    @field_validator("end_activities", mode="before")
    @classmethod
    def _list_means_every_process(cls, value: object) -> object:
        return {ANY_PROCESS: value} if isinstance(value, list) else value


def read_settings(path: Path | None = None) -> Settings:
    """Read `path`, or dbml.toml if there is one."""
    if path is None and DEFAULT_CONFIG.exists():
        path = DEFAULT_CONFIG
    try:
        return Settings(**(tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise DbmlError(f"{path}: cannot read the config file: {error}") from error
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        known = ", ".join(Settings.model_fields)
        raise DbmlError(f"{path or 'DBML_ variables'}: {faults}. The settings are {known}.") from None
