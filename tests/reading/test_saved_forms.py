"""However a file was saved, it gives the same rows."""

import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import sys
import uuid
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairtell.config import make_config
from fairtell.errors import FairtellError
from fairtell.reading import read_table, records, text

HEADER = ["user", "item", "rating", "text"]
ROWS = [
    ["007", "A1", 4.5, 'The café was lovely, and the "suite"; too.'],
    ["7", "0012", 3.0, "Two lines\nabout the pool."],
    ["null", "NA", -1.5, "It’s a noisy room"],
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
    **{codec: CSV.encode(codec) for codec in ("utf-8-sig", "utf-16", "utf-32")},
    "utf-16, big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "excel's unicode text": delimited(delimiter="\t").replace("\n", "\r\n").encode("utf-16"),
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
    for module in (records, text):
        monkeypatch.setattr(module, "BLOCK", size)
    assert read(FORMS[form]).rows.to_dict("records") == RECORDS


@pytest.mark.parametrize(
    ("codec", "word"),
    [("cp1252", "It’s café"), ("gbk", "很好吃"), ("shift_jis", "美味しい"), ("cp1251", "Вкусно")],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_another_encoding_is_refused_by_line_and_the_cure_works(read, refusal, codec, word, end):
    rows = [["u", "i", 1, "plain " * 20]] * 1200 + [["u", "i", 1, word]]
    content = delimited(rows).replace("\n", end).encode(codec)
    assert "line 1202: not utf-8 text" in (message := refusal(content)) and "--encoding" in message
    assert read(content, encoding=codec).rows.text.iloc[-1] == word


def test_one_stray_byte_garbles_nothing(refusal):
    assert "line 5: not utf-8 text; correct that line" in refusal(CSV.encode().replace(b"noisy", b"\xa39"))
    for flags in ({}, {"encoding": "cp1252"}):
        message = refusal(Path(__file__).parent / "cases" / "bom_stray_byte.csv", **flags)
        assert "line 11: not utf-8 text" in message and "--encoding" in message


def test_a_byte_order_mark_is_believed_and_its_absence_is_not_guessed_at(read, refusal):
    assert read(CSV.encode("utf-8-sig"), encoding="cp1252").rows.to_dict("records") == RECORDS
    content = CSV.replace("é", "e").encode("utf-16-le")  # valid as UTF-8, too
    assert "line 1: not utf-8 text" in refusal(content)
    assert read(content, encoding="utf-16-le").rows.text[2] == ROWS[2][3]
    assert "line 5: not utf-16 text" in refusal(CSV.encode("utf-16")[:-3])


def test_flags_name_a_rare_separator(read, refusal):
    assert read(delimited(delimiter="~"), separator="~").rows.to_dict("records") == RECORDS
    assert "--encoding klingon" in refusal(CSV, encoding="klingon")
    assert "--separator" in refusal(CSV, separator="~~")


@pytest.mark.parametrize("kind", ["fixed", "any length", "uuid"])
def test_binary_ids_stay_distinct(read, tmp_path, kind):
    arrow, parquet = (pytest.importorskip(name) for name in ("pyarrow", "pyarrow.parquet"))
    users = [b"rider".ljust(15, b"-") + bytes([last]) for last in (0x80, 0x81, 0, 9, 10, 32)]
    users += [(1).to_bytes(16, "big"), (256).to_bytes(16, "big")]
    ids = arrow.array(users, arrow.binary() if kind == "any length" else arrow.binary(16))
    if kind == "uuid":
        ids = arrow.ExtensionArray.from_storage(arrow.uuid(), ids)
    items = [b"a", b"a ", b" a", b"a\0", b"\xff", b"\xfe", b" ", b"\n"]
    text = ["The café is cosy.\nReally. ".encode()] * 8
    table = arrow.table({"user": ids, "item": items, "rating": [4] * 8, "text": text})
    parquet.write_table(table, tmp_path / "ids.parquet")
    rows = read(tmp_path / "ids.parquet").rows
    assert rows.user.tolist() == [str(uuid.UUID(bytes=user)) for user in users]
    assert rows.item.nunique() == 8 and rows.item[0] == "a" and rows.text[0] == "The café is cosy.\nReally."


def test_parquet(read, refusal, tmp_path):
    pytest.importorskip("pyarrow")
    path = tmp_path / "reviews.parquet"
    pd.DataFrame(RECORDS).to_parquet(path)
    assert read(path).rows.to_dict("records") == RECORDS
    typed = {"user": 7, "item": [1.0, None], "rating": 4.1, "text": "ok", "date": pd.Timestamp("2001-09-09")}
    pd.DataFrame(typed).astype({"rating": "float32"}).to_parquet(path)
    log = read(path)
    assert log.rows.to_numpy().tolist() == [["7", "1", 4.1, "ok", 999993600]]
    assert log.dropped == {"missing item": 1}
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
    book.copy_worksheet(sheet).cell(3, len(HEADER) + 1, "date")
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


@quick
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 400), st.integers(0, 30), st.binary(max_size=3))
def test_damage_gives_sound_rows_or_one_line(read, form, start, length, noise):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    start %= len(content)
    try:
        log = read(content[:start] + noise + content[start + length :])
    except FairtellError as error:
        assert "\n" not in str(error)
    else:
        assert (
            log.rows.rating.notna().any() == log.has_ratings
            and not log.rows.rating.abs().eq(float("inf")).any()
        )
        assert (log.rows[["user", "item"]] != "").all(axis=None)
