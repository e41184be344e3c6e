import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragenta.tasks.steps.threshold import apply_threshold

scores = st.lists(st.floats(-50, 50), min_size=1, max_size=30)
widths = st.floats(0, 3)


def test_worked_example():
    # The mean is 5 and the population's standard deviation is 2.
    values = [2, 4, 4, 4, 5, 5, 7, 9]
    assert apply_threshold(values, 0) == (5, [7, 6, 4, 5])
    assert apply_threshold(values, 0.5) == (4, [7, 6, 4, 5, 1, 2, 3])


@given(scores, widths)
def test_keeps_exactly_those_that_reach_the_line_best_first(values, n):
    line, kept = apply_threshold(values, n)
    ranked = sorted(range(len(values)), key=lambda position: -values[position])
    assert kept == [position for position in ranked if values[position] >= line]
    assert kept[0] == ranked[0]


@given(st.floats(-50, 50), st.integers(1, 30), widths)
def test_equal_scores_all_stay(value, count, n):
    assert apply_threshold([value] * count, n)[1] == list(range(count))


@given(st.floats(-50, 50), st.floats(-50, 50))
def test_the_lower_of_two_lies_on_the_line_at_one_deviation(first, second):
    assert len(apply_threshold([first, second], 1)[1]) == 2


@given(scores, widths, widths)
def test_a_wider_band_keeps_no_less(values, n, more):
    assert set(apply_threshold(values, n)[1]) <= set(apply_threshold(values, n + more)[1])


def test_a_mean_that_floats_would_round_up():
    assert apply_threshold([0.1, 0.1, 0.1], 0) == (pytest.approx(0.1), [0, 1, 2])
