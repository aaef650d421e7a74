"""What the spellings of a status or an event type mean."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from dbml.errors import DbmlError
from dbml.sources.files.header import plain_name
from dbml.sources.files.text import NULL_WORDS, Integers

# Each meaning is an event type, apart from `skipped`: a step that has not run, which is stored as progress.
_SPELLINGS = {
    "start": "started starting begin began running in_progress active executing "
    "case_start timing_out canceling cancelling",
    "complete": "completed success succeeded successful ok done finish finished end ended ended_ok passed pass",
    "progress": "info debug heartbeat schedule assign reassign suspend resume unknown deferred up_for_reschedule",
    "warning": "warn war warnings unstable",
    "error": "err errored fail failed failure fatal broken timeout timed_out up_for_retry ate_abort ended_not_ok",
    "cancelled": "canceled cancel aborted abort killed stopped terminated",
    "case_end": "case_ended case_complete case_completed case_finished",
    "case_failed": "case_fail case_error pi_abort",
    "skipped": "skip autoskip manualskip withdraw upstream_failed not_run queued pending waiting scheduled",
}
MEANINGS = tuple(_SPELLINGS)
START, COMPLETE, PROGRESS, WARNING, ERROR, CANCELLED, CASE_END, CASE_FAILED, SKIPPED = range(len(MEANINGS))
EMPTY, UNKNOWN = -1, -2
FAILURES = (ERROR, CANCELLED, CASE_FAILED)
SPELLINGS = {spelling: meaning for meaning, others in _SPELLINGS.items() for spelling in [meaning, *others.split()]}
# A column that is no status at all could have a new value in every row.
MAX_COUNTED_SPELLINGS = 200

# Headers that say how to read a number or a yes or no.
RETURN_CODE = re.compile(
    r"(job|step|task|max)?(rc|cc|retval|errorlevel|(ret|rtn|return|exit|cond|condition|err|error)(code|cd)|"
    r"(return|exit)(status|value|val)?)|code|ret|sqlcode"
)
# These may as well be a cost centre or a product, so they are return codes only if the user says so.
VAGUE_CODES = ("cc", "code", "ret", "sqlcode")
SUCCESS_FLAG = re.compile(r"(is|was)?(ok|success|successful|succeeded|passed)(flag|ind|yn)?")
FAILURE_FLAG = re.compile(r"(is|has|had)?(error|failed|failure)(flag|ind|yn)?")
YES, NO = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")

TROUBLE_HEADER = re.compile(
    r"(last|num|n)?(errors?|err|exceptions?|failures?|fail|fehler|errore|erreur)"
    r"(count|cnt|reason|msg|message|text|desc|description|details?|type|meldung)?"
)
STATUS_INITIALS = set("scfearwpk")
OTHER_FAILURES = {"ko", "nok", "not_ok", "abend", "abended", "crashed", "unsuccessful", "fehler", "fehlgeschlagen"}
OTHER_FAILURES |= {"errore", "fallito", "erreur", "échec", "echec", "fallido", "fallo", "erro", "falha", "mislukt"}


def is_coded(header: str) -> bool:
    name = plain_name(header)
    return name not in VAGUE_CODES and any(each.fullmatch(name) for each in (RETURN_CODE, SUCCESS_FLAG, FAILURE_FLAG))


def hints_at_failures(header: str, texts: list[str]) -> bool:
    """Whether the distinct values of a column may tell of failures, in a way that is not known well enough to read."""
    name, values = plain_name(header), {plain_status(text) for text in texts}
    zeros = {value for value in values if re.fullmatch(r"[0.:-]+", value)}
    if TROUBLE_HEADER.fullmatch(name):
        return bool(values - zeros - {*NO, "none", "ok"})
    if name in VAGUE_CODES or name.startswith("http"):
        return bool(zeros and values - zeros) or ("200" in values and any(re.fullmatch(r"[45]\d\d", v) for v in values))
    are_initials = values <= STATUS_INITIALS and values & {"s", "c"} and values & {"f", "e"}
    return bool(are_initials or values & OTHER_FAILURES)


def plain_status(text: str) -> str:
    """ "Timed out." is "timed_out"."""
    return re.sub(r"(?<=\w)[\s-]+", "_", text.strip().casefold().rstrip("."))


class StatusReader:
    """`configured` is the config's event_types, which wins over the usual spellings."""

    def __init__(self, configured: Mapping[str, str]) -> None:
        self.codes = dict.fromkeys(NULL_WORDS, EMPTY) | {
            spelling: MEANINGS.index(meaning) for spelling, meaning in SPELLINGS.items()
        }
        for spelling, meaning in configured.items():
            if plain_status(meaning) not in SPELLINGS:
                raise DbmlError(f"event_types maps {spelling!r} to {meaning!r}. Use one of {', '.join(MEANINGS)}.")
            self.codes[plain_status(spelling)] = MEANINGS.index(SPELLINGS[plain_status(meaning)])
        self.counts: Counter[str] = Counter()
        # Of the column that `read` is given.
        self.header = ""

    def read(self, texts: pa.Array) -> Integers:
        """The codes of the source's status column, whose spellings are counted for the report."""
        for counted in texts.drop_null().value_counts().to_pylist():
            if counted["values"] in self.counts or len(self.counts) < MAX_COUNTED_SPELLINGS:
                self.counts[counted["values"]] += counted["counts"]
        return self.codes_of(texts, self.header)

    def codes_of(self, texts: pa.Array, header: str) -> Integers:
        """Each cell's index in MEANINGS, or EMPTY or UNKNOWN."""
        encoded = texts.fill_null("").dictionary_encode()
        codes = [self._code(spelling, header) for spelling in encoded.dictionary.to_pylist()]
        return np.array(codes, np.int64)[np.asarray(encoded.indices, np.int64)]

    def meaning(self, spelling: str) -> str | None:
        code = self._code(spelling, self.header)
        return None if code == UNKNOWN else "empty" if code == EMPTY else MEANINGS[code]

    def _code(self, spelling: str, header: str) -> int:
        text = plain_status(spelling)
        if not spelling or text in self.codes:
            return self.codes.get(text, EMPTY)
        header = plain_name(header)
        # Slurm adds the signal, as in 0:9.
        if RETURN_CODE.fullmatch(header) and re.fullmatch(r"-?\d+([:.]\d+)?", text):
            return ERROR if re.search("[1-9]", text) else COMPLETE
        if re.fullmatch("err(or)?(code|cd)", header) and re.fullmatch(r"[a-z]+_?0*[1-9]\d*", text):
            return ERROR
        for pattern, success in ((SUCCESS_FLAG, YES), (FAILURE_FLAG, NO)):
            if pattern.fullmatch(header) and text in YES + NO:
                return COMPLETE if text in success else ERROR
        return UNKNOWN
