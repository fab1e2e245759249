import json

import pandas as pd
import pytest
from experiments.made_up import make_run

from fairtell.cli import main
from fairtell.experiments.survey import parse_answer
from fairtell.ranking.shop import Shop
from fairtell.storage.run_folder import note_export


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    home = tmp_path_factory.mktemp("survey")
    runs = [make_run(home / "weakmodel", 0, debias="none"), make_run(home / "strongmodel", 1)]
    assert main(["survey", *runs, "--output_path", str(home), "--cases", "12"]) == 0
    return home


@pytest.fixture
def filled(survey):
    """A judge who gives the empty sentence 2 and 1, and any other 5 and 4."""
    sheet = pd.read_csv(survey / "sheet.csv")
    good = sheet["explanation"] != "it was fine"
    sheet[sheet.columns[-2]], sheet[sheet.columns[-1]] = 2 + 3 * good, 1 + 3 * good
    return sheet.astype(object)


def score(survey, *paths):
    code = main(
        ["survey", *map(str, paths), "--key_path", str(survey), "--output_path", str(paths[0].parent)]
    )
    return None if code else pd.read_csv(paths[0].parent / "tables/table5.csv").set_index("Row")


def test_the_sheet_is_blind_and_shuffled(survey, filled):
    assert "model" not in (survey / "sheet.csv").read_text()
    key = json.loads((survey / "key.json").read_text())["rows"]
    weak = filled["id"].isin(key["weakmodel"].values()).tolist()
    assert sum(weak) == 12 and len(weak) == 24
    assert len(set(weak[:12])) == len(set(weak[::2])) == 2


def test_a_key_is_not_replaced_and_a_shared_sentence_is_judged_once(survey, tmp_path, capsys):
    twins = [str(survey / "strongmodel"), make_run(tmp_path / "twin", 1, lr=0.1)]
    assert main(["survey", *twins, "--output_path", str(survey)]) == 1
    assert "holds a survey" in capsys.readouterr().err
    assert main(["survey", *twins, "--output_path", str(tmp_path), "--cases", "5"]) == 0
    assert len(pd.read_csv(tmp_path / "sheet.csv")) == 5


def test_a_case_is_drawn_only_if_every_models_sentence_may_be_shown(survey, tmp_path, capsys):
    runs = [str(survey / "strongmodel"), make_run(tmp_path / "talker", 1, lr=0.1)]
    rows = pd.read_csv(tmp_path / "talker/predictions.csv")
    rows.loc[1:, "generated"] = "kind quillfeather carried the bags"
    rows.to_csv(tmp_path / "talker/predictions.csv", index=False)
    assert main(["survey", *runs, "--output_path", str(tmp_path)]) == 0
    assert pd.read_csv(tmp_path / "sheet.csv")["explanation"].tolist() == [rows["generated"][0]]
    always = make_run(tmp_path / "always", 1, " quillfeather")
    assert main(["survey", always, "--output_path", str(tmp_path / "none")]) == 1
    assert "no case can be shown" in capsys.readouterr().err


def test_no_judge_sees_what_an_export_hid(tmp_path, capsys):
    run = make_run(tmp_path / "run", 0)
    note_export(tmp_path / "run", tmp_path / "model.json", Shop({}, [("", "fine")]))
    assert main(["survey", run, "--output_path", str(tmp_path)]) == 1
    assert "no case can be shown" in capsys.readouterr().err


def below_a_title(sheet, path):
    path.write_text("Second judge\n\n" + sheet.to_csv(index=False) + ",,,,mean,3.5\n")


def workbook(sheet, path):
    pytest.importorskip("openpyxl")
    sheet.to_excel(path, index=False)


def as_floats(sheet):
    return sheet.astype(dict.fromkeys(sheet.columns[-2:], float))


@pytest.mark.parametrize(
    "save",
    [
        lambda sheet, path: sheet.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
        lambda sheet, path: as_floats(sheet).to_csv(
            path, index=False, sep=";", decimal=",", encoding="cp1252"
        ),
        lambda sheet, path: sheet.to_csv(path, index=False, sep="\t", encoding="utf-16"),
        lambda sheet, path: sheet.sort_values("item").iloc[:, ::-1].to_csv(path),
        lambda sheet, path: sheet.assign(**{"Q1 comment": "hm, 3?"}).to_csv(path, index=False),
        lambda sheet, path: sheet.iloc[:, [0, -2, -1]].set_axis(["ID ", "Q1", "q2"], axis=1).to_csv(path),
        below_a_title,
        workbook,
    ],
)
def test_sheets_as_people_save_them(survey, filled, tmp_path, save):
    path = tmp_path / ("judge.xlsx" if save is workbook else "judge.csv")
    save(filled, path)
    scores = score(survey, path)
    assert scores[["Q1", "Q2", "Q1 answers"]].values.tolist() == [[2, 1, 12], [5, 4, 12]]
    assert scores.loc["strongmodel", "Q1 p"] < 0.05


def test_a_judge_who_skips_one_model_cannot_tilt_the_table(survey, filled, tmp_path, capsys):
    filled.to_csv(tmp_path / "a.csv")
    filled[filled["explanation"] != "it was fine"].replace({5: 1, 4: 1}).to_csv(tmp_path / "b.csv")
    assert score(survey, tmp_path / "a.csv", tmp_path / "b.csv")["Q1"].tolist() == [2, 5]
    assert "24 of 48 answers are missing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sheet: sheet.replace({5: 7}), "'7' is no answer"),
        (lambda sheet: sheet.assign(id=sheet["id"] + "0"), "line 2: the id"),
        (lambda sheet: pd.concat([sheet, sheet]), "comes twice"),
        (lambda sheet: sheet.iloc[:, :-1], "column called Q2"),
        (lambda sheet: sheet.replace(dict.fromkeys(range(6), "")), "holds no answers"),
    ],
)
def test_spoilt_sheets(survey, filled, tmp_path, capsys, spoil, message):
    spoil(filled).to_csv(tmp_path / "judge.csv", index=False)
    assert score(survey, tmp_path / "judge.csv") is None
    assert message in capsys.readouterr().err


def test_answers():
    assert {parse_answer(cell) for cell in ("4", "4,0", "4/5", " Agree", "4 - agree", "4 (agree)", "４")} == {
        4
    }
    assert parse_answer("n/a") is None
    for cell in ("0", "4.5", "3-4", "45", "-4", "2 agree", "4/10", "yes"):
        with pytest.raises(ValueError):
            parse_answer(cell)
