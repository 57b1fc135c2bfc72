"""Opens a live camera, and says why when it cannot. No text from here holds the camera's URL."""

import errno
import os
import re
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import av
import av.logging
from av.video.stream import VideoStream
from pydantic import SecretStr

from passerby_edge.video.decoding import UnusableVideo, open_video
from passerby_edge.video.handshakes import (
    asks_for_login,
    authority_file,
    certificate_fault,
    pinned_name,
    tls_context,
)
from passerby_shared.config.secret import reveal
from passerby_shared.config.settings import CameraSettings
from passerby_shared.config.sources import scheme_of
from passerby_shared.errors import PasserbyError

STALL_SECONDS = 4.0  # of silence in a running stream, after which the connection is made anew
OPEN_SECONDS = 30.0  # for the handshake, and again for the first packet
PROBE_SECONDS = 0.5  # spent learning what a stream holds, where it does not say
# Not all that FFmpeg knows: a web page or a playlist could lead it to other hosts.
FORMATS = "rtsp,sdp,rtp,flv,live_flv,mpjpeg,mpegts,mov,matroska,asf,h264,hevc"

REFUSED = "it refused the login: check the username and password"
HUNG_UP = "it hung up at the login: check the username and password"
NO_STREAM = "it has no stream at that path: check the url in its manual"
CROWDED = "it has too many viewers, or too little bandwidth: close some, or use a sub-stream"
NO_SESSION = "it has lost the session that it had just begun: if that lasts, restart it"
BUSY = "it is busy or still starting: if that lasts, close other viewers or restart it"
SILENT = "it does not answer: check its power, its network and its address"
CLOSED_PORT = "it refused the connection: check the port, and that streaming is switched on"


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


@contextmanager
def connect(camera: CameraSettings, source: SecretStr) -> Iterator[VideoStream]:
    """`source` is the camera's resolved URL."""
    url = source.get_secret_value()
    scheme = scheme_of(url)
    options = {"analyzeduration": f"{PROBE_SECONDS * 1e6:.0f}", "fpsprobesize": "0"}
    if camera.proxy and not scheme.startswith("http"):
        raise CameraDown("a proxy serves only http and https urls: leave it out")
    if camera.authority:
        try:
            tls_context(camera)
        except OSError:
            raise CameraDown(f"its authority, {camera.authority}, is not a PEM file") from None
    with ExitStack() as stack:
        target: Any = url
        form = None if scheme else "v4l2"
        if scheme.startswith("http"):
            target, form = _fetch(camera, url, stack)
        elif scheme:
            options |= _network_options(camera, url)
        try:
            with _keeping_last_log():
                video = open_video(
                    target,
                    camera.hardware,
                    format=form,
                    container_options=options | ({"format_whitelist": FORMATS} if scheme else {}),
                    timeout=(OPEN_SECONDS, STALL_SECONDS),
                )
        except UnusableVideo as error:
            raise CameraDown(str(error)) from None
        except PasserbyError:
            raise
        except Exception as error:  # its own text would repeat the URL, with its password
            raise _diagnose(error, camera, url) from None
        try:
            yield video
        finally:
            with suppress(av.FFmpegError):
                video.container.close()


@contextmanager
def _keeping_last_log() -> Iterator[None]:
    """Gives PyAV's errors their `log`, the only place where FFmpeg tells an RTSP status. Nothing
    is printed, as a line may hold the URL."""
    level = av.logging.get_level()
    with av.logging.Capture(local=False):
        av.logging.set_level(av.logging.ERROR)
        try:
            yield
        finally:
            av.logging.set_level(level)


def _network_options(camera: CameraSettings, url: str) -> dict[str, str]:
    """FFmpeg's, for RTSP and RTMP. Its timeouts hold for the handshake too, so they are long."""
    scheme, timeout = scheme_of(url), f"{OPEN_SECONDS * 1e6:.0f}"
    options = {"rw_timeout": timeout}
    if scheme.startswith("rtsp"):
        options = {
            "rtsp_transport": camera.transport if scheme == "rtsp" else "tcp",
            "allowed_media_types": "video",
            "timeout": timeout,
            "buffer_size": str(4 << 20),  # a key frame over UDP comes in one burst
            "probesize": "32",  # the session's description has said it all
        }
    if scheme.endswith("s"):
        os.environ.pop("http_proxy", None)  # FFmpeg would tunnel through it, whatever it is told
        options |= {"tls_verify": str(int(camera.verify)), "ca_file": authority_file(camera)}
        if name := pinned_name(camera, urlsplit(url)):
            options["verifyhost"] = name
    return options


def _fetch(camera: CameraSettings, url: str, stack: ExitStack) -> tuple[object, str | None]:
    import httpx  # here, so that workers of other cameras do not hold it in memory

    from passerby_edge.video.http_camera import HungUpAtLogin, fetch

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if scheme_of(url) == "https":
        tls = tls_context(camera)
        tls.check_hostname = camera.verify and not pinned_name(camera, urlsplit(url))
    proxy = reveal(camera.proxy) if camera.proxy else None
    try:
        return stack.enter_context(fetch(url, tls, proxy, OPEN_SECONDS))
    except HungUpAtLogin:
        raise LoginRefused(HUNG_UP) from None
    except httpx.HTTPStatusError as error:
        raise _refusal(error.response.status_code) from None
    except httpx.TimeoutException:
        raise CameraDown(SILENT) from None
    except (httpx.RemoteProtocolError, httpx.ReadError):
        raise _diagnose(ConnectionResetError(), camera, url) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        cause: BaseException = error
        while not isinstance(cause, OSError) and cause.__context__:
            cause = cause.__context__
        raise _diagnose(cause, camera, url) from None


def _refusal(status: int) -> CameraDown:
    """For a status of HTTP or RTSP."""
    if status in (401, 403):
        return LoginRefused(REFUSED)
    if status in (400, 404):
        return NoSuchStream(NO_STREAM)
    other = f"it turned the stream down (status {status}): check the url, or restart it"
    known = {429: CROWDED, 453: CROWDED, 454: NO_SESSION}
    return CameraDown(BUSY if status >= 500 else known.get(status, other))


def _diagnose(error: BaseException, camera: CameraSettings, url: str) -> CameraDown:
    errors, scheme, has_login = av.error, scheme_of(url), urlsplit(url).username
    match error:
        case errors.HTTPUnauthorizedError() | errors.HTTPForbiddenError():
            return LoginRefused(REFUSED)
        case errors.HTTPNotFoundError() | errors.HTTPBadRequestError():
            return NoSuchStream(NO_STREAM)
        case errors.HTTPOtherClientError(log=log):
            status = re.search(r"failed: (4\d\d)", str(log))
            return _refusal(int(status[1])) if status else CameraDown("it turned the stream down")
        case errors.HTTPServerError():
            cause = BUSY
        case OSError(errno=errno.EPROTONOSUPPORT):  # RTSP's 461
            other = "udp" if camera.transport == "tcp" else "tcp"
            cause = f'it does not stream over {camera.transport}: set transport = "{other}"'
        case ConnectionRefusedError():
            cause = CLOSED_PORT
        case errors.ExitError() | TimeoutError():
            cause = SILENT
        case errors.EOFError() | ConnectionError() if re.search(r"(?i)[?&](pass\w*|pwd)=", url):
            return LoginRefused(HUNG_UP)
        # Over RTSP, FFmpeg calls a hang-up invalid data.
        case errors.EOFError() | ConnectionError() | errors.InvalidDataError() if (
            has_login and asks_for_login(camera, url)
        ):
            return LoginRefused(HUNG_UP)
        case errors.EOFError() | ConnectionError():
            cause = "it closed the connection"
        case errors.InvalidDataError() | errors.ArgumentError():
            cause = "it answers with no video: check the url's port and path, or restart it"
        case FileNotFoundError() if not scheme:
            cause = "there is no such device: plug it in, and see `v4l2-ctl --list-devices`"
        case PermissionError() if not scheme:
            cause = "this user may not open the device: add the user to the group `video`"
        case _:
            cause = f"it cannot be read ({getattr(error, 'strerror', type(error).__name__)})"
            cause += ": check its host name" if scheme else ""
            if scheme.endswith("s") and camera.verify:
                cause = certificate_fault(camera, urlsplit(url)) or cause
    return CameraDown(cause)
