"""A recorded scene streamed over RTSP: accuracy beside replay, latency, CPU time and memory.

    python -m bench.live SCENE... [--peer 'COMMAND {scene} {out}']

A scene is a folder of CAMERA.mp4 with truth in gt/. Needs mediamtx and ffmpeg. The hub and each
worker are separate processes, and a tap between them notes the boxes, which the hub does not keep.

Latency runs from the capture of the frame that decided an event to a subscriber having the event.
The cameras are played by this script, so a frame's capture is known; the workers' times are set
against it with a clip whose brightness counts its frames.

The peer is timed twice: reading the same streams at the same time, and reading the files at full
speed. For the streams, its scene holds playlists named CAMERA.mp4, which FFmpeg follows.
"""

import argparse
import json
import os
import sqlite3
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import av
import numpy as np
import zmq

from bench.processes import (
    PASSERBY,
    cpu_seconds,
    megabytes,
    peer_cpu_seconds,
    peer_words,
    running,
    until,
)
from bench.rtsp import RtspServer, encode_ramp
from passerby import fold, replay, subscribe
from passerby.datasets.tracking_scores import count_scene, figures
from passerby.replay.tracks import ROW, boxes
from passerby_edge.transport.clock import WorkerClock
from passerby_edge.video.camera import camera_frames
from passerby_edge.video.connection import CameraDown
from passerby_edge.video.decoding import size_of
from passerby_edge.video.health import HealthMonitor
from passerby_shared.config.settings import CameraSettings
from passerby_shared.protocol.addresses import local_endpoints
from passerby_shared.protocol.messages import Boxes, Message, Sighting, TrackEnd, decode, unpack
from passerby_shared.protocol.requests import MAX_REQUEST_BYTES, REQUEST

LEAD_IN = 15.0  # seconds of the first frame, while the workers start
AFTER_IDLE = "after an idle spell"
FOLLOW_PLAYLISTS = {"OPENCV_FFMPEG_CAPTURE_OPTIONS": "safe;0|protocol_whitelist;file,rtsp,rtp,tcp"}


def broadcast(clip: Path, url: str, start: float) -> np.ndarray:
    """Sends the first frame until `start`, then each packet as soon as a camera could have made
    it. Returns the frames' capture times."""
    with av.open(str(clip)) as source:
        video = source.streams.video[0]
        packets = [packet for packet in source.demux(video) if packet.size]
        tick, step = video.time_base, round(1 / video.average_rate / video.time_base)
        zero, lead = packets[0].pts, int((start - time.time()) / tick) // step
        schedule = [(n * step, packets[0]) for n in range(-lead, 0)]
        schedule += [(packet.pts - zero, packet) for packet in packets]
        with av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as sink:
            stream = sink.add_stream_from_template(video)
            for n, (at, original) in zip(count(), schedule):
                time.sleep(max(start + float(at * tick) - time.time(), 0))
                packet = av.Packet(bytes(original))
                packet.stream, packet.time_base = stream, tick
                packet.pts, packet.dts = at + (lead + 16) * step, n
                packet.is_keyframe = original.is_keyframe
                sink.mux(packet)
        return start + np.sort([float((packet.pts - zero) * tick) for packet in packets])


def stamp_delay(server: RtspServer, folder: Path) -> float:
    """How much later than its capture a worker times a frame, in seconds."""
    clip = encode_ramp(folder / "ramp.mp4", "libx264", {"qp": "0", "bf": "0"}, frames=95)
    with av.open(str(clip)) as source:
        levels = np.array([frame.to_ndarray().mean() for frame in source.decode()])
    camera, seen = CameraSettings(name="ramp", url=server.url("ramp")), []
    with ThreadPoolExecutor() as pool:
        captures = pool.submit(broadcast, clip, server.url("ramp"), time.time() + 3)
        time.sleep(1)
        with suppress(CameraDown):
            for frame in camera_frames(
                camera, WorkerClock(), HealthMonitor("ramp"), threading.Event()
            ):
                seen.append(
                    (np.abs(levels - frame.picture.to_ndarray().mean()).argmin(), frame.time)
                )
    return float(np.median([at - captures.result()[n] for n, at in seen if n > 5]))


@contextmanager
def tapped(workers: Path, hub: Path):
    """Stands in for the hub in the workers' data folder. Gives the requests that pass."""
    requests, done = [], threading.Event()
    (workers / "sockets").mkdir(parents=True)

    def forward() -> None:
        with zmq.Context() as context:
            front, backs, poller = context.socket(zmq.ROUTER), {}, zmq.Poller()
            front.bind(local_endpoints(workers).requests)
            poller.register(front, zmq.POLLIN)
            while not done.is_set():
                for socket, _ in poller.poll(100):
                    if socket is not front:
                        worker = next(name for name, back in backs.items() if back is socket)
                        front.send_multipart([worker, socket.recv()])
                        continue
                    worker, request = front.recv_multipart()
                    if worker not in backs:
                        backs[worker] = context.socket(zmq.DEALER)
                        backs[worker].connect(local_endpoints(hub).requests)
                        poller.register(backs[worker], zmq.POLLIN)
                    backs[worker].send(request)
                    requests.append(request)
            context.destroy(0)

    thread = threading.Thread(target=forward)
    thread.start()
    try:
        yield requests
    finally:
        done.set()
        thread.join()


def live_peer(command: str, clips: list[Path], server: RtspServer, folder: Path):
    (scene := folder / "playlists").mkdir()
    for clip in clips:
        lines = f"file {server.url(clip.stem)}", "option rtsp_transport tcp", "duration 3600"
        (scene / clip.name).write_text("\n".join(("ffconcat version 1.0", *lines)))
    words = peer_words(command, scene, folder / "peer")
    return running(*words, env=os.environ | FOLLOW_PLAYLISTS, stdout=subprocess.DEVNULL)


def stream_scene(
    scene: Path, server: RtspServer, folder: Path, delay: float, peer: str | None
) -> tuple:
    clips, hub_data, edge_data = sorted(scene.glob("*.mp4")), folder / "hub", folder / "edge"
    (folder / "site.toml").write_text('data = "hub"\nweb.port = 0\n')
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack, ThreadPoolExecutor(len(clips) + 1) as pool:
        hub = stack.enter_context(running(*PASSERBY, "hub", folder / "site.toml", **quiet))
        until(lambda: subscribe(data=hub_data).store)
        requests, start = stack.enter_context(tapped(edge_data, hub_data)), time.time() + LEAD_IN
        captures = [pool.submit(broadcast, c, server.url(c.stem), start) for c in clips]
        edge = (*PASSERBY, "edge", "--data", edge_data)
        workers = [
            stack.enter_context(running(*edge, server.url(c.stem), "--name", c.stem, **quiet))
            for c in clips
        ]
        peers = [stack.enter_context(live_peer(peer, clips, server, folder))] if peer else []
        timed = {"hub": [hub], "workers": workers, "peer on streams": peers}

        def spent() -> Counter:
            return Counter({who: sum(cpu_seconds(p.pid) for p in timed[who]) for who in timed})

        time.sleep(start - time.time())
        assert all(process.poll() is None for process in peers), "the peer has given up"
        heard, subscription = [], subscribe(data=hub_data, after=0, timeout=3)
        before = spent()
        after = pool.submit(lambda: wait(captures) and spent())
        while not after.done():
            heard += [(event, time.time()) for event in subscription]
        for _ in range(2):
            heard += [(event, time.time()) for event in subscription]
        with closing(sqlite3.connect(hub_data / "hub.db")) as db:
            tracks = {
                (c, n): id for c, n, id in db.execute("SELECT camera, number, id FROM tracks")
            }
    deliveries = [unpack(request, REQUEST, MAX_REQUEST_BYTES) for request in requests]
    messages = list({data: decode(data) for d in deliveries for _, data in d.messages}.values())
    persons = fold(event for event, _ in heard)
    for clip, capture in zip(clips, captures, strict=True):
        own = {n: persons[id] for (camera, n), id in tracks.items() if camera == clip.stem}
        write_boxes(clip, folder / f"{clip.stem}.txt", capture.result() + delay, messages, own)
    counts = count_scene(scene / "gt", folder)
    counts.update(
        after.result() - before,
        camera_seconds=sum(np.ptp(capture.result()) for capture in captures),
        dropped=sum({d.camera: d.health.dropped_frames for d in deliveries}.values()),
    )
    ends = {
        clip.stem: each.result()[-1] + delay for clip, each in zip(clips, captures, strict=True)
    }
    lags = latencies(heard, messages, tracks, start, ends)
    return counts, [(kind, lag + delay) for kind, lag in lags]


def write_boxes(clip: Path, out: Path, times: np.ndarray, messages: list[Message], persons) -> None:
    own = [m.body for m in messages if m.camera == clip.stem and isinstance(m.body, Boxes)]
    rows = [(track, at, *box, score) for body in own for track, at, box, score in body.positions]
    with av.open(str(clip)) as source, out.open("w") as file:
        size = size_of(source.streams.video[0])
        for found in boxes(times, np.reshape(rows, (-1, 7)), persons):
            found[:, 0] += 1
            found[:, 4:6] -= found[:, 2:4]
            found[:, 2:6] *= size * 2
            file.writelines(ROW % tuple(row) for row in found)


def latencies(heard, messages: list[Message], tracks: dict, start: float, ends: dict):
    """A match that the hub's own timer decided has no deciding frame, and is left out. Events
    decided by the frame that gave an empty camera its first track are of the kind AFTER_IDLE.
    A stream that closes ends its open tracks, so its last frame decides those."""
    last = {message.camera: message.time for message in messages}
    frames, causes = np.array([message.time for message in messages]), {}
    for message in messages:
        kind = {Sighting: "appeared", TrackEnd: "left"}.get(type(message.body))
        if kind:
            causes.setdefault(
                (kind, tracks.get((message.camera, message.body.track))), message.time
            )
    in_view, wakings = Counter(), set()
    for event, at in heard:
        decided = causes.get((event.type, event.track))
        if event.type == "appeared" and not in_view[event.camera]:
            wakings.add((event.camera, round(decided, 3)))
        in_view[event.camera] += (event.type == "appeared") - (event.type == "left")
        if event.type == "match" and np.abs(frames - event.time.timestamp()).min() < 1e-5:
            decided = event.time.timestamp()
        if decided and decided > start:
            if event.type == "left" and decided == last[event.camera]:
                decided = max(decided, ends[event.camera])
            woke = (event.camera, round(decided, 3)) in wakings
            yield AFTER_IDLE if woke else event.type, at - decided


def try_1080p(clip: Path, server: RtspServer, folder: Path) -> dict:
    large = folder / "1080p.mp4"
    command = ["ffmpeg", "-v", "error", "-i", clip, "-t", "25", "-vf", "scale=1920:1080"]
    subprocess.run([*command, "-preset", "veryfast", "-g", "50", large], check=True)
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(broadcast, large, server.url("large"), time.time() + LEAD_IN)
        time.sleep(1)
        began, peak = time.monotonic(), 0.0
        command = [*PASSERBY, "edge", server.url("large"), "--name", "large", "--data", folder]
        with running(*command, stderr=subprocess.PIPE, text=True) as worker:
            next(line for line in worker.stderr if ": up" in line)
            first_frame = time.monotonic() - began
            while not sent.done():
                peak = max(peak, megabytes(worker.pid))
                time.sleep(0.1)
    return {"first_frame_seconds": round(first_frame, 2), "peak_rss_anon_megabytes": round(peak)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--peer", help="reads the scene's files, and prints cpu_seconds as JSON")
    options = parser.parse_args()
    live, replayed, lags = Counter(), Counter(), defaultdict(list)
    with tempfile.TemporaryDirectory() as name, RtspServer(Path(name)) as server:
        delay = stamp_delay(server, Path(name))
        for scene in options.scenes:
            (folder := Path(name) / scene.name).mkdir()
            replay([scene], folder / "replay")
            replayed.update(count_scene(scene / "gt", folder / "replay" / "tracks"))
            counts, measured = stream_scene(scene, server, folder, delay, options.peer)
            live.update(counts)
            for kind, lag in measured:
                lags["all events"].append(lag)
                lags[kind].append(lag)
                lags["all but those after idle"] += [lag] * (kind != AFTER_IDLE)
            if options.peer:
                live["peer on files"] += peer_cpu_seconds(options.peer, scene)
        large = try_1080p(min(options.scenes[0].glob("*.mp4")), server, Path(name))
    result = {
        "live": figures(live),
        "replay": figures(replayed),
        "dropped_frames": live["dropped"],
        "stamp_delay_ms": round(1000 * delay),
        "latency_ms": {
            kind: {"count": len(values)}
            | {f"p{p}": round(1000 * np.percentile(values, p)) for p in (50, 95, 100) if values}
            for kind, values in lags.items()
        },
        "cpu_ms_per_camera_second": {
            who: round(1000 * live[who] / live["camera_seconds"], 1)
            for who in ("workers", "hub", "peer on streams", "peer on files")
            if live[who]
        },
        "worker_at_1080p": large,
    }
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
