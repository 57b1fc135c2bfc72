"""The site under test. The hub runs in one network namespace; three workers, their RTSP server, a
subscriber and a webhook's receiver run in another. Hub and spools share one disk."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.processes import PASSERBY, running, until, workers_of
from bench.rtsp import RtspServer
from passerby.demo.site import draw_site
from passerby_edge.transport.backlog import spool_folders
from passerby_edge.transport.segment import Segment
from passerby_shared.protocol.keys import Keyring

HUB, EDGE = "10.77.0.1", "10.77.0.2"  # of a veth pair that exists only between the two namespaces
DISK_SIZE = "2G"


class Service:
    """A process that can be killed and started again, with its output kept."""

    def __init__(self, log: Path, command) -> None:
        self.log, self.out, self._command = log, log.with_suffix(".out"), command
        self.start()

    def start(self) -> None:
        self.printed = self.out.stat().st_size if self.out.exists() else 0  # by earlier runs
        with self.log.open("a") as log, self.out.open("a") as out:
            self.process = subprocess.Popen(list(map(str, self._command())), stdout=out, stderr=log)

    def kill(self) -> None:
        assert self.process.poll() is None, f"it had died by itself: see {self.log}"
        self.process.kill()
        self.process.wait()

    def count(self, text: str) -> int:
        return self.log.read_text().count(text)

    def close(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(body) == length:
            self.server.bodies[self.headers["Webhook-Id"]].add(body.decode())
        with suppress(OSError):
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_):
        pass


class FaultSite:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.disk = folder, folder / "disk"
        self.disk.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", "tmpfs", self.disk)
        stack.callback(run, "umount", "--lazy", self.disk)
        self.database, self.edge_data = self.disk / "hub" / "hub.db", self.disk / "edge"
        there = _join_namespaces(stack)
        self.server = stack.enter_context(RtspServer(folder))
        self.urls = dict(self._publish_cameras())
        self.names = {stream: stream for stream in self.urls}
        self.masked = set()
        keyring = Keyring(self.database.parent / "keys")
        keyring.enrol("edge", (*self.urls, *(f"{s}2" for s in self.urls)), folder / "edge.key")
        keyring.enrol("subscriber", (), folder / "subscriber.key")
        self.receiver = stack.enter_context(ThreadingHTTPServer((EDGE, 0), Receiver))
        self.receiver.bodies = defaultdict(set)
        threading.Thread(target=self.receiver.serve_forever, daemon=True).start()
        self.write_hub_settings()
        self.write_edge_settings()
        os.environ["LEDGER"] = str(folder / "ledger")

        def service(name, command):
            return stack.enter_context(closing(Service(folder / f"{name}.log", command)))

        self.hub = service("hub", lambda: [*there, *PASSERBY, "hub", folder / "hub.toml"])
        until(lambda: self.hub.out.read_text(), 300)
        self.subscriber = service("subscriber", self._watch_command)
        edge = [sys.executable, "-m", "bench.faults.ledger", "edge", folder / "edge.toml"]
        self.edge = service("edge", lambda: edge)
        until(lambda: all(self.ups().values()), 300)

    def write_hub_settings(self, path="first", days=30) -> None:
        (self.folder / "hub.toml").write_text(f"""
            data = "disk/hub"
            hub.listen = "{HUB}"
            keep.events_days = {days}
            [[webhook]]
            url = "http://{EDGE}:{self.receiver.server_port}/{path}"
            secret = "of this benchmark alone"
            types = ["appeared", "left", "match", "correction", "forgotten"]
            """)

    def write_edge_settings(self, mistake="") -> None:
        text = f'{mistake}\ndata = "disk/edge"\nhub = {{address = "{HUB}", key = "edge.key"}}\n'
        for stream, name in self.names.items():
            text += f'[[camera]]\nname = "{name}"\nurl = "{self.urls[stream]}"\n'
            text += "masks = [[[0, 0], [0.1, 0], [0, 0.1]]]\n" * (stream in self.masked)
        (self.folder / "edge.toml").write_text(text)

    def workers(self) -> dict[str, int]:
        """Waits until each camera has one."""

        def complete():
            found = workers_of(self.edge.process.pid)
            return found.keys() == set(self.names.values()) and found

        return until(complete, 300, 0.2)

    def ups(self) -> Counter:
        return Counter({name: self.edge.count(f" {name}: up, at") for name in self.names.values()})

    def spools_are_empty(self) -> bool:
        return not any(s.pending for f in spool_folders(self.edge_data) for s in Segment.find(f))

    def heard(self) -> list[str]:
        """By the subscriber."""
        path = self.folder / "subscriber.out"
        return path.read_text().splitlines() if path.exists() else []

    def rows(self, query: str) -> list[tuple]:
        with closing(sqlite3.connect(f"{self.database.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(query).fetchall()

    def stored(self) -> Counter:
        """Sightings, by spool id and track."""
        rows = self.rows("SELECT spool, number, sum(sightings) FROM tracks GROUP BY 1, 2")
        return Counter({(spool, track): count for spool, track, count in rows})

    def _watch_command(self) -> list:
        after = json.loads(heard[-1])["seq"] if (heard := self.heard()) else 0
        key = self.folder / "subscriber.key"
        return [*PASSERBY, "watch", "--json", "--after", after, "--hub", HUB, "--key", key]

    def _publish_cameras(self):
        draw_site(self.folder)
        for video in sorted(self.folder.glob("*.mp4")):
            clip = video.with_suffix(".mkv")  # from where people are in view; a key frame every 2 s
            cut = ["-ss", "2", "-t", "20", "-i", video, "-g", "24", "-bf", "0"]
            run("ffmpeg", "-v", "error", *cut, clip)
            yield video.stem, self.server.publish(video.stem, clip)


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


@contextmanager
def suspended(pid: int):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


@contextmanager
def partitioned():
    """Every packet between the two namespaces is dropped."""
    chains = (
        f'chain {hook} {{ type filter hook {hook} priority 0; {side} "edge" drop; }}'
        for hook, side in (("input", "iifname"), ("output", "oifname"))
    )
    rules = "table inet cut {\n" + "\n".join(chains) + "\n}\n"
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
    try:
        yield
    finally:
        run("nft", "delete", "table", "inet", "cut")


def _join_namespaces(stack: ExitStack) -> list[str]:
    """Returns the prefix that runs a command in the hub's namespace."""
    holder = stack.enter_context(running("unshare", "--net", "sleep", "86400"))
    until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n")
    there = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
    run(*f"ip link add edge type veth peer name hub netns {holder.pid}".split())
    for prefix, end, address in ([], "edge", EDGE), (there, "hub", HUB):
        for command in ("link set lo up", f"addr add {address}/30 dev {end}", f"link set {end} up"):
            run(*prefix, "ip", *command.split())
    return there
