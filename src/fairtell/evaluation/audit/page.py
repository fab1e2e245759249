"""An audit's findings, for the screen and as `fairness.html`."""

from pathlib import Path

from fairtell.evaluation.audit.findings import Findings
from fairtell.fairness.measures import FEWEST_ROWS
from fairtell.report import (
    Block,
    Cell,
    Chart,
    Heading,
    Number,
    Panel,
    Sentence,
    Series,
    Table,
    Text,
    write_page,
)
from fairtell.report.formats import screen_table
from fairtell.report.measures import GAPS, SYNTHETIC, glossary

GAPS_NOTE = (
    "Lower is fairer. DDP has a star if shuffled groups rarely reach it (p < 0.05). A model that "
    "ignores the attribute has an Ind-CF of 0 and can still have a large DDP."
)
MEANS_NOTE = (
    "A gap also closes when every group gets worse, so compare these between models. "
    f"Groups of under {FEWEST_ROWS} rows are left out of DDP and Grp-CF, if two larger ones remain."
)


def audit_page(path: Path, found: Findings) -> None:
    about = found["about"]
    blocks: list[Block] = [
        Text(
            f"Q is {about['quality']}. {about['rows']:,} {about['split']} rows, each with "
            f"{about['audit_samples']} top-{about['top_k']} samples and one {about['search']} sentence. "
            f"Brackets hold 95% intervals. The weights are {about['checkpoint']} of run {about['run']}, "
            f"trained with --fairness {about['fairness']}."
        )
    ]
    if not about["finished"]:
        blocks.append(Text("Training has not finished. Go on with --resume true.", warning=True))
    if about["synthetic"]:
        blocks.append(Text(SYNTHETIC, warning=True))
    for one in found["attributes"].values():
        blocks += _section(one, _views(one, about["search"]))
    write_page(path, f"Fairness audit: {', '.join(found['attributes'])}", [*blocks, glossary(blocks)])


def describe(found: Findings) -> str:
    about = found["about"]
    source = " of the synthetic sample" if about["synthetic"] else ""
    lines = [f"{about['rows']:,} {about['split']} rows{source}; Q is {about['quality']}"]
    for one in found["attributes"].values():
        views = _views(one, about["search"])
        rows = _gap_rows(views, "n/a") + [[f"mean Q of {row[0]}", *row[2:]] for row in _mean_rows(views)]
        lines += [screen_table(Table(_title(one), ["Measure", *views], rows)), _probe(one)]
    return "\n".join(lines)


def _title(one: Findings) -> str:
    return f"{one['attribute']} ({one['side']} side)"


def _views(one: Findings, search: str) -> dict[str, Findings]:
    views = {"sampled": one, search: one["searched"], "attribute withheld": one["withheld"]}
    views["as served"] = one.get("served")
    return {name: view for name, view in views.items() if view} | {"training text": one["data"]}


def _section(one: Findings, views: dict[str, Findings]) -> list[Block]:
    blocks: list[Block] = [Heading(_title(one))]
    if one["ind_cf"] is None:
        blocks.append(
            Text("This model does not read the attribute, so nothing can be swapped. Judge by DDP.")
        )
    panels = [
        Panel(
            name, "Q", [Series(label, shown["quality"], y) for label, y in shown["shares"].items()], "Share"
        )
        for name, shown in ((name, view["distribution"]) for name, view in views.items())
    ]
    search = list(views)[1]
    return [
        *blocks,
        Table("Gaps in Q", ["Measure", *views], _gap_rows(views), GAPS_NOTE),
        Table("Mean Q of each group", ["Group", "Rows", *views], _mean_rows(views), MEANS_NOTE),
        Text(_probe(one)),
        Chart("Distribution of Q in each group", panels),
        _sentences(f"Sentences drawn at random: {search}", one["searched"]["examples"]),
        _sentences("Sentences drawn at random: sampled", one["examples"]),
    ]


def _gap_rows(views: dict[str, Findings], undefined: str = "not applicable") -> list[list[Cell]]:
    def cell(view: Findings, key: str) -> Cell:
        if view[key] is None:
            return undefined
        low, high = view["intervals"].get(key, (None, None))
        return Number(view[key], 3, low, high, view["ddp_p_value"] if key == "ddp" else None)

    return [[gap.label, *(cell(view, key) for view in views.values())] for key, gap in GAPS.items()]


def _mean_rows(views: dict[str, Findings]) -> list[list[Cell]]:
    def cell(view: Findings, group: str) -> Cell:
        if group not in view["mean_quality"]:
            return None
        return Number(view["mean_quality"][group], 2, *view["intervals"]["mean_quality"][group])

    groups = dict.fromkeys(group for view in views.values() for group in view["rows"])
    rows = views["sampled"]["rows"]
    return [[group, rows.get(group, 0), *(cell(view, group) for view in views.values())] for group in groups]


def _probe(one: Findings) -> str:
    if one["probe_accuracy"] is None:
        return f"The groups have too few {one['side']}s to train a probe."
    low, high = one["probe_interval"]
    return (
        f"A fresh probe reads the attribute off the {one['side']} embeddings with a balanced accuracy of "
        f"{one['probe_accuracy']:.0%} [{low:.0%}, {high:.0%}]. Chance is {one['probe_chance']:.0%}."
    )


def _sentences(title: str, examples: list[Findings]) -> Table:
    rows: list[list[Cell]] = []
    for one in examples:
        rows.append([one["group"], Sentence(one["sentence"], one["feature"]), Number(one["quality"])])
        if "swapped_to" in one:
            swapped = Sentence(one["swapped_sentence"], one["feature"])
            rows[-1] += [one["swapped_to"], swapped, Number(one["swapped_quality"])]
    header = ["Group", "As it is", "Q", "Swapped to", "Under the swap", "Q"]
    return Table(title, header[: len(rows[0])], rows)
