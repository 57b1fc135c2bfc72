import pytest

from passerby_hub.forgetting import erase
from passerby_shared.protocol.link import Forget


@pytest.mark.parametrize("forget", [Forget(persons=(1,)), Forget(between=(0, 5), camera="door")])
def test_events_that_outlived_their_track_are_forgotten_too(stage, forget):
    expired, _ = stage.visit("door", 0, 1), stage.visit("hall", 10, 1)
    stage.visit("yard", 0.2, 2)
    stage.play().hub.expire_tracks([stage.track(expired)])
    erase(stage.hub, forget, 100)
    log = "".join(text for (text,) in stage.rows("SELECT json FROM events"))
    assert "door" not in log and "yard" in log
