import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.reid.folds import hold_out
from passerby_hub.reid.labels import Labels
from passerby_hub.reid.model import Ensemble
from passerby_hub.reid.projection import Projection
from passerby_hub.reid.vectors import Vectors

RANDOM = np.random.default_rng(0)


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 3)), min_size=1, max_size=30))
def test_a_trial_pairs_each_person_once_and_across_cameras_where_they_are_known(rows):
    persons, cameras = np.array(rows).T
    labels = Labels(persons, cameras, 0 * persons)
    trial = labels.draw_trial(RANDOM)
    matches = trial.gallery[: len(trial.probes)]
    assert persons[trial.probes].tolist() == persons[matches].tolist() == labels.paired().tolist()
    assert len(set(persons[trial.gallery])) == len(trial.gallery)
    assert (trial.probes != matches).all()
    assert np.ptp(cameras) == 0 or (cameras[trial.probes] != cameras[matches]).all()


def test_a_sample_is_shared_evenly_among_sites_and_persons():
    persons = np.r_[np.arange(100) // 10, 10 + np.arange(10)]
    labels = Labels(persons, 0 * persons, (persons >= 10) * 1)
    assert sorted(persons[labels.sample(20, RANDOM)]) == list(range(20))


@given(st.sampled_from([1, 2, 4]))
def test_no_person_or_site_is_tried_by_a_metric_that_was_fitted_on_it(sites):
    persons = np.arange(48) // 2
    labels, fitted_on = (
        Labels(persons, np.arange(48) % 2 + 2 * (persons % sites), persons % sites),
        [],
    )

    def fit(blocks, seen):
        fitted_on.append(seen)
        return Ensemble({"who": Projection(np.eye(24), 1, np.zeros(24, np.float32))}, {"who": 1})

    tried = set()
    for fold in hold_out({"who": Vectors(np.eye(24)[persons])}, labels, fit, RANDOM):
        held = {person for probes, _ in fold.pairs() for person in probes.argmax(axis=1)}
        assert not held & set(fitted_on[-1].persons)
        assert sites == 1 or not {person % sites for person in held} & set(fitted_on[-1].sites)
        tried |= held
    assert tried == set(range(24))
