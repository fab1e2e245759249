"""A time is right, or its column is set aside with the true cause."""

import csv
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

CASES = Path(__file__).parent / "cases"
MAY_FIRST = 1714521600  # 2024-05-01 00:00 UTC


def dated(dates):
    return "user;item;rating;text;date\n" + "".join(f"u;i;1;t;{date}\n" for date in dates)


def utc(cell, layout, hours=0):
    return datetime.strptime(cell, layout).replace(tzinfo=timezone(timedelta(hours=hours))).timestamp()


TRUTHS = {
    "14_digits": lambda cell: utc(cell, "%Y%m%d%H%M%S"),
    "stray_zero": lambda cell: np.nan if cell == "0" else utc(cell, "%Y%m%d"),
    "utc_offset": lambda cell: utc(cell[:16], "%Y-%m-%d %H:%M", 2),
    "weekday": lambda cell: utc(cell[4:], "%d/%m/%Y %H:%M"),
    "year_only": lambda cell: utc(cell, "%Y"),
    "zone_names": lambda cell: utc(cell[:16], "%Y-%m-%d %H:%M", {"PST": -8, "CET": 1}[cell[-3:]]),
}


@pytest.mark.parametrize("case", TRUTHS)
def test_dates_seen_in_exports(read, case):
    path = CASES / f"dates_{case}.csv"
    cells = [row["review_date"] for row in csv.DictReader(path.read_text().splitlines())]
    np.testing.assert_array_equal(read(path).rows.time, [*map(TRUTHS[case], cells)])


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-05-01T02:00:00+02:00", "2024-05-13T00:00:00Z"),
        ("2024-05-01 05:30 GMT+5:30", "2024-05-12 19:00 UTC-5"),
        ("Wed May 01 2024 02:00:00 GMT+0200 (Central European Summer Time)", "May 12, 2024 8:00 PM EDT"),
        ("Wed May 01 00:00:00 UTC 2024", "Mon, 13 May 2024 00:00:00 GMT"),
        ("2024-05-01T02:00:00UTC+2", "2024-05-13 02:00 utc+2"),
        ("2024-05-01 02:00 (GMT+02:00)", "May 13, 2024 2 AM, UTC+2"),
        ("01/05/2024", "13/05/2024"),
        ("2024-05-01", "13/05/2024"),
        ("00:00 01/05/2024", "Monday, 13-05-24"),
        ("5/1/24 12:00 AM", "5/13/24 12:00 AM"),
        ("01.05.2024", "2024.05.13"),
        ("05 1, 2024", "2024/5/13"),
        ("Reviewed in the United States on May 1, 2024", "Posted: 13 May 2024"),
        ("May 1st, 2024", "13-May-24"),
        ("20240501.0", "202405130000"),
        ("45413", "45425,0"),
        ("1714521600000000000", "1715558400000000"),
    ],
)
def test_times(read, dates):
    assert read(dated(dates)).rows.time.tolist() == [MAY_FIRST, MAY_FIRST + 12 * 86400]


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.datetimes(datetime(1981, 1, 1), datetime(2024, 1, 1)), max_size=5),
    st.sampled_from(
        ["%d/%m/%Y %H:%M", "%a %m-%d-%y %I:%M %p", "%Y%m%d%H%M", "%d %B %Y %H:%M", "%d.%m.%y %R"]
    ),
)
def test_what_strftime_writes_is_read_back(read, moments, layout):
    cells = [moment.strftime(layout) for moment in [*moments, datetime(2020, 1, 31)]]
    assert read(dated(cells)).rows.time.tolist() == [utc(c, layout.replace("%R", "%H:%M")) for c in cells]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["10:30", "today", "3 days ago"], "'10:30' at line 2 is not a date"),
        (["1", "2", "3", "2000"], "before 1980 or in the future"),
        (["13012024", "31122023"], "before 1980 or in the future"),
        (["2611-01-01", "9e30", "-inf"], "before 1980 or in the future"),
        ([""], "is empty"),
    ],
)
def test_unusable_times_are_never_guessed(read, refusal, dates, cause):
    log = read(dated(dates))
    assert "time" not in log.rows and cause in log.notes[0]
    assert cause in refusal(dated(dates), time_column="date")


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (["Thu 01/02/2024"], "day first or month first"),
        (["13/01/2024", "01/13/2024", "01/02/2024"], "'01/02/2024' at line 4 could be day first"),
        (["2024-05-01 10:00 IST"], "has the zone IST"),
    ],
)
def test_unclear_dates_are_refused_unless_they_are_declined(read, refusal, dates, cause):
    assert cause in refusal(dated(dates)) and "--time_column none" in refusal(dated(dates))
    assert "time" not in read(dated(dates), time_column="none").rows


@pytest.mark.parametrize("none", ["soon", "0", "-1", "1970-01-01", "0001-01-01", "9999-12-31", "0000-00-00"])
def test_a_row_without_a_time_is_kept(read, none):
    log = read(dated(["2024-05-01", none, none]))
    np.testing.assert_array_equal(log.rows.time, [MAY_FIRST, np.nan, np.nan])
    assert f"'{none}' at line 3" in log.notes[0]


def test_a_clear_column_stands_in_for_an_unclear_one(read):
    assert read("user,item,rating,date,created_at\nu,i,1,01/05/2024,2024-05-01\n").rows.time[0] == MAY_FIRST
