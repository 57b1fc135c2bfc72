"""Cameras and recorders, written from the ONVIF Core and Media specifications, WS-Discovery
(April 2005), RFC 2326 and RFC 6184. They bind fixed ports, so they need a network namespace."""

import hashlib
import re
import socket
import struct
import threading
import time
import uuid
from base64 import b64decode, b64encode
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler
from socketserver import BaseRequestHandler, StreamRequestHandler, ThreadingTCPServer, UDPServer
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import av
import numpy as np

GROUP = "239.255.255.250"
NAMESPACES = {
    "s": "http://www.w3.org/2003/05/soap-envelope",
    "a": "http://schemas.xmlsoap.org/ws/2004/08/addressing",
    "d": "http://schemas.xmlsoap.org/ws/2005/04/discovery",
    "dn": "http://www.onvif.org/ver10/network/wsdl",
    "tds": "http://www.onvif.org/ver10/device/wsdl",
    "trt": "http://www.onvif.org/ver10/media/wsdl",
    "tt": "http://www.onvif.org/ver10/schema",
    "ter": "http://www.onvif.org/ver10/error",
}
REFUSAL = """<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:NotAuthorized
</s:Value></s:Subcode></s:Code><s:Reason><s:Text xml:lang="en">No</s:Text></s:Reason></s:Fault>"""
ThreadingTCPServer.allow_reuse_address = ThreadingTCPServer.daemon_threads = True
UDPServer.allow_reuse_address = True


def envelope(body, header=""):
    spaces = " ".join(f'xmlns:{name}="{uri}"' for name, uri in NAMESPACES.items())
    parts = f"<s:Header>{header}</s:Header><s:Body>{body}</s:Body>"
    return f"<s:Envelope {spaces}>{parts}</s:Envelope>".encode()


def tags(**texts):
    return "".join(f"<tt:{name}>{text}</tt:{name}>" for name, text in texts.items())


@cache
def key_frame(size):
    """The NAL units of one grey H.264 picture."""
    encoder = av.CodecContext.create("libx264", "w")
    (encoder.width, encoder.height), encoder.pix_fmt = size, "yuv420p"
    picture = av.VideoFrame.from_ndarray(np.full((size[1], size[0], 3), 99, np.uint8), "bgr24")
    [packet] = [*encoder.encode(picture), *encoder.encode()]
    return re.split(b"\0?\0\0\1", bytes(packet))[1:]


class Network(ExitStack):
    """Runs devices, and answers WS-Discovery probes for those that have ONVIF."""

    def __init__(self):
        super().__init__()
        self.devices = devices = []

        class Probed(BaseRequestHandler):
            def handle(self):
                request = ElementTree.fromstring(self.request[0])
                if "NetworkVideoTransmitter" in request.findtext(".//{*}Probe/{*}Types", ""):
                    for device in filter(lambda device: device.onvif_port, devices):
                        reply = device.probe_match(request.findtext(".//{*}MessageID"))
                        self.request[1].sendto(reply, self.client_address)

        member = socket.inet_aton(GROUP) + socket.inet_aton("192.0.2.1")
        server = self.serve(UDPServer((GROUP, 3702), Probed))
        server.socket.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, member)

    def serve(self, server):
        threading.Thread(target=self.enter_context(server).serve_forever, args=(0.02,)).start()
        self.callback(server.shutdown)
        return server

    def add(self, host, streams, onvif_port=80, rtsp_port=554, **settings):
        device = Device(host, streams, onvif_port, **settings)
        for port, handler in (onvif_port, Onvif), (rtsp_port, Rtsp):
            if port:
                self.serve(ThreadingTCPServer((host, port), handler)).device = device
        self.devices.append(device)
        return device


class Device:
    """`streams` maps a path to its channel and size."""

    def __init__(self, host, streams, onvif_port, password="p@ss#$1", realm="x", stray=404):
        self.host, self.streams, self.onvif_port = host, streams, onvif_port
        self.password, self.realm, self.stray = password, realm, stray
        self.failed_logins = 0

    def now(self):
        return datetime.now(UTC) - timedelta(hours=3)  # nobody has set its clock

    def probe_match(self, message):
        header = f"""<a:MessageID>{uuid.uuid4().urn}</a:MessageID>
            <a:RelatesTo>{message}</a:RelatesTo>
            <a:To>{NAMESPACES["a"]}/role/anonymous</a:To>
            <a:Action>{NAMESPACES["d"]}/ProbeMatches</a:Action>
            <d:AppSequence InstanceId="1" MessageNumber="1"/>"""
        body = f"""<d:ProbeMatches><d:ProbeMatch>
            <a:EndpointReference><a:Address>urn:{self.host}</a:Address></a:EndpointReference>
            <d:Types>dn:NetworkVideoTransmitter</d:Types><d:Scopes>onvif://www.onvif.org/a</d:Scopes>
            <d:XAddrs>http://{self.host}:{self.onvif_port}/onvif/device_service</d:XAddrs>
            <d:MetadataVersion>1</d:MetadataVersion></d:ProbeMatch></d:ProbeMatches>"""
        return envelope(body, header)

    def admits(self, request):
        nonce, created, digest = (
            request.findtext(f".//{{*}}UsernameToken/{{*}}{name}", "")
            for name in ("Nonce", "Created", "Password")
        )
        signed = hashlib.sha1(b64decode(nonce) + (created + self.password).encode()).digest()
        fresh = created and abs(datetime.fromisoformat(created) - self.now()).total_seconds() < 60
        return fresh and b64decode(digest) == signed

    def answer(self, request):
        """Addresses are given as from behind NAT, on a host that does not exist here."""
        action = request.find("{*}Body")[0].tag.rpartition("}")[2]
        if action == "GetSystemDateAndTime":
            now = self.now()
            moment = tags(
                Time=tags(Hour=now.hour, Minute=now.minute, Second=now.second),
                Date=tags(Year=now.year, Month=now.month, Day=now.day),
            )
            stated = tags(DateTimeType="Manual", DaylightSavings="false", UTCDateTime=moment)
            prefix, reply = "tds", f"<tds:SystemDateAndTime>{stated}</tds:SystemDateAndTime>"
        elif not self.admits(request):
            self.failed_logins += 1
            return 400, REFUSAL.replace("\n", "")
        elif action == "GetCapabilities":
            media = tags(XAddr=f"http://192.0.2.99:{self.onvif_port}/onvif/media")
            prefix, reply = "tds", f"<tds:Capabilities>{tags(Media=media)}</tds:Capabilities>"
        elif action == "GetProfiles":
            prefix, reply = "trt", "".join(map(self.profile, range(len(self.streams))))
        else:
            path = list(self.streams)[int(request.findtext(".//{*}ProfileToken"))]
            uri = tags(Uri=escape(f"rtsp://192.0.2.99:554/{path}"))
            prefix, reply = "trt", f"<trt:MediaUri>{uri}</trt:MediaUri>"
        return 200, f"<{prefix}:{action}Response>{reply}</{prefix}:{action}Response>"

    def profile(self, number):
        channel, (width, height) = list(self.streams.values())[number]
        named = tags(Name="a", UseCount=1)
        encoder = tags(
            Encoding="H264",
            Resolution=tags(Width=width, Height=height),
            Quality=5,
            RateControl=tags(FrameRateLimit=10, EncodingInterval=1, BitrateLimit=999),
        )
        configurations = tags(
            VideoSourceConfiguration=named + tags(SourceToken=channel),
            VideoEncoderConfiguration=named + encoder,
        )
        return f'<trt:Profiles token="{number}">{tags(Name="a")}{configurations}</trt:Profiles>'


class Onvif(BaseHTTPRequestHandler):
    def do_POST(self):
        request = ElementTree.fromstring(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.device.answer(request)
        self.send_response(status)
        self.send_header("Content-Type", "application/soap+xml; charset=utf-8")
        self.end_headers()
        self.wfile.write(envelope(body))

    def log_message(self, *_):
        pass


class Rtsp(StreamRequestHandler):
    def handle(self):
        device, size = self.server.device, None
        right = "Basic " + b64encode(f"admin:{device.password}".encode()).decode()
        with suppress(OSError):
            while request := self.rfile.readline().decode().split():
                lines = iter(lambda: self.rfile.readline().decode().strip(), "")
                headers = dict(line.split(": ", 1) for line in lines)
                (method, url, _), status, body = request, 200, ""
                reply = {"CSeq": headers["CSeq"], "Session": "1"}
                if method == "DESCRIBE":
                    _, size = device.streams.get(url.split("/", 3)[3], (None, None))
                    login = headers.get("Authorization")
                    status = 401 if login != right else 200 if size else device.stray
                    device.failed_logins += bool(login and status == 401)
                    reply["WWW-Authenticate"] = f'Basic realm="{device.realm}"'
                    body = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
                if method == "SETUP":
                    reply["Transport"] = "RTP/AVP/TCP;unicast;interleaved=0-1"
                reply["Content-Length"] = len(body)
                head = "".join(f"{name}: {value}\r\n" for name, value in reply.items())
                self.wfile.write(f"RTSP/1.0 {status} X\r\n{head}\r\n{body}".encode())
                if method == "PLAY":
                    self.play(key_frame(size))

    def play(self, units):
        for frame in range(600):
            for index, unit in enumerate(units):
                marker, number = index == len(units) - 1, frame * len(units) + index
                packet = struct.pack("!BBHII", 128, 96 + 128 * marker, number, frame * 9000, 1)
                self.wfile.write(struct.pack("!cBH", b"$", 0, len(packet + unit)) + packet + unit)
            time.sleep(0.1)
