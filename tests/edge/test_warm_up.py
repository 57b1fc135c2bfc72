import subprocess
import sys

SCRIPT = """
import gc, sys
from itertools import islice
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from passerby_edge.core import EdgeCore
from passerby_edge.worker import open_networks
from passerby_edge.video.file import open_recording
from passerby_shared.config.settings import CameraSettings

def compiled():
    kernels = (found for found in gc.get_objects() if issubclass(type(found), Dispatcher))
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

core = EdgeCore(*open_networks(CameraSettings(name="hall", url="hall.mp4")))
before = compiled()
frames = islice(open_recording(Path(sys.argv[1])).frames(), 180)
assert any([body.kind == "sighting" for frame in frames for body in core.step(frame)])
assert before and compiled() == before, compiled() - before
"""


def test_nothing_is_left_to_compile_once_a_camera_is_open(demo_footage):
    subprocess.run([sys.executable, "-c", SCRIPT, demo_footage / "hall.mp4"], check=True)
