"""Spreads tasks over this machine's cores: this process, and one helper process for each other.

Helpers are plain child processes. `multiprocessing` would either fork a caller that may have
threads, or run the caller's script again in each child.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from passerby.replay.watching import Advance, one_thread
from passerby_shared.errors import PasserbyError
from passerby_shared.garbage import collect_seldom

Task = Callable[[Advance], None]  # picklable
START_HELPER = (
    "import sys; sys.path[:] = sys.argv[1:]; from passerby.replay.worker_pool import serve; serve()"
)


def run_tasks(tasks: Sequence[Task], lanes: int, advance: Advance) -> None:
    """Starts them in order. The first failure stops all. `advance` is called from any thread."""
    lanes = min(lanes, len(tasks))
    waiting = deque(tasks[lanes:])
    failures: list[BaseException] = []

    def drive(run: Callable[[Task], None], task: Task) -> None:
        try:
            while not failures:
                run(task)
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
        except BaseException as error:
            failures.append(error)
            for helper in helpers:
                helper.process.terminate()

    def checked(seconds: float) -> None:
        if failures:
            raise failures[0]
        advance(seconds)

    helpers = [Helper(advance) for _ in range(lanes - 1)]
    threads = [
        threading.Thread(target=drive, args=(helper.run, task))
        for helper, task in zip(helpers, tasks[1:], strict=False)
    ]
    try:
        for thread in threads:
            thread.start()
        if tasks:
            drive(lambda task: task(checked), tasks[0])
        for thread in threads:
            thread.join()
    finally:
        for helper in helpers:
            helper.process.terminate()
        for thread, helper in zip(threads, helpers, strict=True):
            thread.join()
            helper.process.communicate()
    if failures:
        raise failures[0]


class Helper:
    """The pipes join us to our own child alone, so what they carry may be pickled."""

    def __init__(self, advance: Advance) -> None:
        self._advance = advance
        self.process = subprocess.Popen(
            [sys.executable, "-c", START_HELPER, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for us; we stop the helpers
        )

    def run(self, task: Task) -> None:
        assert self.process.stdin and self.process.stdout
        try:
            _send(self.process.stdin, task)
            while isinstance(answer := pickle.load(self.process.stdout), float):
                self._advance(answer)
        except (EOFError, BrokenPipeError):
            raise PasserbyError(
                f"a worker stopped with status {self.process.wait()}, perhaps for lack of memory: "
                "run the same command again to resume, with fewer --workers"
            ) from None
        if answer:
            raise answer


def serve() -> None:
    """A helper's life. It ends with its parent, at the first report that nobody reads."""
    collect_seldom()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe
    with one_thread(), suppress(EOFError, BrokenPipeError):
        while task := pickle.load(sys.stdin.buffer):
            try:
                task(lambda seconds: _send(answers, float(seconds)))
                _send(answers, None)
            except (PasserbyError, OSError) as error:
                _send(answers, error)
    os._exit(0)


def _send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe)
    pipe.flush()
