import subprocess
import sys

SCRIPT = """
import gc
from numba.core.dispatcher import Dispatcher
from bench.crowd import Crowd
from passerby_hub.reid.model import Model
from passerby_hub.matching.matcher import Matcher
from passerby_hub.matching.state import MatcherState
from passerby_hub.server.warm_up import warm_up
from passerby_shared.protocol.messages import Message
from passerby_shared.config.rules import Rules

def compiled():
    kernels = (found for found in gc.get_objects() if issubclass(type(found), Dispatcher))
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

model = Model.load()
warm_up(model)
before, crowd, matcher, events = compiled(), Crowd(model), Matcher(MatcherState(model, Rules())), []
for track in range(1, 100):
    for count in range(1, 5):
        key = {"camera": "abc"[track % 3], "spool": "s", "number": 1, "time": 9 * track + count}
        bodies = crowd.step(track % 40, track, 9 * track, key["time"], count)
        events += matcher.step([Message(**key, body=body) for body in bodies]).events
assert any(event.type == "match" for event in events)
assert before and compiled() == before, compiled() - before
"""


def test_nothing_is_left_to_compile_once_a_hub_serves(pytestconfig):
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, cwd=pytestconfig.rootpath)
