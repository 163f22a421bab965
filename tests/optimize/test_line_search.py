import numpy as np
import pytest

from skxmlc.optimize._ascent import line_search


def bump(step, centre, width):
    return np.exp(-(((step - centre) / width) ** 2))


@pytest.mark.parametrize("peak", [2e-5, 5e-4, 0.02, 0.37, 0.5, 0.98, 0.9998])
def test_peak_is_found_wherever_it_lies(peak):
    step, value = line_search(lambda s: -((s - peak) ** 2))
    assert step == pytest.approx(peak, abs=1e-6)
    assert value == -((step - peak) ** 2)


@pytest.mark.parametrize(
    ("function", "best"),
    [
        (lambda s: s, 1),
        (lambda s: -s, 0),
        (lambda s: 0.0, 0),
        (lambda s: (s - 0.45) ** 2, 1),
        (lambda s: (s - 0.55) ** 2, 0),
        (lambda s: bump(s, 0.4, 0.1) + 1.1 * s**50, 1),
    ],
    ids=["rising", "falling", "flat", "dip_left", "dip_right", "peak_below_end"],
)
def test_best_end_is_returned_exactly(function, best):
    assert line_search(function) == (best, function(best))


def test_highest_peak_wins_even_if_it_looks_lower_on_the_grid():
    step, value = line_search(lambda s: bump(s, 0.3, 0.1) + 1.2 * bump(s, 0.85, 0.05))
    assert (step, value) == pytest.approx((0.85, 1.2), abs=1e-3)


def test_step_stops_short_of_a_cliff():
    step, _ = line_search(lambda s: s if s < 1 else 0.0)
    assert 0.999 <= step < 1


def test_sums_of_ratios_are_maximised_as_by_a_fine_grid():
    rng, grid, n_concave = np.random.default_rng(0), np.linspace(0, 1, 5001), 0
    for _ in range(200):
        denominators = 10 ** rng.uniform(-3, 0, (2, 6))
        numerators = denominators * rng.random((2, 6))

        def macro(s, top=numerators, bottom=denominators):
            shares = np.stack([1 - s, s], axis=-1)
            return (shares @ top / (shares @ bottom)).mean(axis=-1)

        n_concave += (np.diff(macro(grid), 2) <= 0).all()
        assert line_search(macro)[1] >= macro(grid).max() - 1e-6
    assert n_concave < 100
