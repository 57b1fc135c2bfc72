"""Seeded faults against a running site: is any sighting lost or doubled, or any event missed?

    python -m bench.faults [--faults 60 --seed 1]

Needs Linux, root or user namespaces, mediamtx, ffmpeg, ip and nft. The hub runs in one new network
namespace; three workers, their RTSP server and a subscriber run in another. The faults are kill -9
of the hub, a worker, the subscriber and the RTSP server, and a partition that drops every packet.
Each worker writes a ledger of what it spools, which is then set against the hub's store.
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from bench.processes import PASSERBY, running, until
from bench.rtsp import RtspServer

HUB, EDGE = "10.77.0.1", "10.77.0.2"  # of a veth pair that exists only between the two namespaces
KINDS = ("hub", "worker", "partition", "rtsp", "subscriber")


def worker_with_ledger(ledger: str) -> None:
    """`passerby edge`, noting each sighting before and after it is spooled."""
    from passerby.cli import main
    from passerby_edge.transport.uplink import Uplink

    send, file = Uplink.send, os.open(ledger, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def noted(self, time, bodies):
        tracks = [body.track for body in bodies if body.kind == "sighting"]
        os.write(file, "".join(f"begun {track}\n" for track in tracks).encode())
        send(self, time, bodies)
        os.write(file, "".join(f"spooled {track}\n" for track in tracks).encode())

    Uplink.send = noted
    main()


class Service:
    """A process that can be killed and started again, with its output kept."""

    def __init__(self, log: Path, command) -> None:
        self.log, self._command = log, command
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log, self.log.with_suffix(".out").open("a") as out:
            self.process = subprocess.Popen(list(map(str, self._command())), stdout=out, stderr=log)

    def kill(self) -> None:
        assert self.process.poll() is None, f"it had died by itself:\n{self.log.read_text()}"
        self.process.kill()
        self.process.wait()

    def ups(self) -> int:
        return self.log.read_text().count(": up, at")

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


def join_namespaces(stack: ExitStack) -> list[str]:
    """Returns the prefix that runs a command in the hub's namespace."""
    holder = stack.enter_context(running("unshare", "--net", "sleep", "7200"))
    until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n")
    there = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
    link = f"ip link add edge type veth peer name hub netns {holder.pid}"
    subprocess.run(link.split(), check=True)
    for prefix, end, address in ([], "edge", EDGE), (there, "hub", HUB):
        for command in ("link set lo up", f"addr add {address}/30 dev {end}", f"link set {end} up"):
            subprocess.run([*prefix, "ip", *command.split()], check=True)
    return there


def partition(seconds: float) -> None:
    chains = (
        f'chain {hook} {{ type filter hook {hook} priority 0; {side} "edge" drop; }}'
        for hook, side in (("input", "iifname"), ("output", "oifname"))
    )
    rules = "table inet cut {\n" + "\n".join(chains) + "\n}\n"
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
    time.sleep(seconds)
    subprocess.run(["nft", "delete", "table", "inet", "cut"], check=True)


def run(folder: Path, faults: int, seed: int) -> dict:
    from passerby.demo.site import draw_site
    from passerby_shared.protocol.keys import Keyring

    draw_site(folder)
    cameras, dice = sorted(clip.stem for clip in folder.glob("*.mp4")), random.Random(seed)
    keyring, heard = Keyring(folder / "hub" / "keys"), folder / "subscriber.out"
    keyring.enrol("workers", tuple(cameras), folder / "workers.key")
    keyring.enrol("subscriber", (), folder / "subscriber.key")
    (folder / "site.toml").write_text(f'data = "hub"\nhub.listen = "{HUB}"\n')

    def events() -> list[str]:
        return heard.read_text().splitlines() if heard.exists() else []

    def watch() -> list:
        after = json.loads(events()[-1])["seq"] if events() else 0
        key = folder / "subscriber.key"
        return [*PASSERBY, "watch", "--json", "--after", after, "--hub", HUB, "--key", key]

    with ExitStack() as stack:

        def service(name: str, command) -> Service:
            return stack.enter_context(closing(Service(folder / f"{name}.log", command)))

        there, server = join_namespaces(stack), stack.enter_context(RtspServer(folder))
        hub = service("hub", lambda: [*there, *PASSERBY, "hub", folder / "site.toml"])
        subscriber, workers = service("subscriber", watch), []
        for name in cameras:
            clip = folder / f"{name}.mkv"  # from where people are in view; a key frame every 2 s
            cut = ["-ss", "2", "-t", "20", "-i", folder / f"{name}.mp4", "-g", "24", "-bf", "0"]
            subprocess.run(["ffmpeg", "-v", "error", *cut, clip], check=True)
            ledger = str(folder / f"{name}.ledger")
            code = f"from bench.faults import worker_with_ledger as run; run({ledger!r})"
            command = [
                sys.executable,
                "-c",
                code,
                "edge",
                server.publish(name, clip),
                "--name",
                name,
            ]
            command += ["--hub", HUB, "--key", folder / "workers.key", "--data", folder / "edge"]
            workers.append(service(name, lambda command=command: command))

        def all_up(before: list[int]) -> None:
            until(lambda: all(w.ups() > n for w, n in zip(workers, before, strict=True)))

        all_up(ups := [0] * len(workers))
        plan, recoveries = [KINDS[n % len(KINDS)] for n in range(faults)], []
        dice.shuffle(plan)
        for kind in plan:
            time.sleep(dice.uniform(0, 3))  # often too soon for the last fault to have healed
            if kind == "partition":
                partition(dice.uniform(0.5, 9))
            elif kind == "rtsp":
                all_up(ups)
                server.kill()
                time.sleep(dice.uniform(0.2, 3))
                ups = [worker.ups() for worker in workers]
                server.revive()
                back = time.monotonic()
                all_up(ups)
                recoveries.append(time.monotonic() - back)
            else:
                n = dice.randrange(len(workers))
                victim = {"hub": hub, "subscriber": subscriber, "worker": workers[n]}[kind]
                victim.kill()
                ups[n] = workers[n].ups() if kind == "worker" else ups[n]
                time.sleep(dice.uniform(0, 2))
                victim.start()
        all_up(ups)
        server.kill()  # nothing new is seen, and the spools empty
        time.sleep(2)
        until(lambda: all(f.stat().st_size <= 12 for f in folder.glob("edge/spools/*/*.spool")))
        with closing(sqlite3.connect(folder / "hub" / "hub.db")) as db:
            log = "SELECT json FROM events ORDER BY seq"
            until(lambda: len(events()) >= len(db.execute(log).fetchall()))
            query = "SELECT camera, number, sum(sightings) FROM tracks GROUP BY 1, 2"
            stored = Counter({(camera, track): n for camera, track, n in db.execute(query)})
            seqs = [json.loads(event)["seq"] for event in events()]
            in_order = events() == [event for (event,) in db.execute(log)][: len(seqs)]
            [(integrity,)] = db.execute("PRAGMA integrity_check")
    ledgers = {"begun": Counter(), "spooled": Counter()}
    for name in cameras:
        for stage, track in map(str.split, (folder / f"{name}.ledger").read_text().splitlines()):
            ledgers[stage][name, int(track)] += 1
    return {
        "faults": Counter(plan),
        "sightings_spooled": ledgers["spooled"].total(),
        "lost": (ledgers["spooled"] - stored).total(),
        "doubled": (stored - ledgers["begun"]).total(),
        "events": len(seqs),
        "events_once_and_in_order": in_order and seqs == list(range(1, len(seqs) + 1)),
        "database": integrity,
        "slowest_camera_back_seconds": round(max(recoveries, default=0), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
        os.execvp(
            "unshare", [*unshare, sys.executable, "-m", __spec__.name, *sys.argv[1:], "--inside"]
        )
    with tempfile.TemporaryDirectory() as folder:
        result = run(Path(folder), options.faults, options.seed)
    print(json.dumps(result, indent=1))
    whole = result["events_once_and_in_order"] and result["database"] == "ok"
    sys.exit(0 if whole and result["events"] and not (result["lost"] or result["doubled"]) else 1)


if __name__ == "__main__":
    main()
