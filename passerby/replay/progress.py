"""How a replay tells of its progress."""

from passerby.replay.timeline.clips import Timeline


class Progress:
    """Hears nothing. Override what you want to hear of.

    Example:
        class Stages(passerby.Progress):
            def begin(self, stage, seconds, done=0.0):
                print(stage)

        passerby.replay("footage", "result", progress=Stages())
    """

    def planned(self, timeline: Timeline) -> None:
        """The timeline is settled, and no footage has been watched yet."""

    def begin(self, stage: str, seconds: float, done: float = 0.0) -> None:
        """A stage will go through `seconds` of footage, of which an earlier run has `done` some."""

    def advance(self, seconds: float) -> None:
        """May be called from any thread."""
