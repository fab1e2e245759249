from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import tiny_data

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.prepared import Prepared, load_prepared, save_prepared
from fairtell.errors import FairtellError
from fairtell.fairness.attributes import filled_in, find_attributes, with_attributes
from fairtell.fairness.quality import balanced_rows, balancing_weights


def data_with(users="aabbcc", items="xyxyxz", **columns):
    rows = pd.DataFrame({"review": range(len(users)), "user": list(users), "item": list(items)})
    rows = rows.assign(**{name: [v.strip() for v in values] for name, values in columns.items()})
    return Prepared(rows, rows[:0], rows[:0], {})


def find(data, names, **flags):
    return find_attributes(data, make_config(attribute=names, **flags))


def test_each_attribute_is_found_on_its_own_side():
    age, style = find(data_with(age="ooyyoo", style="pqpqpr"), "Age, style, age")
    assert (age.side, age.values, style.side, style.values) == ("user", ["o", "y"], "item", ["p", "q", "r"])


def test_a_missing_value_is_a_group_of_its_own_and_no_change():
    (age,) = find(data_with(age="o yy  "), "age")
    assert [age.labels[group] for group in age.groups("abcd")] == ["o", "y", "(missing)", "(missing)"]


def test_a_value_given_once_holds_for_all_of_its_owners_rows():
    data = data_with(age="o  y  ")
    assert "".join(filled_in(data, find(data, "age")).train["age"]) == "ooyy"


def test_only_the_commonest_values_are_kept():
    (style,) = find(data_with(style="rqrqrp"), "style", max_groups=2)
    assert style.values == ["q", "r"]
    assert style.groups("xyz").tolist() == [1, 0, 2]


def test_groups_are_pooled_only_on_request(tmp_path, capsys):
    data = tiny_data()
    tables = [rows.assign(town=rows["item"]) for rows in data.tables.values()]
    save_prepared(Prepared(*tables, data.stats), tmp_path)
    words = ["--fairness", "coffee", "--attribute", "town", "--output_path", str(tmp_path / "run")]
    assert main(["train", str(tmp_path), *words]) == 1
    assert "Give --max_groups 10 to pool the rest" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
    many = load_prepared(tmp_path)
    stored = replace(make_config(attribute="town"), given=frozenset())  # as a run that was made before
    assert len(find_attributes(many, stored)[0].values) == 10
    assert len(find(many, "town", max_groups=10)[0].values) == 10
    assert len(find(many, "town", max_groups=0)[0].values) > 10


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (data_with(age="ooyoyy"), r"changes within user 'b' \('y', 'o'\)"),
        (data_with(items="uvwxyz", age="ooyoyy"), "changes within user 'b'"),
        (data_with(users="aabbccd", items="pqrstuu", age="oyooyyy"), "changes within user 'a'"),
        (data_with(age="oo  oo"), "only the value 'o'"),
        (data_with(age="      "), "has no value"),
        (data_with(style="pqpqpr"), "age is not in the data, which has: style"),
    ],
)
def test_a_column_that_cannot_be_an_attribute(data, message):
    with pytest.raises(FairtellError, match=message):
        find(data, "age")


def test_a_column_that_the_run_lacks_is_looked_up_in_a_file(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("user,item,rating,text,age\nb,y,4,Good.,young\na,x,5,Fine.,old\nd,x,1,Bad.,old\n")
    config = make_config(attribute="age", dataset_path=str(path))
    assert with_attributes(data_with(), config).train["age"].tolist() == ["old", "", "", "young", "", ""]
    with pytest.raises(FairtellError, match="none of the run's reviews"):
        with_attributes(data_with(users="eeffgg"), config)


def test_a_prepared_folders_own_columns_are_no_attributes(tmp_path):
    save_prepared(tiny_data(), tmp_path)
    config = make_config(attribute="item", dataset_path=str(tmp_path))
    with pytest.raises(FairtellError, match="item is not in the data, which has: group"):
        find_attributes(with_attributes(tiny_data(), config), config)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 4), st.integers(1, 2))
def test_balancing_gives_every_group_the_overall_mean(seed, values, attributes):
    rng = np.random.default_rng(seed)
    groupings = list(rng.integers(values, size=(attributes, 2000)))
    quality = rng.poisson(6 + sum(groupings)).astype(float)
    rows = balanced_rows(quality, groupings, seed)
    assert len(rows) == len(quality)
    for groups in groupings:
        assert np.bincount(groups[rows]) == pytest.approx(np.bincount(groups), abs=5)
        means = np.bincount(groups[rows], quality[rows]) / np.bincount(groups[rows])
        assert means == pytest.approx(quality.mean(), abs=0.1)


def test_balancing_weights_by_hand():
    # The mean is 1/2, so each group's one odd row must weigh as much as its other three.
    weights = balancing_weights(np.array([0.0, 0, 0, 1, 1, 1, 1, 0]), [np.repeat([0, 1], 4)])
    assert weights == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2] * 2)


def test_groups_that_cannot_meet_are_kept():
    assert balanced_rows(np.array([1.0, 1, 9, 9]), [np.array([0, 0, 1, 1])], 0).tolist() == [0, 1, 2, 3]
