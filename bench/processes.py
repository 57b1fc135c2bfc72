"""Starts passerby's commands, and reads what Linux knows of a process."""

import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PASSERBY = (sys.executable, "-m", "passerby")


@contextmanager
def running(*command: object, **options) -> Iterator[subprocess.Popen]:
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def free_port() -> int:
    """An even port that is free, as is the one above it."""
    while True:
        with socket.socket() as first, socket.socket() as second:
            first.bind(("127.0.0.1", 0))
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port ^ 1))
            except OSError:
                continue
            return port & ~1


def until(condition: Callable[[], object], seconds: float = 60, pause: float = 0.02):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"not within {seconds} s")
        time.sleep(pause)
    return value


def cpu_seconds(pid: int) -> float:
    """User and system, of all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peer_words(command: str, scene: Path, out: Path | str) -> list[str]:
    return [word.format(scene=scene, out=out) for word in shlex.split(command)]


def peer_cpu_seconds(command: str, scene: Path) -> float:
    """Runs a command with {scene} and {out} filled in. Its last line is JSON with cpu_seconds."""
    with tempfile.TemporaryDirectory() as out:
        words = peer_words(command, scene, out)
        return json.loads(subprocess.check_output(words).splitlines()[-1])["cpu_seconds"]


def megabytes(pid: int, field: str = "RssAnon", file: str = "status") -> float:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6


def workers_of(pid: int) -> dict[str, int]:
    """The worker processes of `run` or `edge`, by the first 12 letters of their cameras' names."""
    found = {}
    for worker in (worker for server in children(pid) for worker in children(server)):
        with suppress(OSError):
            if (name := Path(f"/proc/{worker}/comm").read_text().strip()).startswith("pb:"):
                found[name[3:]] = worker
    return found


def children(pid: int) -> list[int]:
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return [int(child) for child in listed.split()]
