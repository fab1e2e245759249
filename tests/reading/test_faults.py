"""Broken files lose no row silently."""

import gzip
import json

import pytest

from fairtell.reading import text

HEAD = "user,item,rating,text\n"
RECORD = json.dumps({"user": "u", "item": "i", "rating": 5, "text": "fine"})


def test_each_dropped_row_is_counted_once_and_the_first_is_named(read):
    log = read(
        HEAD + f'u1,i1,5,"two\nlines"\n,Total,,\nu,,5,x\nu,i,5, \nPart 2\n{HEAD}u2,i2,1,kept\nThe end\n'
    )
    assert log.rows.user.tolist() == ["u1", "u", "u2"]
    assert log.dropped == {"totals": 1, "missing item": 3, "repeated header": 1}
    assert "rows dropped for missing item: 3 (first at line 5)" in log.notes


def test_a_row_may_leave_off_its_blank_cells(read):
    log = read(HEAD + "u,i\nAnn Lee,i,4\nv,j,2,t\n")
    assert log.rows.fillna(0).to_numpy().tolist() == [
        ["u", "i", 0, ""],
        ["Ann Lee", "i", 4, ""],
        ["v", "j", 2, "t"],
    ]


@pytest.mark.parametrize(
    "rest",
    ["u3,i3,4,plain\n", 'u3,i3,4,"quoted, too"\n', ""],
    ids=["to the end", "to the next quoted cell", "cut short"],
)
def test_an_unclosed_quote_is_refused_by_line(refusal, rest):
    assert "line 3: a quote is not closed" in refusal(HEAD + 'u1,i1,5,ok\nu2,i2,5,"never closed\n' + rest)


def test_a_tsv_that_never_quotes_keeps_every_row(read):
    texts = ['"Loud', "plain", 'a 12"', '"Best" ever', '"open to the end']
    log = read(HEAD.replace(",", "\t") + "".join(f"u\ti\t5\t{text}\n" for text in texts))
    assert log.rows.text.tolist() == texts


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('u,i,5,"Best" ever', '"Best" ever'),
        ('"u","i","5","a "real" treat"', 'a "real" treat'),
        (r'u,i,5,"a \"real\", big treat"', 'a "real", big treat'),
        ('"u" , "i" , 5 , "good, cheap" ', "good, cheap"),
    ],
)
def test_usual_quoting_slips_are_mended(read, line, text):
    assert read(HEAD + line).rows.to_numpy().tolist() == [["u", "i", 5, text]]


def test_a_truncated_or_corrupt_gzip_is_refused(refusal):
    packed = gzip.compress((HEAD + "".join(f"u{n},i,5,{'fine ' * 40}\n" for n in range(8000))).encode())
    assert "cut short or damaged" in refusal(packed[:-100])
    assert "cut short or damaged" in refusal(packed[:-8] + bytes(8))


@pytest.mark.parametrize("line", ["{oops}", "3", '["u", "i", 5]', RECORD[:20]])
def test_a_broken_json_line_is_refused(refusal, line):
    assert "line 4: no valid JSON object" in refusal("\n".join([RECORD, RECORD, "", line]))


def test_a_broken_json_array_is_refused(refusal):
    assert "never closes" in refusal(f"[{RECORD},\n{RECORD}")
    assert "cut short" in refusal(f"[{RECORD},\n{RECORD[:25]}")
    assert "line 2: not valid JSON" in refusal(f"[{RECORD},\n{{oops}},\n{RECORD}]")


def test_text_that_no_output_file_could_hold_is_cleaned(read):
    assert read(RECORD.replace("fine", r"fine\ud83d\u0000")).rows.text[0] == "fine?"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("[]", "has no rows"),
        (HEAD, "has no rows"),
        (HEAD + "u,i,good,x", "'good' at line 2 is a bad rating"),
        ("u1,i1,5,fine\nu2,i2,4,nice", "add a header row"),
        (RECORD.replace('"fine"', '["a", "b"]'), "'text' holds a list"),
        (bytes(range(256)), "not utf-8 text"),
        (b"\xd0\xcf\x11\xe0" + bytes(20), "save it as .xlsx"),
    ],
    ids=range(8),
)
def test_files_without_reviews(refusal, content, message):
    assert message in refusal(content)


def test_a_missing_file(refusal, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")


def test_a_long_field_is_read(read):
    assert len(read(HEAD + "u,i,5," + "x" * 1_000_000).rows.text[0]) == 1_000_000


def test_an_endless_line_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(text, "MAX_RECORD_CHARS", 100_000)
    assert "over 100,000 characters" in refusal(HEAD + "x" * 3_000_000)


def test_rows_inside_valid_quotes_are_text_and_are_told(read):
    log = read(HEAD + 'u2,i2,5,"never closed\nu3,i3,4,plain\nu4,i4,2,it measures 12"\n')
    assert len(log.rows) == 1 and "line 2 holds lines like rows" in log.notes[0]


@pytest.mark.parametrize("layout", ["{}", "[{}]"])
def test_endless_nesting_is_refused(refusal, layout):
    record = RECORD[:-1] + ', "extra": ' + "[" * 100_000 + "]" * 100_000 + "}"
    assert "levels deep" in refusal(layout.format(record))


def test_unpacked_size_limit(refusal):
    content = HEAD + "u,i,5,fine\n" * 10_000
    assert "raise --max_input_gb" in refusal(content, max_input_gb=1e-5)
    assert "raise --max_input_gb" in refusal(gzip.compress(content.encode()), max_input_gb=1e-5)


def test_expansion_limit(refusal):
    packed = gzip.compress(HEAD.encode() + b"\n" * 200) + gzip.compress(b" " * 5_000_000 + b"\n") * 50
    assert "expands to over 500 times" in refusal(packed)


def test_column_limit(refusal):
    assert "over 20,000 columns" in refusal(HEAD.strip() + ",x" * 20_000)
