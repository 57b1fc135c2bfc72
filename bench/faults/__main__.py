"""Seeded faults against a running site: is any sighting lost or doubled, or any event missed?

    python -m bench.faults [--faults 300 --seed 1 --kinds KIND... --keep FOLDER]

Needs Linux, root or user namespaces, mediamtx, ffmpeg, ip and nft. Each worker writes a ledger of
what it spools, which is set against the hub's store at the end. Two faults destroy data by
themselves: a flipped bit its one message, and an older backup what came after it. Those sightings
are reported apart, and no other may be missing.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path

from bench.faults.kinds import KINDS, Faults
from bench.faults.site import FaultSite
from bench.processes import until


def settle(site: FaultSite) -> list[str]:
    """Lets the spools empty and the readers catch up. Returns the stored events."""
    site.workers()
    site.server.kill()
    time.sleep(5)
    with suppress(TimeoutError):
        until(site.spools_are_empty, 120, 0.5)
    time.sleep(5)
    events = [event for (event,) in site.rows("SELECT json FROM events ORDER BY seq")]
    with suppress(TimeoutError):
        until(lambda: set(events) <= set(site.heard()) & posted(site), 180, 1)
    return events


def posted(site: FaultSite) -> set[str]:
    return set().union(*list(site.receiver.bodies.values()))


def audit(site: FaultSite, faults: Faults) -> tuple[dict, dict]:
    """What happened, and the counts that must all be 0."""
    events, stored = settle(site), site.stored()
    ledger = {"begun": Counter(), "spooled": Counter()}
    for stage, spool, track in map(str.split, (site.folder / "ledger").read_text().splitlines()):
        ledger[stage][spool, int(track)] += 1
    missing = ledger["spooled"] - stored - faults.rolled_back
    counted = sum(map(int, re.findall(r"lost (\d+) messages", site.edge.log.read_text())))
    heard = [json.loads(event) for event in site.heard()]
    seqs = [event["seq"] for event in heard]
    tracks = [event["track"] for event in heard if event["type"] == "appeared"]
    services = site.hub, site.edge, site.subscriber
    return {
        "sightings_spooled": ledger["spooled"].total(),
        "sightings_newer_than_a_restored_backup": faults.rolled_back.total(),
        "bits_flipped": faults.flipped_bits,
        "sightings_hit_by_a_flipped_bit": (missing & faults.damaged).total(),
        "messages_that_workers_counted_as_lost": counted,
        "events": len(events),
        "slowest_camera_back_seconds": round(max(faults.recoveries, default=0), 2),
    }, {
        "sightings_lost": (missing - faults.damaged).total(),
        "sightings_doubled": (stored - ledger["begun"]).total(),
        "losses_miscounted": max(counted - faults.flipped_bits, missing.total() - counted, 0),
        "events_missed_by_subscriber": len(set(events) - set(site.heard())),
        "events_repeated_or_out_of_order": sum(b <= a for a, b in pairwise(seqs)),
        "track_numbers_issued_twice": len(tracks) - len(set(tracks)),
        "events_missed_by_webhook": len(set(events) - posted(site)),
        "webhook_ids_reused": sum(len(bodies) > 1 for bodies in site.receiver.bodies.values()),
        "database_faults": len(set(site.rows("PRAGMA integrity_check")) - {("ok",)}),
        "tracebacks": sum(service.count("Traceback") for service in services),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--keep", type=Path, help="a new folder that keeps the logs")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        unshare = ["unshare", "--net", "--mount", *(["--map-root-user"] if os.getuid() else [])]
        again = [sys.executable, "-m", __package__, *sys.argv[1:], "--inside"]
        os.execvp("unshare", unshare + again)
    dice = random.Random(options.seed)
    plan = [options.kinds[n % len(options.kinds)] for n in range(options.faults)]
    dice.shuffle(plan)
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        site = FaultSite(folder.resolve(), stack)
        faults = Faults(site, dice)
        for number, kind in enumerate(plan, 1):
            time.sleep(dice.uniform(0, 2))  # often too soon for the last fault to have healed
            print(time.strftime("%H:%M:%S", time.gmtime()), number, kind, file=sys.stderr)
            getattr(faults, kind)()
        facts, failures = audit(site, faults)
    print(json.dumps({"faults": Counter(plan)} | facts | failures, indent=1))
    sys.exit(1 if any(failures.values()) or not facts["events"] else 0)


if __name__ == "__main__":
    main()
