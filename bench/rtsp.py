"""A real RTSP server on loopback, mediamtx, with ffmpeg as its cameras."""

import hashlib
import json
import socket
import subprocess
from base64 import b64encode
from pathlib import Path

import av
import numpy as np

from bench.processes import free_port, until


def encode_ramp(path, codec, options, size=(320, 240), frames=50, format=None):
    """A ramp that grows brighter with every frame, at 25 a second."""
    with av.open(str(path), "w", format) as container:
        video = container.add_stream(codec, 25, options)
        video.codec_context.width, video.codec_context.height = size
        video.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        ramp = np.linspace(0, 150, size[0])[None, :, None] * np.ones((size[1], 1, 3))
        for n in range(frames):
            picture = av.VideoFrame.from_ndarray((ramp + n % 100).astype(np.uint8), "bgr24")
            container.mux(video.encode(picture))
        container.mux(video.encode())
    return path


class RtspServer:
    """Anyone may publish. With a `login`, reading needs it, by `method` "basic" or "digest"."""

    def __init__(self, folder: Path, login=None, method="basic", certificate=None) -> None:
        self.port, self.tls_port, rtp = free_port(), free_port(), free_port()
        self._publishers: dict[str, tuple[list[str], subprocess.Popen]] = {}
        self.log, self._settings = folder / "mediamtx.log", folder / "mediamtx.yml"
        reader = {"user": "any"}
        if login:
            name, password = login
            if method == "basic":  # in the clear, mediamtx takes only some punctuation
                password = (
                    f"sha256:{b64encode(hashlib.sha256(password.encode()).digest()).decode()}"
                )
            reader = {"user": name, "pass": password}
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtpAddress": f"127.0.0.1:{rtp}",
            "rtcpAddress": f"127.0.0.1:{rtp + 1}",
            "rtspTransports": ["tcp"] if certificate else ["tcp", "udp"],
            "rtspAuthMethods": [method],
            "writeQueueSize": 4096,
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            settings |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{self.tls_port}",
                "rtspServerCert": str(certificate[0]),
                "rtspServerKey": str(certificate[1]),
            }
        self._settings.write_text(json.dumps(settings))  # JSON is YAML
        self._start()

    def url(self, path: str) -> str:
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def publish(self, path: str, clip: Path, *options: str, loop=True, wait=True) -> str:
        """Streams a file at its own pace, by default as it is encoded."""
        self.unpublish(path)
        command = [
            "ffmpeg",
            "-nostdin",
            "-v",
            "quiet",
            "-re",
            "-stream_loop",
            "-1" if loop else "0",
        ]
        command += ["-i", str(clip), "-an", *(options or ("-c", "copy"))]
        command += ["-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        ready = f"is publishing to path '{path}'"
        before = self.log.read_text().count(ready)
        self._publishers[path] = command, subprocess.Popen(command)
        if wait:
            until(lambda: self.log.read_text().count(ready) > before, 20)
        return self.url(path)

    def unpublish(self, path: str) -> None:
        if path in self._publishers:
            _, publisher = self._publishers.pop(path)
            publisher.kill()
            publisher.wait()

    def kill(self) -> None:
        for process in (self.process, *(publisher for _, publisher in self._publishers.values())):
            process.kill()
            process.wait()

    def revive(self) -> None:
        """Starts the server again, and its cameras from the beginning."""
        self._start()
        for path, (command, _) in self._publishers.items():
            self._publishers[path] = command, subprocess.Popen(command)

    def __enter__(self):
        return self

    def __exit__(self, *_) -> None:
        self.kill()

    def _start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(["mediamtx", self._settings], stdout=log, stderr=log)
        until(self._listens, 20)

    def _listens(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))
