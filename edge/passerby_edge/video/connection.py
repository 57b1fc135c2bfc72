"""Opens a live camera, and says why when it cannot. No text from here holds the camera's URL."""

import ssl
from pathlib import Path

import av
import certifi
from av.video.stream import VideoStream
from pydantic import SecretStr

from passerby_edge.video.decoding import UnusableVideo, open_video
from passerby_shared.config.settings import CameraSettings
from passerby_shared.config.sources import scheme_of
from passerby_shared.errors import PasserbyError

STALL_SECONDS = 4.0  # of silence, after which the connection is made anew
OPEN_SECONDS = 15.0
PROBE_SECONDS = 0.5  # spent learning what a stream holds, where it does not say
# Not all that FFmpeg knows: a web page or a playlist could lead it to other hosts.
FORMATS = "rtsp,sdp,rtp,flv,live_flv,mpjpeg,mjpeg,jpeg_pipe,mpegts,mov,matroska,asf,h264,hevc"


class CameraDown(PasserbyError):
    """The text is a clause about the camera, with what to do where that is known."""


class LoginRefused(CameraDown):
    """Trying again soon may lock the account."""


class NoSuchStream(CameraDown):
    """The camera answers, but has nothing at that path."""


def is_device(source: SecretStr) -> bool:
    text = source.get_secret_value()
    return text.startswith("/dev/") and not text.startswith("/dev/shm/")


def is_recording(source: SecretStr) -> bool:
    return not (scheme_of(source.get_secret_value()) or is_device(source))


def connect(camera: CameraSettings, source: SecretStr) -> VideoStream:
    """`source` is the camera's resolved URL."""
    url = source.get_secret_value()
    scheme = scheme_of(url)
    options = {"analyzeduration": f"{PROBE_SECONDS * 1e6:.0f}", "fpsprobesize": "0"}
    if scheme:
        options |= {"format_whitelist": FORMATS, "rw_timeout": f"{STALL_SECONDS * 1e6:.0f}"}
    if scheme.endswith("s"):
        options |= {"tls_verify": str(int(camera.verify)), "ca_file": _authority(camera)}
    if scheme.startswith("rtsp"):
        options |= {
            "rtsp_transport": camera.transport if scheme == "rtsp" else "tcp",
            "allowed_media_types": "video",
            "timeout": options.pop("rw_timeout"),
            "buffer_size": str(4 << 20),  # a key frame over UDP comes in one burst
            "probesize": "32",  # the session's description has said it all
        }
    try:
        return open_video(
            url,
            camera.hardware,
            format=None if scheme else "v4l2",
            container_options=options,
            timeout=(OPEN_SECONDS, STALL_SECONDS),
        )
    except (av.FFmpegError, UnusableVideo) as error:
        raise _diagnose(error, camera, source) from None


def _diagnose(error: Exception, camera: CameraSettings, source: SecretStr) -> CameraDown:
    """PyAV's own text would repeat the URL, with its password."""
    errors = av.error
    match error:
        case UnusableVideo():
            return CameraDown(str(error))
        case errors.HTTPUnauthorizedError() | errors.HTTPForbiddenError():
            return LoginRefused("it refused the login: check the username and password")
        case errors.HTTPNotFoundError() | errors.HTTPBadRequestError():
            return NoSuchStream("it has no stream at that path: check the url in its manual")
        case ConnectionRefusedError():
            cause = "it refused the connection: check the port, and that streaming is switched on"
        case errors.ExitError() | TimeoutError():
            cause = "it does not answer: check its power, its network and its address"
        case errors.EOFError() | ConnectionError():
            cause = "it closed the connection"
        case errors.InvalidDataError() | errors.ArgumentError():  # or silence, over RTSP
            cause = "it answers with no video: check the url's port and path, or restart it"
        case FileNotFoundError():
            cause = "there is no such device: plug it in, and see `v4l2-ctl --list-devices`"
        case PermissionError() if is_device(source):
            cause = "this user may not open the device: add the user to the group `video`"
        case _:
            cause = f"it cannot be read ({getattr(error, 'strerror', type(error).__name__)})"
            if scheme_of(source.get_secret_value()).endswith("s") and camera.verify:
                cause += (
                    ": if its certificate is its own, give that as authority, or verify = false"
                )
            elif not is_device(source):
                cause += ": check its host name"
    return CameraDown(cause)


def _authority(camera: CameraSettings) -> str:
    if camera.authority and not camera.authority.is_file():
        raise CameraDown(f"its authority, {camera.authority}, is not a file")
    return str(camera.authority or ssl.get_default_verify_paths().cafile or Path(certifi.where()))
