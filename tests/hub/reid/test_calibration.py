import numpy as np
import pytest

from passerby_hub.reid.calibration import Calibration, carry_over, fit_calibration


def test_the_true_likelihood_ratio_is_recovered():
    # Matches score N(-0.4, 0.3) and strangers N(0.3, 0.3), so ln LR is a known line.
    table = np.random.default_rng(0).normal(0.3, 0.3, (600, 600))
    table[np.diag_indices(600)] -= 0.7
    line = fit_calibration([table])
    assert line.slope == pytest.approx(0.7 / 0.09, rel=0.1)
    assert line.intercept == pytest.approx((0.3**2 - 0.4**2) / (2 * 0.09), abs=0.25)


def test_a_few_perfect_matches_do_not_make_it_certain():
    assert fit_calibration([1 - np.eye(3)]).slope < 8


def test_strangers_keep_their_likelihood_ratios_on_a_new_scale():
    old, line = np.random.default_rng(0).normal(0.8, 0.2, 999), Calibration(intercept=2, slope=6)
    carried = carry_over(line, old, 3 * old - 1)
    assert carried.intercept - carried.slope * (3 * old - 1) == pytest.approx(2 - 6 * old)
