"""The `survey` command: a blinded sheet with the two questions of the paper's Table 5."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from fairtell.data.tables import write_csv
from fairtell.errors import FairtellError
from fairtell.experiments.answers import KEY_FORMAT, QUESTIONS, score_sheets
from fairtell.experiments.corpus import check_same_rows
from fairtell.experiments.folders import read_rows, report_folder
from fairtell.experiments.options import Form, digest
from fairtell.files import write_json

SCALE = "(1 strongly disagree, 2 disagree, 3 neutral, 4 agree, 5 strongly agree)"
SHEET, KEY = "sheet.csv", "key.json"


class Flags(Form):
    output_path: str = ""
    cases: PositiveInt = 50  # as in the paper
    seed: NonNegativeInt = 0
    overwrite: bool = False
    key_path: str = ""
    reference: str = ""


def run_survey(given: dict[str, str], bare: list[str]) -> None:
    flags, scoring = Flags.parse(given, "survey"), "key_path" in given
    for flag in sorted(given.keys() & ({"cases", "seed", "overwrite"} if scoring else {"reference"})):
        raise FairtellError(f"--{flag} is for {'writing a sheet' if scoring else 'scoring, with --key_path'}")
    if not bare:
        raise FairtellError("name run folders, or filled sheets with --key_path; see fairtell survey --help")
    if not scoring:
        return _write_sheet(flags, bare)
    key = Path(flags.key_path).expanduser()
    key = key / KEY if key.is_dir() else key
    folder = report_folder(flags.output_path or str(key.parent / "results"))
    score_sheets([Path(name).expanduser() for name in bare], key, folder, flags.reference)


def _write_sheet(flags: Flags, arguments: list[str]) -> None:
    for name in arguments:
        if Path(name).is_file() and Path(name).suffix != ".ckpt":
            raise FairtellError(f"{name} is no run folder. To score a filled sheet, add --key_path {KEY}")
    folder = report_folder(flags.output_path or "outputs/survey")
    if not flags.overwrite and any((folder / name).exists() for name in (SHEET, KEY)):
        raise FairtellError(
            f"{folder} holds a survey, whose sheets cannot be scored without its key. "
            "Choose another --output_path, or add --overwrite true"
        )
    rng = np.random.default_rng(flags.seed)
    runs = {name: seeds[0] for name, seeds in read_rows(arguments, {}).items()}
    first = check_same_rows(list(runs.values()))
    lines: dict[str, list[str]] = {}
    key: dict[str, dict[str, str]] = {name: {} for name in runs}  # each row's line, by case
    drawn = rng.permutation(len(first.predictions))[: flags.cases].tolist()
    for name, run in runs.items():
        if not run.writes:
            raise FairtellError(f"{run.folder} predicts ratings only, so it has no sentences to judge")
        for at in drawn:
            shown = run.predictions.iloc[at][["item", "feature", "generated"]].tolist()
            # The id tells nothing of the model, and a sentence that two models wrote is judged once.
            line = f"x{digest(at, shown, length=12)}"
            lines[line], key[name][str(at)] = shown, line
    columns = [
        "id",
        "item",
        "feature",
        "explanation",
        *(f"{q}: {text} {SCALE}" for q, text in QUESTIONS.items()),
    ]
    shuffled = rng.permutation(sorted(lines)).tolist()
    sheet = pd.DataFrame([[line, *lines[line], "", ""] for line in shuffled], columns=columns)
    synthetic = bool(first.metrics["about"].get("synthetic"))
    write_json(folder / KEY, {"format_version": KEY_FORMAT, "synthetic": synthetic, "rows": key})
    write_csv(sheet, folder / SHEET)
    print(
        f"Wrote {len(sheet)} explanations of {len(drawn)} cases to {folder / SHEET}. Give each judge a copy, "
        f"and keep {KEY} from them.\nThen: fairtell survey FILLED... --key_path {folder / KEY}"
    )
