"""Spreads tasks over this machine's cores.

A caller with only one thread is forked, so that workers start at once and share its libraries and
networks. Otherwise they are loky's: `multiprocessing` would run the caller's script again in each.
"""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from passerby_shared.errors import PasserbyError
from passerby_shared.process import collect_seldom

Advance = Callable[[float], None]  # is told the seconds of footage done since its last call
Task = Callable[[Advance], None]  # picklable

_parent: Connection  # in a worker


@contextmanager
def one_thread() -> Iterator[None]:
    """Cores go to cameras. It also keeps the last bits of sums the same on every machine."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


@contextmanager
def process_pool(
    size: int, advance: Advance = lambda seconds: None, fork: bool = False
) -> Iterator[Executor]:
    """Its workers end with the block, or with this process, even in the middle of a task."""
    from loky import ProcessPoolExecutor

    def listen() -> None:
        while (seconds := ours.recv()) is not None:
            advance(seconds)

    ours, theirs = Pipe()
    pool = ProcessPoolExecutor(
        size,
        context=get_context("fork") if fork else None,
        initializer=_start_worker,
        initargs=(theirs, ours if fork else None),
        env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
    )
    pool.submit(int)  # starts the workers, before any thread does
    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    with ours, theirs:
        try:
            yield pool
        except BrokenExecutor:
            raise PasserbyError(
                "a worker process stopped, perhaps for lack of memory: "
                "run the same command again to resume, with fewer --workers"
            ) from None
        finally:
            pool.shutdown(kill_workers=True)
            theirs.send(None)
            listener.join()


def run_tasks(tasks: Sequence[Task], workers: int, advance: Advance) -> None:
    """Starts them in order, in this process and `workers` - 1 others. The first failure stops
    all. `advance` is called from any thread."""
    workers = min(workers, len(tasks))
    if workers <= 1:
        for task in tasks:
            task(advance)
        return
    waiting, failures = deque(tasks[workers:]), list[BaseException]()

    def work(run: Callable[[Task], None], task: Task | None) -> None:
        try:
            while task and not failures:
                run(task)
                task = None
                with suppress(IndexError):
                    task = waiting.popleft()
        except BaseException as error:
            failures.append(error)

    def report(seconds: float) -> None:
        try:
            advance(seconds)
        except BaseException as error:
            failures.append(error)

    def check(seconds: float) -> None:
        report(seconds)
        if failures:
            raise failures[0]

    # The kernel's count includes the threads of native libraries, such as a GPU's driver.
    alone = sys.platform == "linux" and len([*Path("/proc/self/task").iterdir()]) == 1
    with ThreadPoolExecutor(workers) as threads, process_pool(workers - 1, report, alone) as pool:
        others = [
            threads.submit(work, lambda task: pool.submit(_run, task).result(), task)
            for task in tasks[1:workers]
        ]
        work(lambda task: task(check), tasks[0])
        while not failures and wait(others, 0.2).not_done:
            pass
        if failures:
            raise failures[0]


def _start_worker(parent: Connection, inherited: Connection | None) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(1)

    global _parent
    _parent = parent
    if inherited:  # the parent's end, which would hide its death
        inherited.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops us
    threading.Thread(target=end_with_parent, daemon=True).start()
    collect_seldom()
    gc.freeze()  # a collection would copy every page that is shared with the parent


def _run(task: Task) -> None:
    with one_thread():
        task(_parent.send)
