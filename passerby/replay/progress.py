"""The callbacks by which a replay reports its progress."""

from passerby.replay.timeline.clips import Timeline


class Progress:
    """Progress callbacks that do nothing. Override those that you need.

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
