import os
import signal
import sys
import time
from concurrent.futures import CancelledError
from datetime import timedelta
from functools import partial
from itertools import count, islice
from threading import Event

import pytest

from dbml.cluster.executor import in_process, in_thread, in_threads, read_ahead
from dbml.errors import DbmlError


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)


def test_threads_keep_the_order_and_stay_only_a_little_ahead():
    numbers = count()

    assert list(islice(in_threads(abs, numbers, 3), 5)) == [0, 1, 2, 3, 4]
    assert next(numbers) <= 8


def test_reading_ahead_loses_no_value_and_no_error():
    assert list(read_ahead(iter([None, 0, 1]))) == [None, 0, 1]
    values = read_ahead(1 / number for number in (1, 0))
    assert next(values) == 1
    with pytest.raises(ZeroDivisionError):
        next(values)


def test_a_thread_that_exits_says_so():
    assert isinstance(in_thread(sys.exit).exception(), SystemExit)


def test_a_process_gives_its_result():
    with in_process(os.getppid) as result:
        assert result() == os.getpid()


@pytest.mark.parametrize(
    ("work", "problem"),
    [(partial(__import__, "mislaid"), "No module named 'mislaid'"), (partial(os._exit, 0), "ended with status 0")],
)
def test_a_process_that_fails_says_why(work, problem):
    with in_process(work) as result, pytest.raises(DbmlError, match=problem):
        result()


@pytest.mark.parametrize("work", [freeze, partial(time.sleep, 600)])
def test_an_idle_process_is_ended(work):
    with in_process(work, idle_timeout=timedelta(seconds=3)) as result, pytest.raises(DbmlError, match="did nothing"):
        result()


def test_a_process_is_stopped_half_way():
    stop = Event()
    with in_process(partial(time.sleep, 600), stop=stop) as result:
        stop.set()
        with pytest.raises(CancelledError):
            result()
