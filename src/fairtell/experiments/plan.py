"""An experiment's YAML file: which rows run on which data sets. Mistakes are found before any training."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt

from fairtell.config import CALL_KEYS, DATA_KEYS, DECODING_KEYS, FINE_TUNING_KEYS, Config, make_config
from fairtell.config.loading import find_config, read_yaml
from fairtell.config.schema import USE_ONLY_KEYS
from fairtell.config.settings.training import RATING_MODELS
from fairtell.config.values import convert, typed_settings
from fairtell.errors import FairtellError
from fairtell.experiments.options import (
    MODEL_FREE_ROWS,
    Form,
    Settings,
    data_name,
    listed,
    parse_pairs,
    pick,
    slug,
    within,
)
from fairtell.experiments.outputs import name_files

Grid = dict[str, list[Any]]

EVAL_KEYS = ("split", "nli_model", "nli_rows")
PAPER_GRID: Grid = {
    "lr": [0.1, 0.01, 0.001],
    "hidden_size": [32, 64, 128, 256],
    "rating_reg": [0.0001, 0.001, 0.01, 0.1, 1, 10, 100, 1000],
}
NOT_SEARCHED = ("dataset_path", "model", "seed", *FINE_TUNING_KEYS)  # fine-tuning logs no epochs
CRITERIA = {"auto": "perplexity", "perplexity": "perplexity", "mse": "MSE", "sum": "MSE + log perplexity"}
# What compare decides for each run, or what no training reads.
NOT_SETTINGS = {"output_path", "overwrite", "resume", "init_ckpt", *USE_ONLY_KEYS} - {*EVAL_KEYS}
Lines = Annotated[Settings, BeforeValidator(lambda value: {} if value is None else value)]
Fold = Annotated[
    int | str | None, BeforeValidator(lambda v: "all" if str(v).lower() == "all" else convert("fold", v))
]


def read_grid(value: Any) -> Grid:
    if not value:
        return {}
    if value != "paper" and not isinstance(value, dict):
        raise FairtellError(f"search must be `paper`, or map settings to lists of values, not {value!r}")
    grid: Grid = {}
    for name, values in (PAPER_GRID if value == "paper" else value).items():
        if not listed(values):
            raise FairtellError(f"search has no values for {name}")
        for one in listed(values):
            for key, typed in typed_settings({name: one}).items():
                if key in (*CALL_KEYS, *DATA_KEYS, *DECODING_KEYS, *NOT_SEARCHED):
                    raise FairtellError(f"validation losses cannot choose {key}. Give each value a row")
                grid[key] = list(dict.fromkeys([*grid.get(key, []), typed]))
    return grid


def grid_points(grid: Grid, config: Config) -> list[Settings]:
    if grid == PAPER_GRID and config.model in RATING_MODELS:  # one loss, and no layer but the factors
        grid = {"lr": grid["lr"], "id_emsize": grid["hidden_size"]}
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def describe(point: Settings) -> str:
    return " ".join(f"--{key} {value}" for key, value in point.items())


class DataSet(Form, extra="allow"):  # further keys are settings of `train`
    rows: Annotated[
        dict[str, Lines] | None,
        BeforeValidator(lambda v: v if isinstance(v, dict) else dict.fromkeys(listed(v))),
    ] = None  # None for all
    seeds: PositiveInt | None = None  # at the most
    fold: Fold = None


class Row(Form, extra="allow"):
    seeds: PositiveInt = 1
    datasets: Annotated[list[str] | None, BeforeValidator(listed)] = None  # None for all
    like: str | None = None  # the row whose settings, with those that its search chose, come first
    start_from: str | None = None  # the row whose trained model this one fine-tunes
    search: Annotated[Grid, BeforeValidator(read_grid)] = Field(default={})
    search_by: Annotated[str, BeforeValidator(lambda name: pick(name, CRITERIA, "search_by"))] = "auto"
    own_decoding: bool = False
    audit: Annotated[
        Settings | None, BeforeValidator(lambda v: None if v is False else {} if v in (True, None) else v)
    ] = None


class File(Form):
    extends: str | None = None
    title: str | None = None
    shared: Lines = Field(default={}, alias="settings")
    datasets: Lines = Field(default={})
    rows: Annotated[dict[str, Lines], BeforeValidator(lambda value: value or {})] = Field(default={})
    reference: str | None = None
    pairs: Any = None
    # For every row that does not set them, and checked there.
    seeds: Any = 1
    search: Any = None
    search_by: Any = "auto"
    audit: Any = False


class Flags(Form, extra="allow"):
    """Of `compare`. Further flags are settings for every run."""

    config_path: str = ""
    output_path: str = ""
    reference: str | None = None
    pairs: str | None = None
    rows: str | None = None
    datasets: str | None = None
    seeds: PositiveInt | None = None
    fold: Fold = None
    bertscore_model: str = ""
    search: Annotated[
        str, BeforeValidator(lambda v: pick(v, ("true", "false", "paper"), "--search value"))
    ] = "true"
    tables_only: bool = False
    overwrite: bool = False
    resume: bool = True


class Experiment:
    def __init__(self, flags: Flags, others: Sequence[str] = ()) -> None:
        path = find_config(flags.config_path)
        file, self.overrides = _read(path), dict(_checked(flags.settings))
        if not file.rows:
            raise FairtellError(f"{path} is no experiment: it has no `rows`. See configs/paper_tables.yaml")
        self.title, own_data = file.title or path.stem, self.overrides.pop("dataset_path", None)
        self.rows: dict[str, Row] = {}
        with within(str(path)):
            self.settings = _checked(typed_settings(file.shared))
            listing = _named(file.datasets or {"sample": ""})
            wholes = {name: _dataset(name, entry, file.rows) for name, entry in listing.items()}
        self.datasets: dict[str, DataSet] = {}
        self.whole: dict[str, str] = {}  # the data set that each is, or is a fold of
        for name, data in (wholes if own_data is None else _own_data(own_data)).items():
            for part, fold in self._folds(name, data, flags.fold or data.fold).items():
                self.datasets[part], self.whole[part] = data.model_copy(update={"fold": fold}), name
        with within(str(path)):
            for name, entry in _named(file.rows).items():
                with within(f"row {name}"):
                    self._add_row(name, entry, file, flags)
        files = name_files(others, self.rows)
        self.files = {name: {row: self._paths(name, files[row]) for row in files} for name in self.datasets}
        names = [*self.rows, *files, *MODEL_FREE_ROWS]
        reference = file.reference if flags.reference is None else flags.reference
        self.reference = pick(reference, names, "reference row") if reference else ""
        self.pairs = parse_pairs(file.pairs if flags.pairs is None else flags.pairs, names)

    def _folds(self, name: str, data: DataSet, fold: int | str | None) -> dict[str, int | str | None]:
        """With `all`, each index folder is a data set of its own."""
        if fold != "all":
            return {name: fold}
        source = Path((self.settings | data.settings).get("dataset_path") or "")
        indexes = (source if source.is_dir() else source.parent).glob("[1-9]*/train.index")
        folds = sorted(int(one.parent.name) for one in indexes if one.parent.name.isdecimal())
        if not (folds and source.parts):
            raise FairtellError(f"--fold all needs index folders such as 1/train.index, which {name} lacks")
        return {f"{name} fold {number}": number for number in folds}

    def _paths(self, dataset: str, paths: list[Path]) -> list[Path]:
        """Another system's files for this data set, with {data} and {fold} filled in."""
        whole, fold = self.whole[dataset], str(self.config(dataset, next(iter(self.rows)), {}).fold)
        paths = [Path(str(path).replace("{data}", whole).replace("{fold}", fold)) for path in paths]
        for path in (path for path in paths if not path.is_file()):
            raise FairtellError(f"{path} is no file. Beside --config_path, name only other systems' outputs")
        return paths

    def _add_row(self, name: str, entry: Settings, file: File, flags: Flags) -> None:
        shared = file.model_dump(include={"seeds", "search", "search_by", "audit"})
        if entry.get("like") or entry.get("start_from"):
            # A variant takes what its model's search chose, so that all else stays equal.
            shared["search"] = None
        row = Row.parse(shared | entry)
        _checked(row.settings, of_row=True)
        like, start = (one and pick(one, self.rows, "earlier row") for one in (row.like, row.start_from))
        if like and start and like != start:
            raise FairtellError("a fine-tuned row is like the row that it starts from. Leave out `like`")
        row.like, row.start_from, row.seeds = like or start, start, flags.seeds or row.seeds
        row.datasets = row.datasets and [
            pick(one, file.datasets or ["sample"], "data set") for one in row.datasets
        ]
        row.audit = row.audit and typed_settings(row.audit)
        if {"ckpt", "output_path"} & set(row.audit or ()):
            raise FairtellError("compare sets ckpt and output_path for each audit. Leave them out")
        if flags.search == "paper" and row.search:
            row.search, row.search_by = read_grid("paper"), "sum"
        row.search = {
            k: v for k, v in row.search.items() if k not in self.overrides and flags.search != "false"
        }
        self.rows[name] = row
        for dataset in self.datasets:
            for point in [{}, *({key: value} for key, values in row.search.items() for value in values)]:
                self.config(dataset, name, {name: point})

    def runs(self) -> list[tuple[str, str, int]]:
        """Data set, row and repeat. First seeds come before second ones, so that the tables fill early."""
        return [
            (data_set, name, repeat)
            for repeat in range(max(row.seeds for row in self.rows.values()))
            for data_set, data in self.datasets.items()
            for name, row in self.rows.items()
            if repeat < min(row.seeds, data.seeds or row.seeds)
            and (data.rows is None or name in data.rows)
            and (row.datasets is None or self.whole[data_set] in row.datasets)
        ]

    def ancestors(self, row: str | None) -> list[str]:
        """From the row that is like no other, down to this one."""
        return [*self.ancestors(self.rows[row].like), row] if row else []

    def grid(self, dataset: str, row: str) -> Grid:
        """What a data set fixes for a row is not searched."""
        fixed = (self.datasets[dataset].rows or {}).get(row, {})
        return {key: values for key, values in self.rows[row].search.items() if key not in fixed}

    def config(self, dataset: str, row: str, chosen: dict[str, Settings], repeat: int = 0) -> Config:
        """The settings of one run. `chosen` holds a point of the grid for each row that searches."""
        line, data = self.ancestors(row), self.datasets[dataset]
        settings = self.settings | data.settings | ({"fold": data.fold} if data.fold else {})
        if not any(self.rows[name].own_decoding for name in line):
            # A baseline's preset must not decode differently from the rows beside it.
            settings = make_config(**settings).decoding_settings() | settings
        for name in line:
            settings |= self.rows[name].settings | (data.rows or {}).get(name, {}) | chosen.get(name, {})
        config = make_config(**settings | self.overrides)
        return replace(config, seed=config.seed + repeat, given=config.given | {"seed"})


def _read(path: Path, above: tuple[Path, ...] = ()) -> File:
    """The file over the one that it `extends`. Shared settings add up, and so do a row's."""
    if path.resolve() in above:
        raise FairtellError(f"{path} extends itself")
    if not {"rows", "extends"} & set(raw := read_yaml(path)) and not above:
        return File()
    with within(str(path)):
        file = File.parse(raw)
    if not file.extends:
        return file
    beside = path.parent / file.extends
    base = _read(beside if beside.is_file() else find_config(file.extends), (*above, path.resolve()))
    rows = base.rows | {name: base.rows.get(name, {}) | entry for name, entry in file.rows.items()}
    own = file.model_dump(exclude_unset=True)
    return base.model_copy(update=own | {"rows": rows, "shared": base.shared | file.shared})


def _checked(settings: Settings, of_row: bool = False) -> Settings:
    for key in NOT_SETTINGS & set(settings):
        cure = "Give the row `start_from`" if key == "init_ckpt" else "Leave it out"
        raise FairtellError(f"--{key} is no setting of an experiment's runs. {cure}")
    for key in {"dataset_path", "fold", *EVAL_KEYS} & set(settings) if of_row else ():
        raise FairtellError(f"rows share their data and its scoring: set {key} under `datasets`")
    return settings


def _named(entries: dict[str, Any]) -> dict[str, Any]:
    folders: dict[str, str] = {}
    for name in entries:
        if "," in name or " vs " in name or name in MODEL_FREE_ROWS:
            raise FairtellError(f"{name!r} holds a comma or ' vs ', or is a model-free row's name. Rename it")
        if (other := folders.setdefault(slug(name), name)) != name:
            raise FairtellError(f"{other!r} and {name!r} would share a folder. Rename one")
    return entries


def _dataset(name: str, entry: Any, rows: Collection[str]) -> DataSet:
    with within(f"data set {name}"):
        data = DataSet.parse(entry if isinstance(entry, dict) else {"dataset_path": entry})
        _checked(data.settings)
        data.rows = data.rows and {
            pick(row, rows, "row"): _checked(typed_settings(own), of_row=True)
            for row, own in data.rows.items()
        }
    return data


def _own_data(text: str) -> dict[str, DataSet]:
    sources = [text] if Path(text).exists() else listed(text)
    datasets = {slug(data_name(source)): DataSet.parse({"dataset_path": source}) for source in sources}
    if len(datasets) < len(sources):
        raise FairtellError("--dataset_path names two data sets with the same name. Rename one file")
    return datasets
