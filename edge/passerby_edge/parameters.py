"""The edge's tuned constants: one set for every site.

Times are in seconds. Distances and speeds are in body heights, so that the same numbers serve near
and far. Costs and odds are natural logarithms.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Parameters:
    # Motion detection
    motion_pixels: int = 160 * 120  # more notices smaller people, at a cost in every sample
    least_motion_scale: float = 1 / 8  # or far people in a large picture are under a pixel wide
    least_step: float = 6  # grey levels, in the dark; lower notices fainter people and more noise
    step_per_level: float = 0.12  # added for each level of brightness above black
    most_step: float = 15
    least_change: int = 3  # changed pixels that are worth a sample
    cluster_gap: int = 7  # pixels of the motion frame between two groups of them

    # Camera shake
    shake_spread: float = 0.4  # the share of the picture's cells with change that suggests it
    shake_interval: float = 1.0  # between checks of a steady camera
    least_shake: float = 0.25  # pixels, at twice the motion frame's size
    shake_memory: float = 10.0  # without any, after which the camera counts as steady again

    # Orientation
    upright_score: float = 0.7  # which the detector rarely gives to someone who is not upright
    upright_places: int = 4  # with such a score, that settle an orientation
    probe_pixels: int = 150_000  # at most, for each of the other orientations
    first_probe_pause: float = 0.3  # between tries of those
    probe_growth: float = 2.0  # of the pause, after a probe that finds nobody
    longest_probe_pause: float = 10.0

    # Sampling
    interval: float = 0.24  # between samples; longer is cheaper, and loses people at crossings
    shaken_interval: float = 0.14  # for a shaking camera, whose boxes cannot be interpolated
    calm_interval: float = 0.45  # while nobody moves
    alert_interval: float = 0.2  # around an idle camera's first sign of someone,
    alert_span: float = 1.0  # for this long before and after it
    near: float = 0.8  # distance between people who could be mixed up
    crowd_speed: float = 0.3  # calls for the shortest interval, near someone else
    lone_speed: float = 1.0  # and alone
    region_margin: float = 0.08  # around motion, as a share of the picture's mean side
    body_margin: float = 0.15  # around each person in the region
    # The detector's cost is linear in its pixels.
    most_pixels: int = 640 * 448  # in one sample
    least_pixels: int = 224 * 168  # that the whole picture would have
    first_pixels: int = 320 * 240  # and until somebody has been seen
    cheap_pixels: int = 144 * 144  # small regions may always have this many
    pass_pixels: int = 25_000  # cost as much as one more pass does
    wanted_height: float = 56  # pixels at which the detector finds a person as well as it can
    height_memory: float = 3.0  # how long a small person keeps the resolution high
    easy_score: float = 0.65  # with a lower score, a person counts as smaller than they are
    least_ease: float = 0.5  # but at least as this share of their height
    survey_interval: float = 2.0  # between high-resolution samples of unexplained motion
    review_after: float = 10.0  # someone undetected for this long gets such a sample too

    # Scene change
    scene_interval: float = 10.0  # shorter notices a turn sooner, and takes a passing van for one
    same_scene: float = 0.35  # correlation of two pictures' edges; light changes them little
    least_contrast: float = 6.0  # grey levels; a darker or blanker picture says nothing
    steady_checks: int = 3  # that a new view must last: a van or a crowd rarely fills one so long
    scene_rate: float = 0.2  # at which the known view follows the picture

    # Detections, and the quality of their crops
    side_padding: int = 12  # grey pixels beyond the picture's sides, which help with the cut off
    least_score: float = 0.2  # enough to continue a tracklet
    starting_score: float = 0.4  # lower finds people sooner, and furniture too
    confirming_score: float = 0.9  # summed over a tracklet's detections
    detection_span: float = 0.6  # with a longer wait for the next frame, one counts for more
    occluder_score: float = 0.35  # a weaker box does not count as hiding a stronger one
    sure_score: float = 0.6  # below it, quality falls and association costs more
    behind_weight: float = 0.25  # of an overlap with someone who stands behind
    full_height: float = 64  # pixels; below it, quality falls
    side_cut_quality: float = 0.3  # of a box that the picture's left or right edge cuts
    end_cut_quality: float = 0.6  # and its top or bottom edge
    lit_level: int = 60  # a well lit crop has `lit_share` of its green above this level
    lit_share: float = 0.1
    dark_quality: float = 0.25  # of a crop with none

    # Kalman filter
    jitter: float = 0.05  # of the head's measured position
    acceleration: float = 0.45  # higher follows turns, and mixes up neighbours
    first_speed: float = 0.7  # its standard deviation, before any is measured
    coasting: float = 1.0  # an unseen person is expected to walk on for this long at most
    least_colour_rate: float = 0.1  # at which colours follow a box that another covers
    clear_colour_rate: float = 0.4  # added for a box that none covers

    # Association
    gate: float = 7.0  # the cost at which a box is rather someone else
    vertical_weight: float = 2.0  # people stray less up and down the picture than across it
    spread_weight: float = 0.7  # favours a tracklet that is sure of its place over one long unseen
    width_noise: float = 0.3  # of its logarithm
    width_weight: float = 1.5
    height_noise: float = 0.12
    height_weight: float = 1.2  # desks and neighbours cut boxes short, so height counts for less
    colour_noise: float = 0.028  # mean difference that costs 1
    weak_cost: float = 4.0  # per unit of score below `sure_score`
    # Favours a tracklet that was just detected over one that was missed. Or else two take turns at
    # one person, whose box is narrow and wide with each stride.
    recency_bonus: float = 2.0
    absence_switch: float = 0.45  # switch probability per second unseen
    overlap_switch: float = 0.1  # and per sample of a box that another covers
    inside_share: float = 0.7  # of a box, for it to count as inside a region or another box
    lost_after: float = 1.3  # then only appearance can pick someone up again
    unconfirmed_lost_after: float = 0.433  # the same for a tracklet that is not confirmed
    unchanged_share: float = 0.2  # of a missed person's box that may change while they stay
    longest_undetected: float = 30.0  # and how long they may stay so

    # Telling people from static figures
    settling: float = 10.0  # a figure that has not moved by then no longer keeps the core busy
    proving_distance: float = 0.3  # that a figure must walk
    background_interval: float = 1.0  # between updates of the background
    background_rate: float = 0.3  # higher follows the light sooner, and absorbs missed people
    background_correlation: float = 0.78  # above it, a figure is part of the background
    half_correlation: float = 0.9  # the same for one half of it, if the other is hidden
    static_detections: int = 3  # after so many such, no later difference counts
    moving_share: float = 0.05  # of a box's pixels, that change when it moves
    surround_width: float = 0.3  # of the band around it
    arrival_factor: float = 1.6  # the box must change this many times as much as box and band
    pose_step: float = 0.5  # in local standard deviations, by which a pixel changes with a pose
    pose_share: float = 0.004  # of a figure's pixels that must change so
    surround_factor: float = 4  # and this many times the share of those around it
    light_change: float = 0.1  # of a figure's brightness, after which its pose is taken afresh
    pose_votes: int = 3  # samples that must show it
    pose_backoff: float = 0.05  # the pause between two, as a share of the figure's age
    longest_pose_pause: float = 5.0
    pose_memory: float = 30.0  # a longer one takes a creeping shadow for a change of pose

    # Choice of crops
    clear_quality: float = 0.45  # of a crop that can settle who someone is
    check_switch: float = 0.4  # summed switch probability that calls for a crop
    calm_switch: float = 0.1  # in one sample, below which a crossing is over
    first_patience: float = 0.7  # to wait for a newcomer's clear crop
    check_patience: float = 2.0  # and for one after a crossing
    undecided_pause: float = 0.9  # between crops while the stitcher is unsure
    first_pause: float = 0.35  # between routine crops
    pause_growth: float = 1.6  # for each clear crop
    longest_pause: float = 9.0
    known_weight: float = 2  # summed quality from which a track needs no last crop

    # Appearance within a camera. A logistic fit to labelled crops gives an even cosine of 0.3; it
    # is set higher because the hub can join tracks, and cannot cut one.
    even_cosine: float = 0.4  # at which a clear crop speaks neither for a track nor against it
    cosine_slope: float = 12.0  # log odds per unit of cosine
    good_quality: float = 0.7  # from which a crop counts as clear
    poor_allowance: float = 0.27  # a poor crop is less like its own person, by up to this
    uncentred_allowance: float = 0.14  # strangers are more alike while the mean is unknown
    most_against: float = 4.5  # log odds: light and pose can change anyone this much
    mean_crops: int = 200  # in the camera's mean
    crop_fading: float = 0.85  # of the earlier crops in a track's mean, at each new one
    crop_independence: float = 0.25  # n crops in a row count as n to this power

    # Gaps
    rejoin_odds: float = 2.7  # of one person against two, when the motion fits perfectly
    velocity_span: float = 1.0  # of path on each side, to which a velocity is fitted
    speed_change: float = 0.17  # by which the velocity in the gap differs from that
    vertical_freedom: float = 0.5  # people stray less up and down the picture than across it
    turn_weight: float = 2.0  # of a difference between the two velocities
    jump: float = 0.08  # by which a person may seem to move at once
    size_jump: float = 0.12  # the same for the logarithm of their size
    size_speed: float = 0.05  # and its growth each second
    fading: float = 0.2  # log odds against a return, for each second away

    # Stitching
    sure: float = 0.9  # less sure than this, the stitcher waits for more crops
    decision_patience: float = 2.0  # for this long at most
    likely: float = 0.7  # and if it is then less sure than this, a new track starts
    hopeless: float = -6.0  # prior log odds that no similarity makes up for
    cuts_tried: int = 3  # the likeliest places of a switch
    unnoticed_switch: float = 0.005  # the probability of one that association did not suspect
    lone_odds: float = 2.0  # against a newcomer, while only one track is open
    stay_odds: float = 3.0  # of a tracklet keeping its track, beyond its switch probability
    switch_lead: float = 0.7  # by which a switch may precede another tracklet's takeover
    longest_overlap: float = 1.5  # of two pieces of one track
    overlap_cost: float = 1.0  # for each second of it
    longest_absence: float = 3.0  # a track waits this long for its person to come out of hiding
    longest_hidden: float = 6.0  # and this long while there are others to hide behind
    longest_unchecked: float = 6.0  # positions are held back for a check at most this long

    # Reports
    unseen_margin: float = 0.18  # people come and go between samples; paths are extrapolated
    smoothing: float = 0.5  # how far a box moves towards its neighbours'
    smoothing_span: float = 1.2  # the longest time between those
    early_sightings: int = 6  # until the hub has this many, every crop is sent
    early_quality: float = 0.15  # that has this share of the best quality sent
    sighting_pause: float = 0.25  # after those, the pause as a share of the track's age
    longest_sighting_pause: float = 120.0
    later_quality: float = 0.5  # and the share of the best quality that is then needed
    better_quality: float = 1.3  # a crop this many times as good as the best is sent at once


PARAMETERS = Parameters()
