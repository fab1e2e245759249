"""Opinions that another reader found, and reading on a cluster."""

import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest
from tiny import command

from fairtell.cli import main
from fairtell.config import make_config
from fairtell.data.prepared import load_prepared
from fairtell.data.preparing import obtain
from fairtell.errors import FairtellError
from fairtell.opinions import extraction

TEXT = "We came in May.  The Pool was\nbalmy, and the beds weren't soft. Meh."
HEADER = "user,item,feature,opinion,polarity,quote\n"


@pytest.fixture
def table(tmp_path):
    """Writes an opinions table for 20 reviews, and gives the settings that read it."""
    rows = [(f"u{number % 10}", f"i{number // 10}", 4, f"{TEXT} {number}") for number in range(20)]
    pd.DataFrame(rows, columns=["user", "item", "rating", "text"]).to_csv(tmp_path / "log.csv", index=False)

    def write(*more):
        lines = [f"{user},{item},Pool,balmy,positive,the pool was balmy." for user, item, *_ in rows]
        (tmp_path / "own.csv").write_text(HEADER + "\n".join([*lines, *more]))
        return {"dataset_path": str(tmp_path / "log.csv"), "opinions_path": str(tmp_path / "own.csv")}

    return write


def test_the_table_takes_the_readers_place_and_its_quotes_are_checked(table, tmp_path):
    more = (
        "u0,i0,beds,not soft,-1,the beds weren't soft",
        "u1,i0,,dull,-,",
        "u2,i0,spa,great,+,the spa was great",
    )
    words = [word for key, value in table(*more).items() for word in (f"--{key}", value)]
    assert main(["prepare", *words, "--output_path", str(tmp_path / "out")]) == 0
    data = load_prepared(tmp_path / "out")
    assert data.claims[["feature", "opinion", "negated", "polarity", "quote"]][:4].to_numpy().tolist() == [
        ["pool", "balmy", False, 1, "The Pool was balmy"],
        ["bed", "soft", True, -1, "the beds weren't soft"],
        ["pool", "balmy", False, 1, "The Pool was balmy"],
        ["", "dull", False, -1, ""],
    ]
    assert "spa" not in set(data.claims["feature"]) and "and quote: 1" in " ".join(data.stats["notes"])
    assert "the pool was balmy" in set(data.train["sentence"])


def test_an_edited_table_is_not_taken_from_the_cache(table):
    assert len(obtain(make_config(**table())).claims) == 20
    assert len(obtain(make_config(**table("u1,i0,,dull,-,"))).claims) == 21


@pytest.mark.parametrize(
    ("row", "cause"), [("u0,i0,pool,warm,5,", "polarity '5'"), ("u0,i0,pool,,1,", "blank")]
)
def test_a_bad_row_is_named(table, row, cause):
    with pytest.raises(FairtellError, match=rf"own.csv, row 22: .*{cause}"):
        obtain(make_config(**table(row)))


def test_a_dask_cluster_reads_as_one_process_does(monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    rows = pd.DataFrame({"text": [f"{TEXT} {number}" for number in range(12)]})
    alone = extraction.extract(rows, make_config(workers=1))
    monkeypatch.setattr(extraction, "CHUNK_REVIEWS", 3)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "threads_per_worker": 1}
    # The scheduler and one worker are in this process. The other worker has only what is sent to it.
    with ExitStack() as stack:
        cluster = stack.enter_context(distributed.LocalCluster(n_workers=1, processes=False, **local))
        flags = "--no-nanny --nthreads 1 --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        line = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *flags.split()]
        process = stack.enter_context(subprocess.Popen(line, env=command()[1], stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
        client.wait_for_workers(2, 120)
        shared = extraction.extract(rows, make_config(dask_scheduler=cluster.scheduler_address))
        done = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
        assert sum(done) >= 4 and min(done) > 0 and len(alone.claims)
    pd.testing.assert_frame_equal(shared.claims, alone.claims)
    pd.testing.assert_frame_equal(shared.examples, alone.examples)


def test_accents_and_marks_may_be_typed_in_another_way(table, tmp_path):
    settings = table("u0,i0,Cafe\u0301,cosy.,\u22121,cosy cafe\u0301")
    log = tmp_path / "log.csv"
    log.write_text(log.read_text().replace("Meh", "A cosy caf\u00e9"))
    claims = obtain(make_config(**settings)).claims[["mention", "opinion", "polarity", "quote"]]
    assert ["caf\u00e9", "cosy", -1, "cosy caf\u00e9"] in claims.to_numpy().tolist()
