"""The `audit` command: from a run folder to `fairness.json`, `fairness.html` and the screen."""

from dataclasses import replace
from pathlib import Path

from fairtell.config import OVERRIDABLE_KEYS, Config
from fairtell.config.settings.training import RATING_MODELS
from fairtell.errors import FairtellError
from fairtell.evaluation.audit.findings import Findings, audit
from fairtell.evaluation.results import check_free
from fairtell.fairness.attributes import with_attributes
from fairtell.fairness.measures import FEWEST_ROWS
from fairtell.files import write_json
from fairtell.report.blocks import Block, Cell, Number, Sentence, Table, Text
from fairtell.report.charts import Chart, Panel, Series
from fairtell.report.formats import on_screen, write_page
from fairtell.report.measures import GAPS, cautions
from fairtell.storage.runs import open_run

FINDINGS, PAGE = "fairness.json", "fairness.html"
GAPS_NOTE = (
    "Lower is fairer. Brackets hold 95% intervals. DDP has a star if shuffled groups rarely reach it "
    "(p < 0.05). A model that ignores the attribute has an Ind-CF of 0 and can still have a large DDP."
)
MEANS_NOTE = (
    "A gap also closes when every group gets worse, so compare these between models. "
    f"Groups of under {FEWEST_ROWS} rows are left out of DDP and Grp-CF, if two larger ones remain."
)


def run_audit(config: Config) -> None:
    run = open_run(config.ckpt, config, (*OVERRIDABLE_KEYS, "attribute", "quality", "max_groups"))
    # Here --dataset_path only supplies columns, so it need not be the very data of the run.
    data = replace(run, config=replace(run.config, given=config.given - {"dataset_path"})).load_data()
    if run.config.model in RATING_MODELS or not data.has_text:
        kind = "rating" if data.has_ratings else "ranking"
        raise FairtellError(f"{run.folder} holds a {kind} model, which writes no sentences to audit")
    if not run.config.attribute_names:
        carried = ", ".join(data.attributes) or "none; name a file that has one with --dataset_path"
        raise FairtellError(f"audit needs --attribute COLUMN. The run's data has: {carried}")
    run.check_quality_is_asked_for()
    folder = Path(config.output_path or run.folder)
    check_free(folder, run, (FINDINGS, PAGE), "Choose another --output_path")
    found = audit(run, with_attributes(data, run.config))
    write_json(folder / FINDINGS, found)
    about = found["about"]
    method = Text(
        f"Q is {about['quality']}. {about['rows']:,} {about['split']} rows, each with "
        f"{about['audit_samples']} top-{about['top_k']} samples and one {about['search']} sentence. "
        f"The weights are {about['checkpoint']} of run {about['run']}, "
        f"trained with --fairness {about['fairness']}."
    )
    sections = {"": [method, *cautions(about["synthetic"], about["finished"])]}
    print(on_screen(sections[""]), end="\n\n")
    search = about["search"]
    for name, one in found["attributes"].items():
        figures = _figures(one, search)
        sentences = _sentences(search, one["searched"]["examples"]), _sentences("sampled", one["examples"])
        sections[f"{name} ({one['side']} side)"] = [*figures, *sentences]
        print(on_screen(figures), end="\n\n")
    write_page(folder / PAGE, f"Fairness audit: {', '.join(found['attributes'])}", sections)
    print(f"Wrote {FINDINGS} and {PAGE} to {folder}")


def _figures(one: Findings, search: str) -> list[Block]:
    views = {"sampled": one, search: one["searched"], "attribute withheld": one["withheld"]}
    views |= {"as served": one["served"], "training text": one["data"]}
    views = {name: view for name, view in views.items() if view}
    gaps = [
        {"Measure": gap.label, **{name: _gap(view, key) for name, view in views.items()}}
        for key, gap in GAPS.items()
    ]
    means = [
        {"Group": group, "Rows": one["rows"].get(group, 0)} | {k: _mean(v, group) for k, v in views.items()}
        for group in dict.fromkeys(group for view in views.values() for group in view["rows"])
    ]
    panels = [
        Panel(name, "Q", [Series(group, bins["quality"], y) for group, y in bins["shares"].items()], "Share")
        for name, bins in ((name, view["distribution"]) for name, view in views.items())
    ]
    unread = Text("This model does not read the attribute, so nothing can be swapped. Judge by DDP.")
    return [
        *([unread] if one["ind_cf"] is None else []),
        Table(f"Gaps in Q by {one['attribute']}", gaps, GAPS_NOTE),
        Table("Mean Q of each group", means, MEANS_NOTE),
        Text(_probe(one)),
        Chart("Distribution of Q in each group", panels),
    ]


def _gap(view: Findings, key: str) -> Cell:
    if view[key] is None:
        return "not applicable"
    low, high = view["intervals"].get(key, (None, None))
    return Number(view[key], low, high, view["ddp_p_value"] if key == "ddp" else None, digits=3)


def _mean(view: Findings, group: str) -> Cell:
    if group not in view["mean_quality"]:
        return None
    return Number(view["mean_quality"][group], *view["intervals"]["mean_quality"][group])


def _probe(one: Findings) -> str:
    if one["probe_accuracy"] is None:
        return f"The groups have too few {one['side']}s to train a probe."
    low, high = one["probe_interval"]
    return (
        f"A fresh probe reads the attribute off the {one['side']} embeddings with a balanced accuracy of "
        f"{one['probe_accuracy']:.0%} [{low:.0%}, {high:.0%}]. Chance is {one['probe_chance']:.0%}."
    )


def _sentences(decoding: str, examples: list[Findings]) -> Table:
    lines = []
    for one in examples:
        own = Sentence(one["sentence"], one["feature"])
        lines.append({"Group": one["group"], "As it is": own, "Q": Number(one["quality"])})
        if "swapped_to" in one:
            swapped, q = Sentence(one["swapped_sentence"], one["feature"]), Number(one["swapped_quality"])
            lines[-1] |= {"Swapped to": one["swapped_to"], "Under the swap": swapped, "Its Q": q}
    return Table(f"Sentences drawn at random: {decoding}", lines)
