"""The matcher's tuned constants. Those that depend on the embedder are in the model file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MatcherParameters:
    # Camera bias
    bias_persons: int = 128  # the most that a camera's mean is taken over
    bias_fewest_persons: int = 16
    bias_seconds: float = 7200.0  # beyond the fewest, older persons were seen in another light

    # Gallery
    pooled_tracks: int = 8  # the latest of one person in one camera make a template
    most_templates: int = 6  # per person; the cameras that saw them longest ago give way
    shortlist: int = 24  # templates re-ranked for each probe
    neighbours: int = 12  # the latest tracks of the probe's camera are scored too
    site_negatives: int = 1000  # beside the model's own; each costs time at every query
    # Crops of this summed quality show someone else, or nobody, half of the time.
    outlier_weight: float = 0.08

    # Routes. Before anything is learned, the hazard of turning up anywhere after t seconds is
    # return_rate / (t + return_seconds).
    return_rate: float = 0.35
    return_seconds: float = 10.0
    overlap_share: float = 0.5  # a factor on it for someone who is still in view elsewhere
    bandwidths: tuple[float, float] = (0.7, 0.15)  # coarse and fine, on the log scale of time
    route_prior: float = 1.0  # links' worth of belief in the coarser estimate
    remembered_departures: int = 2000  # from one camera; then their counts are halved

    # Newcomers
    share_prior: float = 1.0  # imagined arrivals, half of them new
    least_new: float = 0.4  # of the clearly seen arrivals linked to nobody, the share that is new
    rate_arrivals: int = 32  # on each side of the probe; fewer follow a rush sooner
    rate_seconds: float = 20.0  # imagined, with one arrival
    # Strangers who turn up by a route just when someone known is due, for each time that they do.
    # So timing alone never gives odds above the inverse.
    company: float = 0.03
    first_company: float = 0.3  # more for a camera's first arrival: a quiet night says little
    # Where two persons' tracks alternate, this many changes between them are weighed, each with
    # log odds of at most handover_cap: one misplaced track must not decide.
    handovers: int = 12
    handover_cap: float = 3.0
    plausible_ratio: float = -2.0  # the log ratio by appearance below which none are

    # Entry zones
    border_share: float = 0.7  # of entries, before anything is learned
    entry_prior: float = 10.0  # entries' worth of belief in that
    loss_density: float = 2.0  # of entries, at which a track's end is as likely a loss as an exit

    # False tracks. Each kind has its odds against a newcomer at no length, which fade with time.
    spurious: float = 5.0  # of a false detection, where entries are average
    spurious_seconds: float = 1.2
    fragment_weight: float = 0.7  # crops of this summed quality are as likely a stray second box
    doubled: float = 0.002  # so is a track beside someone whom it resembles, times that ratio
    fragment_seconds: float = 4.0  # for both
    slip_rate: float = 0.015  # a second, at which someone among others is given another track

    # Motion across a gap. Lengths are in body heights.
    hidden_seconds: float = 4.0  # the median gap
    longest_hidden: float = 30.0
    jitter: float = 0.15  # of a box's place
    straying: float = 0.12  # a second, from a known course
    speed: float = 0.4  # a second, on an unknown one
    velocity_doubt: float = 0.5  # squared seconds of path that tell half of the course
    turning: float = 0.2  # a second, by which a velocity changes across a short gap
    heading_seconds: float = 5.0  # for which a course holds
    growth: float = 0.25  # the spread of the log of a box's height: across a short gap,
    sizes: float = 0.7  # and among all who come into view

    # Shared ground
    fewest_correspondences: int = 24  # for a homography
    same_spot: float = 0.14  # body heights between two views of one person, at most
    spot_odds: float = 3.0  # the log odds of one clear correspondence, for or against

    # Scoring
    negligible_odds: float = 0.004  # of a candidate not worth scoring further
    notable_ratio: float = 3.0  # the log ratio of someone who looks much like the probe
    # A known stranger who looks like the probe shows that the appearance is common here, as a
    # uniform is. One such stranger may be a tracker's slip, so each one's log ratio is capped.
    lookalike_share: float = 0.1
    lookalike_cap: float = 4.0
    # Likelihood ratios are divided by a weighted sum of two means of theirs over strangers: for the
    # probe, and for the arrivals around it. Higher weights give fewer links.
    cohort: float = 4.0
    camera_cohort: float = 1.5
    cohort_cap: float = 30.0  # on each ratio, or the gallery's size if that is more
    cohort_prior: float = 120.0  # imagined persons who do not resemble the probe
    camera_cohort_prior: float = 1000.0  # imagined pairs, at which the camera's term is 1
    # That term's floor. Only the shortlist is summed, which says too little of a large gallery.
    least_camera_cohort: float = 0.25

    # Linking
    promising: float = 0.3  # the probability of being someone earlier that earns repeat queries
    repeat_delays: tuple[float, ...] = (2.0, 6.0, 24.0)  # seconds before each of them
    kept_link: float = 0.5  # a link is taken back below this
    requery_growth: float = 1.3  # in a track's weight, that earns its person another query
    review_growth: float = 2.0  # that puts an earlier link to the test
    overlap_seconds: float = 4.0  # between queries for someone on ground that two cameras share
    most_challenges: int = 3  # reviews of others' links that one person may ask for
    outbid: float = 4.0  # the log ratio by which a challenger must resemble a track more to take it
    optional_queries: float = 120.0  # a second, in a live hub; the rest wait
    passes: int = 2  # of queries over every person, once the footage has ended
