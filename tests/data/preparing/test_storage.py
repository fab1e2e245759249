import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairtell
from fairtell.data.prepared import Prepared, is_prepared, load_prepared, save_prepared
from fairtell.data.preparing import prepare
from fairtell.data.tables import read_csv, write_csv
from fairtell.errors import FairtellError

FIXTURE = Path(__file__).parents[2] / "fixtures" / "prepared_v1"
CELLS = st.text("'=+-@\t\r\n\",; a07é") | st.sampled_from(["NA", "007", "nan", "1e3"])


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(FIXTURE, tmp_path / "prepared"))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(CELLS, st.floats(allow_nan=False)), max_size=5))
def test_cells_stay_text_and_read_back_unchanged(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    write_csv(pd.DataFrame(rows, columns=["=user", "rating"]), path)
    shown = pd.read_csv(path, dtype=str, na_filter=False)
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in [*shown.columns, *shown.iloc[:, 0]])
    back = read_csv(path)
    assert list(zip(back["=user"], back["rating"], strict=True)) == rows


def test_round_trip(review_rows, config_for, tmp_path, monkeypatch):
    monkeypatch.setattr("fairtell.data.tables._ROWS_AT_ONCE", 25)
    rows = [{**row, "time": 1.6e9 + n / 3, "group": "-a"} for n, row in enumerate(review_rows)]
    before = prepare(config_for(rows, attribute="group"))
    save_prepared(before, tmp_path / "saved")
    after = load_prepared(tmp_path / "saved")
    assert (after.fingerprint, after.stats, after.attributes) == (
        before.fingerprint,
        before.stats,
        ("group",),
    )
    assert {"007", "NA", "=cmd"} < set(after.train["user"])
    for split, table in before.tables.items():
        pd.testing.assert_frame_equal(after.tables[split], table, check_exact=True)
    pd.testing.assert_frame_equal(after.reviews, before.reviews, check_exact=True)
    pd.testing.assert_frame_equal(after.claims, before.claims)
    assert len(after.claims) and set(after.claims["review"]) <= set(after.reviews["review"])


def test_the_fingerprint_covers_reviews_without_an_example(review_rows, config_for):
    silent = {"user": "new", "item": "i1", "text": "We went there."}
    one, other = (prepare(config_for([*review_rows, {**silent, "rating": rating}])) for rating in (1, 5))
    assert one.fingerprint != other.fingerprint and not one.matches(other.fingerprint)
    assert one.matches(one.fingerprint) and one.matches(Prepared(**other.tables, stats={}).fingerprint)
    assert replace(one, train=one.train[:1]).reviews is one.reviews


def test_version_1_opens(tmp_path, monkeypatch):
    monkeypatch.setattr("fairtell.data.prepared._HASHED_AT_ONCE", 5)
    prepared = load_prepared(FIXTURE)
    assert prepared.fingerprint.startswith("0dd556822ae34e6f")
    assert [len(table) for table in prepared.tables.values()] == [16, 2, 2]
    reviews = prepared.reviews.set_index("review")
    for split, table in prepared.tables.items():
        for row in table.itertuples():
            assert row.sentence in reviews.at[row.review, "text"] and reviews.at[row.review, "split"] == split
    assert len(prepared.claims) and set(prepared.claims["review"]) <= set(reviews.index)
    save_prepared(prepared, tmp_path)
    assert load_prepared(tmp_path).fingerprint == prepared.fingerprint


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-20]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"the", b"The")),
        Path.unlink,
    ],
)
@pytest.mark.parametrize("name", ["train.csv", "test.csv"])
def test_a_damaged_table_is_refused_by_name(folder, name, damage):
    damage(folder / name)
    with pytest.raises(FairtellError, match=name):
        load_prepared(folder)


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 9}, "format version 9"), ({"checksums": 0}, "no checksums")]
)
def test_unusable_stats_are_refused(folder, change, message):
    path = folder / "stats.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **change}))
    with pytest.raises(FairtellError, match=message):
        load_prepared(folder)


# Overwrites copies of a folder, each in a child that is killed one rename later than the last.
KILLED_SAVES = """
import itertools, os, shutil, signal, sys
from fairtell.data.prepared import load_prepared, save_prepared

new = load_prepared(sys.argv[1])
for table in new.tables.values():
    table["rating"] = 9.0
for step in itertools.count():
    copy = shutil.copytree(sys.argv[1], f"{sys.argv[1]}-{step}")
    if os.fork() == 0:
        renames = itertools.count()
        def kill(event, _):
            if event == "os.rename" and next(renames) == step:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        save_prepared(new, copy)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(status, flush=True)
    if status >= 0:
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_leaves_the_old_data_or_the_new(folder):
    environment = {**os.environ, "PYTHONPATH": str(Path(fairtell.__file__).parents[1])}
    output = subprocess.check_output([sys.executable, "-c", KILLED_SAVES, folder], env=environment)
    *killed, finished = map(int, output.split())
    assert (set(killed), finished) == ({-signal.SIGKILL}, 0)
    old = load_prepared(folder)
    new = load_prepared(f"{folder}-{len(killed)}")
    seen = set()
    for step in range(len(killed)):
        seen.add(load_prepared(f"{folder}-{step}").fingerprint)
        save_prepared(old, f"{folder}-{step}")
        assert load_prepared(f"{folder}-{step}").fingerprint == old.fingerprint
    assert seen == {old.fingerprint, new.fingerprint}
    assert len(seen) == 2


def test_a_write_that_runs_out_of_room_keeps_the_old_data(folder, tmp_path):
    resource = pytest.importorskip("resource")
    old = load_prepared(folder)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        for target in (folder, tmp_path / "fresh"):
            with pytest.raises(FairtellError, match="cannot write"):
                save_prepared(old, target)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert load_prepared(folder).fingerprint == old.fingerprint
    assert not is_prepared(tmp_path / "fresh")


def test_version_2_opens():
    prepared = load_prepared(FIXTURE.with_name("prepared_v2"))
    assert prepared.fingerprint.startswith("e021e697124598c0")
    assert prepared.reviews["original"].tolist()[-3:] == [0, 21, 22]
    assert prepared.reviews["text"].tolist()[-2:] == ["", "=We bought it\nin May."]
    assert (len(prepared.claims), prepared.claims["negated"].sum()) == (23, 10)


def test_version_3_opens():
    prepared = load_prepared(FIXTURE.with_name("prepared_v3"))
    assert prepared.fingerprint.startswith("84ee4afe42dba1cd")
    assert prepared.claims["polarity"].value_counts().to_dict() == {-1: 19, 1: 5}
    assert prepared.claims.iloc[-1][["mention", "opinion", "quote"]].tolist() == [
        "",
        "too loud",
        "Way too loud",
    ]
