"""An experiment: which rows run on which data sets, with which seeds and settings."""

from dataclasses import dataclass, field, replace
from typing import Any

from fairtell.config import Config, make_config
from fairtell.experiments.options import Pair

Settings = dict[str, Any]
Grid = dict[str, list[Any]]


@dataclass
class DataSet:
    name: str
    settings: Settings
    rows: list[str] | None = None  # None for all
    seeds: int | None = None  # at the most
    per_row: dict[str, Settings] = field(default_factory=dict)

    def search(self, row: "PlannedRow") -> Grid:
        """What this data set fixes for a row is not searched."""
        return {
            key: values for key, values in row.search.items() if key not in self.per_row.get(row.name, {})
        }


@dataclass
class PlannedRow:
    name: str
    settings: Settings
    seeds: int = 1
    datasets: list[str] | None = None  # None for all
    like: str = ""  # the row whose settings, with those that its search chose, come first
    start_from: str = ""  # the row whose trained model this one fine-tunes
    search: Grid = field(default_factory=dict)
    search_by: str = "auto"
    own_decoding: bool = False
    audit: Settings | None = None


@dataclass
class Experiment:
    title: str
    settings: Settings
    datasets: dict[str, DataSet]
    rows: dict[str, PlannedRow]
    overrides: Settings  # from the command line
    reference: str
    pairs: list[Pair]

    def seed_count(self, dataset: DataSet, row: PlannedRow) -> int:
        """0 for a row that does not run on this data set."""
        if dataset.rows is not None and row.name not in dataset.rows:
            return 0
        if row.datasets is not None and dataset.name not in row.datasets:
            return 0
        return min(row.seeds, dataset.seeds or row.seeds)

    def ancestors(self, row: PlannedRow) -> list[PlannedRow]:
        """From the row that is like no other, down to this one."""
        return [*self.ancestors(self.rows[row.like]), row] if row.like else [row]

    def config(
        self, dataset: DataSet, row: PlannedRow, chosen: dict[str, Settings], repeat: int = 0
    ) -> Config:
        """The settings of one run. `chosen` holds a point of the grid for each row that searches."""
        line, settings = self.ancestors(row), self.settings | dataset.settings
        if not any(member.own_decoding for member in line):
            # A baseline's preset must not decode differently from the rows beside it.
            settings = make_config(**settings).decoding_settings() | settings
        for member in line:
            settings |= member.settings | dataset.per_row.get(member.name, {}) | chosen.get(member.name, {})
        config = make_config(**settings | self.overrides)
        return replace(config, seed=config.seed + repeat, given=config.given | {"seed"})
