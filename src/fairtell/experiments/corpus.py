"""The rows of one data set, once it is certain that they were scored on the same examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from fairtell.data.prepared import Prepared, load_prepared
from fairtell.errors import FairtellError
from fairtell.experiments.finished import ScoredRun
from fairtell.experiments.options import Pair, slug
from fairtell.experiments.rows import Row, model_free_rows, model_row

EXAMPLE = ["user", "item", "feature", "rating"]


@dataclass(eq=False)
class Corpus:
    name: str
    split: str
    data: Prepared
    rows: dict[str, Row]
    reference: str
    pairs: list[Pair]

    @property
    def test(self) -> pd.DataFrame:
        return self.data.tables[self.split]

    @property
    def models(self) -> list[Row]:
        return [row for row in self.rows.values() if row.runs]

    @property
    def leading(self) -> list[Row]:
        """The models that get a line in a chart: too many would hide each other."""
        main = [row for row in self.models if not row.like]
        return main if len(main) > 2 and len(self.models) > 8 else self.models

    def title(self, text: str) -> str:
        return f"{text} ({self.name}{', synthetic' * self.data.synthetic})"

    def file(self, name: str) -> str:
        return f"{slug(self.name)}-{name}"


def build_corpus(
    name: str,
    runs: Mapping[str, list[ScoredRun]],
    reference: str = "",
    pairs: Sequence[Pair] = (),
    likes: Mapping[str, str] | None = None,
) -> Corpus:
    """The reference is by default the first row that writes sentences."""
    everyone = [run for seeds in runs.values() for run in seeds]
    check_same_rows(everyone)
    first = everyone[0]
    data, split = load_prepared(first.folder / "data"), first.metrics["about"]["split"]
    test = data.tables[split]
    if any(test[key].tolist() != first.predictions[key].tolist() for key in ("user", "item")):
        raise FairtellError(
            f"the predictions of {first.folder} are not for its data. Run `fairtell eval` again"
        )
    rows = [model_row(row, seeds, (likes or {}).get(row, "")) for row, seeds in runs.items()]
    named = {row.name: row for row in [*rows, *model_free_rows(everyone, data.train, test)]}
    for row in rows:
        row.like = row.like if row.like in named else ""
    reference = reference or next((row for row in rows if row.sentences), rows[0]).name
    present = [pair for pair in dict.fromkeys(pairs) if set(pair) <= set(named)]
    return Corpus(name, split, data, named, reference if reference in named else "", present)


def check_same_rows(runs: Sequence[ScoredRun]) -> None:
    first, writer = runs[0], next((run for run in runs if run.writes), runs[0])
    for run in runs:
        ours, theirs = (one.metrics["about"]["split"] for one in (first, run))
        if ours != theirs:
            raise FairtellError(
                f"{first.folder} was scored on {ours} rows and {run.folder} on {theirs} rows. "
                "Run `fairtell eval` on both with the same --split"
            )
        if any(run.predictions[key].tolist() != first.predictions[key].tolist() for key in EXAMPLE):
            raise FairtellError(
                f"{first.folder} and {run.folder} have different {ours} rows, so they cannot be compared. "
                "Train both on the same data with the same --split_seed"
            )
        if run.writes and run.predictions["reference"].tolist() != writer.predictions["reference"].tolist():
            raise FairtellError(
                f"{writer.folder} and {run.folder} were scored against different reference sentences. "
                "Train both on the same data with the same --seq_max_len and --vocab_size"
            )
