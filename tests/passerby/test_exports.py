import inspect
import subprocess
import sys
from typing import get_args, get_type_hints

import pytest

import passerby
from passerby import reid

PUBLIC = {name: getattr(home, name) for home in (passerby, reid) for name in home.__all__}
# The events' docstrings are their JSON Schema's, and docs/subscribing.md has their example.
EVENTS = {"Event", *(kind.__name__ for kind in get_args(passerby.Event))}


def functions_of(thing):
    members = vars(thing).items() if inspect.isclass(thing) else [("", thing)]
    found = (getattr(each, "fget", each) for name, each in members if not name.startswith("_"))
    return [each for each in found if inspect.isfunction(each)]


def types_in(hint):
    return [hint, *(inner for argument in get_args(hint) for inner in types_in(argument))]


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - EVENTS))
def test_a_public_name_has_an_example(name):
    assert "Example:" in PUBLIC[name].__doc__


def test_the_types_that_public_functions_return_are_public():
    entries = [each for each in PUBLIC.values() if inspect.isfunction(each)]
    for owner in passerby.Tracker, passerby.Result, passerby.Replay, passerby.Reidentifier:
        entries += functions_of(owner)
    hints = [get_type_hints(each)["return"] for each in entries]
    hints += get_type_hints(passerby.Replay).values()
    returned = {kind for hint in hints for kind in types_in(hint) if inspect.isclass(kind)}
    ours = {kind for kind in returned if kind.__module__.startswith("passerby")}
    assert passerby.People in ours
    assert ours <= set(PUBLIC.values())


def test_names_load_on_first_use_and_replay_stays_a_function():
    script = """
import sys, passerby, passerby.cli
assert "Tracker" in dir(passerby) and "numpy" not in sys.modules
import passerby.replay.api
from passerby import *
assert replay is passerby.replay is sys.modules["passerby.replay.api"].replay
assert not hasattr(passerby, "nothing")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
