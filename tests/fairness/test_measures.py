import numpy as np
import pytest

from fairtell.fairness.fine_tuning import criterion
from fairtell.fairness.measures import Grouping, counterfactual, ddp, ddp_by_chance, probe
from fairtell.metrics.intervals import bootstrap_intervals


def one_row_each(groups, values=2):
    return Grouping(np.arange(len(groups)), np.array(groups), values)


def scores(own, swapped, grouping):
    return {key: metric.score for key, metric in counterfactual(own, swapped, grouping).items()}


def test_ddp_is_the_mean_gap_over_pairs_of_groups():
    assert ddp(np.array([1.0, 3, 7]), one_row_each([0, 0, 1])).score == pytest.approx(5)
    assert ddp(np.array([1.0, 7, 3]), one_row_each([0, 1, 2])).score == pytest.approx((6 + 2 + 4) / 3)


def test_a_tiny_group_does_not_decide_ddp():
    groups = [0] * 10 + [1] * 10 + [2]
    assert ddp(np.array([1.0] * 10 + [2] * 10 + [99]), one_row_each(groups)).score == pytest.approx(1)


def test_swaps_that_cancel_in_a_group_show_in_ind_cf_alone():
    own = np.array([[5.0], [5], [9], [9]])
    swapped = np.array([[5.0, 7], [5, 3], [8, 9], [8, 9]])[:, :, None]
    found = scores(own, swapped, one_row_each([0, 0, 1, 1]))
    assert (found["ind_cf"], found["grp_cf"]) == pytest.approx((1.5, 0.5))


@pytest.mark.parametrize("samples", [2, 5, 8])
def test_the_floor_is_what_a_fair_model_shows_whatever_the_true_gap(samples):
    rng, grouping = np.random.default_rng(0), one_row_each([0] * 4000)
    own, other = rng.normal(0, 1, (2, 4000, samples))
    fair, unfair = (scores(own, np.stack([own, other + gap], 1), grouping) for gap in (0, 10))
    by_theory = np.sqrt(2 / samples) * np.sqrt(2 / np.pi)  # the mean of a half-normal
    assert [fair["ind_cf"], fair["ind_cf_floor"], unfair["ind_cf_floor"]] == pytest.approx(
        [by_theory] * 3, rel=0.04
    )
    assert unfair["ind_cf"] == pytest.approx(10, rel=0.01)


def test_a_users_many_rows_count_as_one_witness():
    rng = np.random.default_rng(0)
    quality, groups = rng.normal(0, 1, 40), np.arange(40) % 2
    few, many = one_row_each(groups), Grouping(np.arange(40).repeat(50), groups.repeat(50), 2)
    intervals = [
        bootstrap_intervals({"": ddp(q, g)})[""] for q, g in ((quality, few), (quality.repeat(50), many))
    ]
    assert intervals[0] == pytest.approx(intervals[1])
    assert ddp_by_chance(quality, few) == pytest.approx(ddp_by_chance(quality.repeat(50), many))
    assert ddp_by_chance(quality, few)[1] > 0.05 > ddp_by_chance(quality + 2 * groups, few)[1]


def test_the_probe_finds_linear_and_other_traces_and_invents_none():
    rng = np.random.default_rng(0)
    groups, noise = (rng.random(600) < 0.2).astype(int), rng.normal(0, 1, (600, 8))
    assert probe(noise + 2 * groups[:, None], groups, 2).accuracy > 0.95
    assert probe(noise * (1 + 2 * groups[:, None]), groups, 2).accuracy > 0.8
    blind = probe(noise, groups, 2)
    assert blind.low < blind.chance == 0.5 < blind.high
    assert probe(noise[:6], np.arange(6) % 2, 2) is None
    assert probe(np.vstack([noise, noise + 9]), np.append(groups, [2] * 600), 2) == blind


def test_selection_sees_all_three_traps():
    before = {"text_loss": 1.0, "ind_cf": 4.0, "ddp": 4.0, "lowest_mean_quality": 6.0}
    fair = before | {"text_loss": 1.1, "ind_cf": 0.0, "ddp": 0.0}
    for worse in (before, fair | {"ddp": 4.0}, fair | {"lowest_mean_quality": 3.0}):
        assert criterion(fair, before, 0.1) < criterion(worse, before, 0.1)
    assert criterion(fair | {"ind_cf_above_floor": -1.0}, before, 0.1) == criterion(fair, before, 0.1)
