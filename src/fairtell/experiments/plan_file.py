"""Reading an experiment's YAML file. Every mistake is found here, before anything trains."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairtell.config.aliases import ALIASES
from fairtell.config.loading import find_config, read_yaml, suggestion, typed_settings
from fairtell.config.schema import KEY_TYPES, USE_ONLY_KEYS
from fairtell.config.values import to_bool
from fairtell.errors import FairtellError
from fairtell.experiments.options import listed, parse_pairs, pick, slug, whole_number
from fairtell.experiments.plan import DataSet, Experiment, PlannedRow, Settings
from fairtell.experiments.rows import MODEL_FREE_ROWS
from fairtell.experiments.search import CRITERIA, read_grid

FILE_KEYS = (
    "extends", "title", "settings", "datasets", "rows", "seeds", "reference", "pairs",
    "search", "search_by", "audit",
)  # fmt: skip
ROW_KEYS = ("seeds", "datasets", "like", "start_from", "search", "search_by", "own_decoding", "audit")
DATASET_KEYS = ("rows", "seeds")
# What compare decides for each run, or what no training reads.
NOT_SETTINGS = (
    "output_path",
    "overwrite",
    "resume",
    "init_ckpt",
    *(key for key in USE_ONLY_KEYS if key != "split"),
)


def read_experiment(name: str, options: dict[str, str], overrides: Settings) -> Experiment:
    """`options` are compare's own flags, and `overrides` the settings for every run."""
    path = find_config(name)
    raw = _document(path)
    if not raw.get("rows"):
        raise FairtellError(f"{path} is no experiment: it has no `rows`. See configs/paper_tables.yaml")
    with _within(str(path)):
        for key in raw:
            pick(key, FILE_KEYS, "key")
        rows: dict[str, PlannedRow] = {}
        for title, entry in _named(raw["rows"], "rows").items():
            with _within(f"row {title}"):
                rows[title] = _row(title, _mapping(entry, "a row"), raw, rows)
        datasets = {}
        for title, entry in _named(raw.get("datasets") or {"sample": ""}, "datasets").items():
            with _within(f"data set {title}"):
                datasets[title] = _dataset(title, entry, rows)
        for row in rows.values():
            row.datasets = row.datasets and [pick(one, datasets, "data set") for one in row.datasets]
        settings = run_settings(_mapping(raw.get("settings"), "settings"))
    if "dataset_path" in overrides:
        datasets = _own_data(overrides["dataset_path"])
    overrides = {key: value for key, value in overrides.items() if key != "dataset_path"}
    names = [*rows, *MODEL_FREE_ROWS]
    reference = options.get("reference", raw.get("reference"))
    experiment = Experiment(
        str(raw.get("title") or path.stem),
        settings,
        datasets,
        rows,
        overrides,
        pick(reference, names, "reference row") if reference else "",
        parse_pairs(options.get("pairs", raw.get("pairs")), names),
    )
    for row in rows.values():
        _finish_row(experiment, row, options, f"{path}: row {row.name}")
    return experiment


def run_settings(raw: Settings, also_known: tuple[str, ...] = ()) -> Settings:
    for key in raw:
        if key not in KEY_TYPES and key not in ALIASES:
            raise FairtellError(f"unknown key {key!r}{suggestion(str(key), [*also_known, *KEY_TYPES])}")
    settings = typed_settings(raw)
    for key in settings:
        if key in NOT_SETTINGS:
            cure = "Give the row `start_from`" if key == "init_ckpt" else "Leave it out"
            raise FairtellError(f"--{key} is no setting of an experiment's runs. {cure}")
    return settings


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except FairtellError as error:
        raise FairtellError(f"{place}: {error}") from None


def _document(path: Path, above: tuple[Path, ...] = ()) -> dict[Any, Any]:
    """The file over the one that it `extends`. Shared settings add up, and so do a row's."""
    if path.resolve() in above:
        raise FairtellError(f"{path} extends itself")
    raw = read_yaml(path)
    if not raw.get("extends") or not isinstance(raw["extends"], str):
        return raw
    beside = path.parent / raw["extends"]
    base = _document(beside if beside.is_file() else find_config(raw["extends"]), (*above, path.resolve()))
    with _within(str(path)):
        rows = _mapping(base.get("rows"), "rows")
        for name, entry in _mapping(raw.get("rows"), "rows").items():
            rows[name] = _mapping(rows.get(name), "a row") | _mapping(entry, "a row")
        settings = _mapping(base.get("settings"), "settings") | _mapping(raw.get("settings"), "settings")
    return base | raw | {"rows": rows, "settings": settings}


def _mapping(value: Any, what: str) -> dict[Any, Any]:
    if not isinstance(value, dict | None):
        raise FairtellError(f"{what} must hold lines of `key: value`, not {value!r}")
    return dict(value or {})


def _named(value: Any, what: str) -> dict[str, Any]:
    entries = {str(name): entry for name, entry in _mapping(value, what).items()}
    folders: dict[str, str] = {}
    for name in entries:
        if "," in name or " vs " in name or name in MODEL_FREE_ROWS:
            raise FairtellError(f"{name!r} holds a comma or ' vs ', or is a model-free row's name. Rename it")
        if (other := folders.setdefault(slug(name), name)) != name:
            raise FairtellError(f"{other!r} and {name!r} would share a folder. Rename one")
    return entries


def _row(name: str, entry: Settings, file: dict[str, Any], above: dict[str, PlannedRow]) -> PlannedRow:
    like, start = (
        pick(entry[k], above, "earlier row") if entry.get(k) else "" for k in ("like", "start_from")
    )
    if like and start and like != start:
        raise FairtellError("a fine-tuned row is like the row that it starts from. Leave out `like`")
    like, audit = like or start, entry.get("audit", file.get("audit", False))
    return PlannedRow(
        name,
        _row_settings({key: value for key, value in entry.items() if key not in ROW_KEYS}, ROW_KEYS),
        whole_number(entry.get("seeds", file.get("seeds", 1)), "seeds"),
        listed(entry["datasets"]) if "datasets" in entry else None,
        like,
        start,
        # A variant takes what its model's search chose, so that all else stays equal.
        read_grid(entry.get("search", None if like else file.get("search"))),
        pick(entry.get("search_by", file.get("search_by", "auto")), CRITERIA, "search_by"),
        to_bool("own_decoding", entry.get("own_decoding", False)),
        None if audit is False else _audit_flags({} if audit is True else _mapping(audit, "audit")),
    )


def _row_settings(raw: Settings, also_known: tuple[str, ...] = ()) -> Settings:
    settings = run_settings(raw, also_known)
    if "dataset_path" in settings or "split" in settings:
        raise FairtellError("rows share their data: set dataset_path and split under `datasets`")
    return settings


def _audit_flags(raw: Settings) -> Settings:
    flags = typed_settings(raw)
    if flags.keys() & {"ckpt", "output_path"}:
        raise FairtellError("compare sets ckpt and output_path for each audit. Leave them out")
    return flags


def _dataset(name: str, entry: Any, rows: dict[str, PlannedRow]) -> DataSet:
    entry = entry if isinstance(entry, dict) else {"dataset_path": entry}
    settings = run_settings({k: value for k, value in entry.items() if k not in DATASET_KEYS}, DATASET_KEYS)
    named = (
        entry["rows"] if isinstance(entry.get("rows"), dict) else dict.fromkeys(listed(entry.get("rows", [])))
    )
    per_row = {
        pick(row, rows, "row"): _row_settings(_mapping(own, f"row {row}")) for row, own in named.items()
    }
    return DataSet(
        name,
        settings,
        list(per_row) if "rows" in entry else None,
        whole_number(entry["seeds"], "seeds") if "seeds" in entry else None,
        per_row,
    )


def _own_data(text: str) -> dict[str, DataSet]:
    datasets = {}
    for source in [text] if Path(text).exists() else listed(text):
        path = Path(source).expanduser().absolute()
        stem = path.name.split(".")[0]
        name = slug(path.parent.name if stem == "reviews" else stem) if text else "sample"
        if name in datasets:
            raise FairtellError(f"--dataset_path names two data sets called {name}. Rename one file")
        datasets[name] = DataSet(name, typed_settings({"dataset_path": source}))
    return datasets


def _finish_row(experiment: Experiment, row: PlannedRow, options: dict[str, str], place: str) -> None:
    if "seeds" in options:
        row.seeds = whole_number(options["seeds"], "--seeds")
    search = pick(options.get("search", "true"), ("true", "false", "paper"), "--search value")
    if search == "false":
        row.search = {}
    elif search == "paper" and row.search:
        row.search, row.search_by = read_grid("paper"), "sum"
    row.search = {key: values for key, values in row.search.items() if key not in experiment.overrides}
    with _within(place):
        for dataset in experiment.datasets.values():
            for point in [{}, *({key: value} for key, values in row.search.items() for value in values)]:
                experiment.config(dataset, row, {row.name: point})
