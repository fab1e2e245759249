import numpy as np
import pytest
from scipy import stats

from fairtell import FairtellError
from fairtell.metrics import intervals, quick_scores, rating_scores, text_scores
from fairtell.metrics.intervals import RowMetric, bootstrap_intervals, paired_test, rating_rows, text_rows

WORDS = np.random.default_rng(0).integers(30, size=(80, 10))


def sentences(wrong, seed=0):
    rng = np.random.default_rng(seed)
    words = np.where(rng.random(WORDS.shape) < wrong, 99, WORDS)
    return np.array([" ".join(map(str, row[: rng.integers(6, 11)])) for row in words])


REFERENCES = sentences(0)


def test_rows_pool_to_the_published_scores():
    columns = REFERENCES, sentences(0.3, 1), WORDS[:, 0].astype(str)
    ratings = [1, 2, 5], [2, 4, 7], 1, 5
    expected = text_scores(*columns) | rating_scores(*ratings)
    scores = {key: metric.score for key, metric in (text_rows(*columns) | rating_rows(*ratings)).items()}
    assert len(scores) == 11
    assert scores == pytest.approx({key: expected[key] for key in scores})


def test_a_subset_scores_as_those_rows_alone():
    generated, rows = sentences(0.3, 1), np.arange(80) % 3 == 0
    expected = quick_scores(REFERENCES[rows], generated[rows])["bleu_4"]
    assert text_rows(REFERENCES, generated)["bleu_4"].take(rows).score == pytest.approx(expected)


def test_interval_of_a_mean_agrees_with_scipy(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 4000)
    values = np.random.default_rng(1).exponential(size=700)
    expected = stats.bootstrap([values], np.mean, n_resamples=4000, method="percentile", random_state=2)
    interval = bootstrap_intervals({"x": RowMetric.mean_of(values)})["x"]
    assert interval[1:] == pytest.approx(tuple(expected.confidence_interval), abs=0.006)


def test_interval_of_bleu_equals_scoring_each_resample_afresh(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 40)
    generated = sentences(0.3, 1)
    draws = np.random.default_rng(0).integers(80, size=(40, 80))
    scores = [quick_scores(REFERENCES[rows], generated[rows])["bleu_4"] for rows in draws]
    interval = bootstrap_intervals(text_rows(REFERENCES, generated))["bleu_4"]
    assert interval[1:] == pytest.approx(np.percentile(scores, [2.5, 97.5]))


def test_paired_tests_agree_with_scipy(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 4000)
    rng = np.random.default_rng(3)
    first = rng.normal(size=400)
    second = first + rng.normal(0.002, 0.1, size=400)
    expected = stats.ttest_rel(first, second)
    metrics = RowMetric.mean_of(first), RowMetric.mean_of(second)
    assert paired_test(*metrics)[1:] == pytest.approx((*expected.confidence_interval(), expected.pvalue))
    resampled = (RowMetric(metric.statistics, lambda means: means[..., 0]) for metric in metrics)
    assert paired_test(*resampled).p_value == pytest.approx(expected.pvalue, abs=0.03)


def test_paired_bootstrap_tells_a_better_model_from_an_equal_one():
    good, bad = (text_rows(REFERENCES, sentences(wrong, 1))["bleu_4"] for wrong in (0.1, 0.4))
    result = paired_test(good, bad)
    assert 0 < result.low < result.difference < result.high
    assert result.p_value == 1 / 1001
    assert paired_test(good, good) == pytest.approx((0, 0, 0, 1))
    assert paired_test(good.take([0]), bad.take([0])).p_value == 1


def paired_t_test(first, second):
    return paired_test(RowMetric.mean_of(first), RowMetric.mean_of(second))


def test_t_test_without_spread_is_never_nan():
    assert paired_t_test([1, 2], [1, 2]) == (0, 0, 0, 1)
    assert paired_t_test([2, 3], [1, 2]) == (1, 1, 1, 0)
    assert paired_t_test([2], [1]).p_value == 1


def test_unpaired_rows_are_refused():
    with pytest.raises(FairtellError, match="2 in first, 1 in second"):
        paired_t_test([1, 2], [1])
