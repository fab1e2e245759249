"""The `survey` command: a blinded sheet with the two questions of the paper's Table 5."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairtell.config.values import to_bool
from fairtell.data.tables import write_csv
from fairtell.errors import FairtellError
from fairtell.experiments.answers import KEY_FORMAT, QUESTIONS, score_sheets
from fairtell.experiments.compare import report_folder
from fairtell.experiments.corpus import check_same_rows
from fairtell.experiments.folders import read_rows
from fairtell.experiments.options import check_flags, digest, whole_number
from fairtell.files import write_json

WRITING_FLAGS = ("output_path", "cases", "seed", "overwrite")
SCORING_FLAGS = ("key_path", "output_path", "reference")
CASES = 50  # as in the paper
SCALE = "(1 strongly disagree, 2 disagree, 3 neutral, 4 agree, 5 strongly agree)"
SHEET, KEY = "sheet.csv", "key.json"


def run_survey(flags: dict[str, str], bare: list[str]) -> None:
    check_flags(flags, [*WRITING_FLAGS, *SCORING_FLAGS], "survey")
    scoring = "key_path" in flags
    for flag in flags:
        if flag not in (SCORING_FLAGS if scoring else WRITING_FLAGS):
            raise FairtellError(
                f"--{flag} is for {'writing a sheet' if scoring else 'scoring, with --key_path'}"
            )
    if not bare:
        raise FairtellError("name run folders, or filled sheets with --key_path; see fairtell survey --help")
    if scoring:
        key = Path(flags["key_path"]).expanduser()
        key = key / KEY if key.is_dir() else key
        folder = report_folder(flags.get("output_path") or str(key.parent / "results"))
        score_sheets([Path(name).expanduser() for name in bare], key, folder, flags.get("reference", ""))
    else:
        _write_sheet(flags, bare)


def _write_sheet(flags: dict[str, str], arguments: list[str]) -> None:
    for name in arguments:
        if Path(name).is_file() and Path(name).suffix != ".ckpt":
            raise FairtellError(f"{name} is no run folder. To score a filled sheet, add --key_path {KEY}")
    folder = report_folder(flags.get("output_path") or "outputs/survey")
    if not to_bool("overwrite", flags.get("overwrite", False)) and any(
        (folder / n).exists() for n in (SHEET, KEY)
    ):
        raise FairtellError(
            f"{folder} holds a survey, whose sheets cannot be scored without its key. "
            "Choose another --output_path, or add --overwrite true"
        )
    cases = whole_number(flags.get("cases", CASES), "--cases")
    rng = np.random.default_rng(whole_number(flags.get("seed", 0), "--seed", least=0))
    runs = {name: seeds[0] for name, seeds in read_rows(arguments, {}).items()}
    check_same_rows(list(runs.values()))
    lines: dict[str, list[str]] = {}
    key: dict[str, dict[str, str]] = {name: {} for name in runs}  # each row's line, by case
    first = next(iter(runs.values()))
    drawn = rng.permutation(len(first.predictions))[:cases].tolist()
    for name, run in runs.items():
        if not run.writes:
            raise FairtellError(f"{run.folder} predicts ratings only, so it has no sentences to judge")
        for at in drawn:
            shown = run.predictions.iloc[at][["item", "feature", "generated"]].tolist()
            # The id tells nothing of the model, and a sentence that two models wrote is judged once.
            line = f"x{digest(at, shown, length=12)}"
            lines[line], key[name][str(at)] = shown, line
    sheet = pd.DataFrame(
        [[line, *lines[line], "", ""] for line in rng.permutation(sorted(lines)).tolist()],
        columns=[
            "id",
            "item",
            "feature",
            "explanation",
            *(f"{q}: {text} {SCALE}" for q, text in QUESTIONS.items()),
        ],
    )
    synthetic = bool(first.metrics["about"].get("synthetic"))
    write_json(folder / KEY, {"format_version": KEY_FORMAT, "synthetic": synthetic, "rows": key})
    write_csv(sheet, folder / SHEET)
    print(
        f"Wrote {len(sheet)} explanations of {len(drawn)} cases to {folder / SHEET}. Give each judge a copy, "
        f"and keep {KEY} from them.\nThen: fairtell survey FILLED... --key_path {folder / KEY}"
    )
