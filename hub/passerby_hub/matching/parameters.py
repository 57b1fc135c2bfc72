"""The matcher's tuned constants. Those that depend on the embedder are in the model file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MatcherParameters:
    # Camera bias
    bias_shrinkage: float = 3.0  # imagined unbiased persons; fewer mistakes appearance for light
    bias_persons: int = 128  # the most that a camera's mean is taken over
    bias_fewest_persons: int = 16
    bias_seconds: float = 7200.0  # beyond the fewest, older persons were seen in another light

    # Gallery
    pooled_tracks: int = 8  # the latest of one person in one camera make a template
    most_templates: int = 6  # per person; the cameras that saw them longest ago give way
    probe_templates: int = 3  # the latest cameras that saw the probe
    shortlist: int = 24  # templates re-ranked for each of the probe's
    site_negatives: int = 1000  # beside the model's own; each costs time at every query

    # Scoring
    negligible_odds: float = 0.004  # of a candidate not worth scoring further
    notable_ratio: float = 3.0  # the log ratio of someone who looks much like the probe
    # A known stranger who looks like the probe shows that the appearance is common here, as a
    # uniform is. One such stranger may be a tracker's slip, so each one's log ratio is capped.
    lookalike_share: float = 0.1
    lookalike_cap: float = 4.0
    bridge: float = 0.7  # how far a probe that resembles two candidates says that they are one

    # Linking
    promising: float = 0.1  # the probability of being someone earlier that earns repeat queries
    repeat_delays: tuple[float, ...] = (2.0, 6.0, 24.0)  # seconds before each of them
    kept_link: float = 0.7  # a link is taken back below this
    requery_growth: float = 1.3  # in a track's weight, that earns its person another query
    review_growth: float = 2.0  # that puts an earlier link to the test
    overlap_seconds: float = 4.0  # between queries for someone on ground that two cameras share
    most_challenges: int = 3  # reviews of others' links that one person may ask for
    outbid: float = 4.0  # the log ratio by which a challenger must resemble a track more to take it
    optional_queries: float = 60.0  # a second, in a live hub; the rest wait
