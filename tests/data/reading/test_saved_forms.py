"""However a file was saved, it gives the same rows."""

import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import sys
import zipfile

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairtell.config import make_config
from fairtell.data.reading import read_table, streams
from fairtell.errors import FairtellError

HEADER = ["user", "item", "rating", "text"]
ROWS = [
    ["007", "A1", 4.5, 'The café was lovely, and the "suite"; too.'],
    ["7", "0012", 3.0, "Two lines\nabout the pool."],
    ["NA", "null", -1.5, "It’s a noisy room"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=ROWS, header=HEADER, **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows([header, *rows])
    return out.getvalue()


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


CSV = delimited()
JSON_LINES = "\n".join(map(json.dumps, RECORDS))
FORMS = {
    "csv": CSV,
    "tsv": delimited(delimiter="\t"),
    "pipes": delimited(delimiter="|"),
    "all quoted": delimited(quoting=csv.QUOTE_ALL),
    "decimal commas": delimited([[u, i, str(r).replace(".", ","), t] for u, i, r, t in ROWS], delimiter=";"),
    "separator line": "sep=^\n" + delimited(delimiter="^"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no-break spaces": CSV.replace(" ", "\xa0"),
    "wide digits": CSV.replace("4.5", "４．５"),
    "header case": delimited(header=[" User ID", "ITEM", "Rating ", "Review\nText"]),
    "title": 'Guest "reviews, by user\nExported; May\n\n' + CSV,
    "title with quotes": '"Guest" reviews, May\n' + CSV,
    "empty rows": "\n,,,\n" + CSV.replace("\nNA", "\n\n , ,,\nNA") + ",,,\n\n",
    "code block": f"```csv\n{CSV}```\n",
    "formula ids": CSV.replace("007", '="007"'),
    "pandas index": pd.DataFrame(RECORDS).to_csv(),
    **{codec: CSV.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "gzip": gzip.compress(CSV.encode("utf-16")),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": zipped(reviews=CSV),
    "json lines": JSON_LINES,
    "json lines, gzip": gzip.compress(JSON_LINES.encode()),
    "json lines, spare commas": JSON_LINES.replace("}", ",}"),
    "json array": json.dumps(RECORDS),
    "json array, utf-16": json.dumps(RECORDS, indent=2, ensure_ascii=False).encode("utf-16"),
    "json code block": f"```json\n{json.dumps(RECORDS, indent=2)}\n```\n",
    "concatenated json": "".join(json.dumps(record, indent=4) for record in RECORDS),
    "wrapped json": json.dumps({"count": 3, "reviews": RECORDS}),
    "pandas json": pd.DataFrame(RECORDS).to_json(),
    "python dicts": "\n".join(map(repr, RECORDS)),
    "pickle": pickle.dumps(RECORDS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(read, form):
    log = read(FORMS[form])
    assert log.rows.to_dict("records") == RECORDS
    assert not log.dropped and not log.extracted


@pytest.mark.parametrize("form", ["crlf", "utf-16", "json array", "concatenated json", "json lines"])
@pytest.mark.parametrize("size", [13, 17, 64])
def test_block_boundaries_do_not_matter(read, monkeypatch, form, size):
    monkeypatch.setattr(streams, "BLOCK", size)
    assert read(FORMS[form]).rows.to_dict("records") == RECORDS


def test_windows_1252_that_first_shows_far_into_the_file(read):
    log = read(delimited([["u", "i", 1, "plain " * 200]] * 1000 + ROWS).encode("cp1252"))
    assert log.rows.tail(3).to_dict("records") == RECORDS
    assert "Windows-1252" in log.notes[0]


def test_flags_name_a_rare_encoding_and_separator(read, refusal):
    content = delimited([["Ян", "i", 1, "fine"]], delimiter="~").encode("cp1251")
    assert read(content, encoding="cp1251", separator="~").rows.user.tolist() == ["Ян"]
    assert "is not a text file in utf-8" in refusal(content, encoding="utf-8")
    assert "--encoding klingon" in refusal(content, encoding="klingon")
    assert "--separator" in refusal(content, separator="::")


def test_parquet(read, refusal, tmp_path):
    pytest.importorskip("pyarrow")
    path = tmp_path / "reviews.parquet"
    pd.DataFrame(RECORDS).to_parquet(path)
    assert read(path).rows.to_dict("records") == RECORDS
    typed = {"user": [7.0, None], "item": 1, "rating": 4.1, "text": "ok", "date": pd.Timestamp("1970-01-02")}
    pd.DataFrame(typed).astype({"rating": "float32"}).to_parquet(path)
    log = read(path)
    assert log.rows.to_numpy().tolist() == [["7", "1", 4.1, "ok", 86400]]
    assert log.dropped == {"missing user": 1}
    assert "not a sound Parquet file" in refusal(path.read_bytes()[:-20])


def test_excel(read, refusal, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Data")
    for row in (
        ["Guest reviews"],
        [],
        HEADER,
        [7, *ROWS[0][1:]],
        [7, *ROWS[1][1:], "side note"],
        [],
        ROWS[2],
    ):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    path = tmp_path / "reviews.xlsx"
    book.save(path)
    assert read(path).rows.to_dict("records") == RECORDS
    assert "not a sound" in refusal(path.read_bytes()[:-200])
    book.copy_worksheet(sheet)
    book.save(path)
    assert "several sheets (Data, Data Copy)" in refusal(path)


@pytest.mark.parametrize(
    ("module", "extra", "content"),
    [("pyarrow.parquet", "parquet", b"PAR1"), ("openpyxl", "excel", zipped(**{"xl/workbook.xml": ""}))],
    ids=["parquet", "excel"],
)
def test_a_missing_extra_is_named(refusal, monkeypatch, module, extra, content):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in refusal(content)


def test_an_archive_of_several_files_is_refused(refusal):
    assert "archive of 2 files" in refusal(zipped(one=CSV, two=CSV))


PIECES = [*"ab07é ,;|\t\n\"'\\{[#", "\r\n", "user,item,rating,text", "\nu,i,5,t\n", "\nu\ti\t5\tt\n", "😀"]
cell = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
quick = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=80,
    suppress_health_check=list(HealthCheck),
)


@quick
@given(
    st.lists(st.tuples(cell, cell, st.integers(1, 5).map(str), cell), min_size=1),
    st.sampled_from([HEADER, ["a", "b", "c", "d"]]),
    st.permutations(range(4)),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_what_csv_or_pandas_writes_is_read_back(save, rows, header, order, separator, quoting, by_pandas):
    frame = pd.DataFrame(rows, columns=header, dtype=object).iloc[:, order]
    if by_pandas:
        content = frame.to_csv(index=False, sep=separator, quoting=quoting)
    else:
        out = io.StringIO()
        csv.writer(out, delimiter=separator, quoting=quoting).writerows([frame.columns, *frame.to_numpy()])
        content = out.getvalue()
    expected = frame.map(lambda text: text.replace("\r\n", "\n").strip())
    assert read_table(save(content), make_config()).to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "20 €", "“nice”", "It’s", "Zoë Müller, São Paulo", "£5 – ½…"])
def test_short_files_keep_their_letters(read, codec, text):
    assert read(delimited([["u", "i", 1, text]]).encode(codec)).rows.text[0] == text


@quick
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 400), st.integers(0, 30), st.binary(max_size=3))
def test_damage_gives_sound_rows_or_one_line(read, form, start, length, noise):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    start %= len(content)
    try:
        rows = read(content[:start] + noise + content[start + length :]).rows
    except FairtellError as error:
        assert "\n" not in str(error)
    else:
        assert rows.rating.notna().all() and (rows[["user", "item"]] != "").all(axis=None)
