import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.analytics.occupancy import Crossings, occupancy

HOURS = np.arange(0, 30, 0.25) * 3600


def crossings_of(rows):
    time, direction, person, last_seen = np.array(sorted(rows), float).reshape(-1, 4).T
    return Crossings(time, direction.astype(int), person, last_seen)


def day(missed_exits, missed_entries=0, visitors=900):
    """Visitors who stay for about 40 minutes, 40% of them not recognised as they leave."""
    random, rows = np.random.default_rng(0), []
    came = random.triangular(0, 5, 9, visitors) * 3600
    went = came + 2400 * random.lognormal(0, 0.4, visitors)
    for person, (entry, exit) in enumerate(zip(came, went, strict=True)):
        seen, known = random.random() >= missed_exits, random.random() < 0.6
        if person % 100 >= 100 * missed_entries:
            rows.append((entry, 1, person, exit if seen and known else entry))
        rows += [(exit, -1, person if known else visitors + person, exit)] * seen
    return rows, ((came[:, None] <= HOURS) & (went[:, None] > HOURS)).sum(axis=0)


def test_missed_links_alone_do_not_spoil_the_count():
    rows, truth = day(missed_exits=0)
    assert np.abs(occupancy(crossings_of(rows), HOURS) - truth).max() <= 0.03 * truth.max()


def test_missed_exits_do_not_pile_up():
    rows, truth = day(missed_exits=0.1)
    counts = occupancy(crossings_of(rows), HOURS)
    assert sum(row[1] for row in rows) > 0.5 * truth.max(), "a plain count ends far off"
    assert np.abs(counts - truth).max() <= 0.15 * truth.max() and counts[48] == 0


def test_those_who_came_in_unseen_are_allowed_for():
    rows, truth = day(missed_exits=0, missed_entries=0.1)
    errors = occupancy(crossings_of(rows), HOURS) - truth
    assert abs(errors.sum()) < 0.04 * truth.sum() and np.abs(errors).max() <= 0.1 * truth.max()


def test_yesterdays_crossings_from_midday_on_are_no_drift():
    rows, truth = day(missed_exits=0)
    today = [(time + 86400, way, who + 9999, seen + 86400) for time, way, who, seen in rows]
    rows = [row for row in rows + today if 5 * 3600 < row[0] <= 29 * 3600]
    count = occupancy(crossings_of(rows), np.array([29 * 3600]))
    assert abs(count - truth[20]) <= 0.05 * truth[20]


def test_someone_who_is_seen_all_day_stays_inside_among_short_visits():
    rows, truth = day(missed_exits=0)
    counts = occupancy(crossings_of([*rows, (0, 1, 9999, 14 * 3600)]), HOURS)
    assert (truth[54], counts[54]) == (0, 1)


def test_with_too_little_to_learn_from_an_entry_lasts_until_the_night():
    counts = occupancy(crossings_of([(0, 1, 1, 0), (60, 1, 1, 60)]), HOURS)
    assert counts[1:].tolist() == [1] * 64 + [0] * 55


@given(st.lists(st.tuples(st.floats(0, 1e5), st.sampled_from([1, -1]), st.integers(1, 30))))
def test_the_count_is_never_negative_nor_more_than_the_people_who_came_in(steps):
    counts = occupancy(crossings_of([(*step, step[0]) for step in steps]), HOURS)
    assert 0 <= counts.min() <= counts.max() <= len({p for _, way, p in steps if way > 0})
