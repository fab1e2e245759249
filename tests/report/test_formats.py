import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtell.report.blocks import Number, Sentence, Table, Text
from fairtell.report.charts import Chart, Panel, Series
from fairtell.report.formats import as_latex, as_markdown, write_report

ODD = "=1+1 <b>x</b> | $a_1$ \\input{y} [z](w) 5% & *"
texts = settings(derandomize=True, deadline=None, max_examples=60)(
    given(st.text("ab \n\\{}$&#^_~%<>|[]*`", max_size=12))
)


def test_a_report_in_every_format_keeps_text_as_text(tmp_path):
    score = Number(-1.2345, -2, -0.001, p_value=0.01, bold=True)
    table = Table(ODD, [{"Text": Sentence(ODD, "5%"), "Blank": None, "Score": score}, {}], ODD, "scores")
    write_report(tmp_path, ODD, {"Empty": [Table("None", [])], ODD: [Text(ODD), table]})

    shown, parser = [], HTMLParser()
    parser.handle_data = shown.append
    parser.feed((tmp_path / "report.html").read_text())
    assert "".join(shown).count(ODD) == 7 and "Empty" not in shown
    assert pd.read_csv(tmp_path / "tables/scores.csv").values.tolist() == [
        ["'" + ODD, -1.2345, -2, -0.001, 0.01]
    ]
    assert r"| **-1.23**\* [-2.00, 0.00] |" in (tmp_path / "report.md").read_text()
    tex = (tmp_path / "tables/scores.tex").read_text()
    assert r"\input" not in tex and r"\textbf{5\%}" in tex and r"\textbf{$-$1.23}$^*$" in tex


@texts
def test_markdown_leaves_no_mark_unescaped(text):
    escaped = as_markdown(text)
    assert set(re.sub(r"\\.", "", escaped)) <= set("ab {}^%")
    assert re.sub(r"\\(.)", r"\1", escaped).split() == text.split()


@texts
def test_latex_leaves_no_mark_unescaped(text):
    assert set(re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[][*]\}", "", as_latex(text))) <= set("ab `")


def test_a_chart_shows_any_name():
    names = ["$\\frac{ <b> $", "_hidden", "啤酒\x00"]
    panel = Panel("Title", "x", [Series(name, [1, 2], [3, 4]) for name in names])
    shown = "".join(ElementTree.fromstring(Chart("Chart", [panel]).svg).itertext())
    assert all(name.strip("\0") in shown for name in names)


def test_only_whole_words_are_marked_as_the_feature():
    assert Sentence("a bedroom and a room", "room").parts() == ("a bedroom and a ", "room", "")
    assert Sentence("a bedroom", "room").parts() == ("a bedroom", "", "")
