"""The one place where work is handed out: to threads, to a process that can be stopped, or to Dask.

What may leave this process must pickle: a function of a module, or a `functools.partial` of one. A Database does.
"""

import math
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from itertools import chain, islice, repeat, takewhile
from multiprocessing.connection import Connection
from threading import Event, Thread
from typing import cast

from dbml.cluster.shares import current_cluster
from dbml.database.connection import ReadingSession
from dbml.database.health import describe
from dbml.database.session import Session
from dbml.errors import DbmlError

MOST_THREADS = min(4, os.cpu_count() or 1)
# Each connection first makes its own work tables, which fewer moments do not repay.
LEAST_MOMENTS_FOR_THREADS = 2000
PULSE_SECONDS, EXIT_SECONDS = 0.5, 5
# The idle threads of libraries wake now and then, and use less than this between two pulses.
LEAST_BUSY_SECONDS = 0.002


def width() -> int:
    """How many batches `side_by_side` works on at once."""
    cluster = current_cluster()
    return cluster.width() if cluster else 1


def thread_count(moment_count: int) -> int:
    return MOST_THREADS if moment_count > LEAST_MOMENTS_FOR_THREADS else 1


def batch_size(count: int, most: int) -> int:
    """How many of `count` things go in a batch: at most `most`, and few enough to keep every worker equally busy."""
    workers = width()
    if current_cluster() is None and (threads := thread_count(count)) > 1:
        # Threads have one machine's memory between them.
        workers, most = threads, max(1, most // threads)
    rounds = max(1, math.ceil(count / (most * workers)))
    return max(1, math.ceil(count / (rounds * workers)))


def side_by_side[Batch, Result](work: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """The results in order: from Dask inside `on_cluster`, and otherwise made here, one at a time."""
    cluster = current_cluster()
    return cluster.hand_out(work, batches) if cluster else map(work, batches)


def map_batches[Batch, Result](
    session: Session, work: Callable[[Session, Batch], Result], batches: Iterable[Batch]
) -> Iterator[Result]:
    """The same for work that reads the database, which also gains from threads.

    A worker or thread has its own session, so `work` sees only committed rows, and must fill its own work tables.
    """
    if cluster := current_cluster():
        return cluster.hand_out(cluster.reader(session, work), batches)
    rest = iter(batches)
    first = list(islice(rest, 2))
    if len(first) < 2 or MOST_THREADS < 2 or not isinstance(session, ReadingSession):
        return map(partial(work, session), chain(first, rest))
    database, snapshot = session.database, session.export_snapshot()

    def read(batch: Batch) -> Callable[[], Result]:
        with ExitStack() as stack:
            try:
                own = stack.enter_context(database.reading(snapshot))
            except DbmlError:
                # The role may open no more connections, so the caller does this batch on its own.
                return partial(work, session, batch)
            result = work(own, batch)
        return lambda: result

    return (finish() for finish in in_threads(read, chain(first, rest), MOST_THREADS))


def in_threads[Batch, Result](
    work: Callable[[Batch], Result], batches: Iterable[Batch], count: int
) -> Generator[Result]:
    """The results in order, made by `count` threads only a little ahead of their reader. Closing it ends them."""
    with ThreadPoolExecutor(count) as threads:
        yield from threads.map(work, batches, buffersize=count)


def read_ahead[Value](values: Iterator[Value]) -> Generator[Value]:
    """Draws the next value in a thread while the caller works on this one."""
    end = object()
    drawn = in_threads(partial(next, values), repeat(end), 1)
    try:
        yield from cast("Iterator[Value]", takewhile(lambda value: value is not end, drawn))
    finally:
        drawn.close()


def in_thread[Result](work: Callable[[], Result]) -> Future[Result]:
    """For work that may never return, such as a call to a frozen server. Its thread does not hold up the exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


@contextmanager
def in_process[Result](
    work: Callable[[], Result], *, stop: Event | None = None, idle_timeout: timedelta | None = None, niceness: int = 0
) -> Iterator[Callable[[], Result]]:
    """Start `work` in a process that ends with the block, and give the function that waits for its result.

    That raises CancelledError once `stop` is set. It raises DbmlError if the work fails, if its process dies, or if
    it computes nothing for `idle_timeout`. So `work` must write in whole transactions.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(target=_work_apart, args=(work, niceness, sender))
    with sender:
        process.start()

    def result() -> Result:
        last_pulse = time.monotonic()
        while not (stop and stop.is_set()):
            if receiver.poll(PULSE_SECONDS):
                try:
                    outcome = receiver.recv()
                except EOFError, OSError:
                    process.join()
                    raise _died(process.exitcode) from None
                if outcome is not None:
                    process.join(EXIT_SECONDS)
                    value, problem = outcome
                    if problem is not None:
                        raise DbmlError(problem)
                    return cast("Result", value)
                last_pulse = time.monotonic()
            elif idle_timeout and time.monotonic() - last_pulse > idle_timeout.total_seconds():
                raise DbmlError(f"Its process did nothing for {idle_timeout}, and was ended. Look for a held lock.")
        raise CancelledError

    try:
        yield result
    finally:
        # A frozen process would not act on a gentler signal.
        process.kill()
        process.join()
        receiver.close()


def _work_apart(work: Callable[[], object], niceness: int, sender: Connection) -> None:
    """Sends None as a pulse while it computes, then the result and the problem. With no parent, a pulse ends it."""
    # Ctrl-C reaches this process too, but it is the parent that stops it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    future, used = in_thread(work), 0.0
    while not wait([future], PULSE_SECONDS).done:
        before, used = used, time.process_time() - time.thread_time()
        if used - before > LEAST_BUSY_SECONDS:
            sender.send(None)
    error = future.exception()
    sender.send((None, describe(error)) if error else (future.result(), None))


def _died(status: int | None) -> DbmlError:
    cause = "That usually means that the machine ran out of memory." if status == -9 else "The log may say why."
    return DbmlError(f"Its process ended with status {status}. {cause}")
