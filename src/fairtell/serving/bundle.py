"""An exported model: X.mindir, and X.json with all that is needed to call it."""

import base64
import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypeVar

import mindspore
from mindspore import nn
from pydantic import TypeAdapter, ValidationError

from fairtell import __version__
from fairtell.data.catalog import SPECIAL_WORDS, Catalog
from fairtell.errors import FairtellError
from fairtell.evidence.discretion import is_decent
from fairtell.evidence.habits import Habits
from fairtell.evidence.points import Evidence, of_format_2
from fairtell.evidence.sayings import Sayings
from fairtell.files import check_version, read_json, sha256
from fairtell.models.inference import Graph, Rater
from fairtell.ranking import Ranker
from fairtell.ranking.shop import Shop
from fairtell.serving import bundle_paths

FORMAT_VERSION = 4

Part = TypeVar("Part")


@dataclass
class Bundle:
    """All that answering needs, whether it comes from an export or from a run folder."""

    graph: Graph
    catalog: Catalog
    habits: Habits
    evidence: Evidence | None = None  # None under --grounding none
    ranker: Ranker | None = None  # None in format 1
    id: str = ""
    created: str = ""  # in ISO 8601
    rater: Rater | None = None  # ratings with no sentence to wait for; None before format 3
    writes: bool | None = None  # None if the graph must be asked
    sayings: Callable[[], Sayings] | None = None  # made at the first wish; None before format 4
    shop: Shop = field(default_factory=Shop)

    def without_quotes(self) -> "Bundle":
        said, evidence = self.sayings, self.evidence and self.evidence.without_quotes()
        return replace(self, evidence=evidence, sayings=(lambda: said().without_quotes()) if said else None)


def manifest(graph: Path, signature: dict[str, Any], model: Bundle, rater: bytes = b"") -> dict[str, Any]:
    """`rater` is a second MindIR file. It travels in the manifest, so that a bundle is two files."""
    about = {"format_version": FORMAT_VERSION, "fairtell": __version__, "sha256": sha256(graph)}
    parts: dict[str, Any] = {"habits": model.habits, "evidence": model.evidence, "ranker": model.ranker}
    return {
        **about,
        "id": model.id,
        "created": model.created,
        "signature": signature,
        **model.catalog.to_json(),
        **{name: part and part.to_json() for name, part in parts.items()},
        "sayings": model.sayings().to_json() if model.sayings else None,
        "shop": model.shop.to_json(),
        "writes": model.writes,
        "rater": base64.b64encode(rater).decode(),
        "rater_sha256": hashlib.sha256(rater).hexdigest(),
    }


def modified(path: Path) -> str:
    return datetime.fromtimestamp(path.stat().st_mtime, timezone.utc).isoformat(timespec="seconds")


def load_graph(path: Path) -> nn.Cell:
    return nn.GraphCell(mindspore.load(str(path)))


def _checked(kind: type[Part], stored: Any) -> Part:
    try:
        return TypeAdapter(kind).validate_python(stored)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, (kind.__name__.lower(), *first["loc"])))
        raise ValueError(f"{place!r:.80}: {first['msg']}") from None


def _check_together(catalog: Catalog, habits: Habits) -> None:
    for_each_feature = {len(catalog.features), len(habits.mentions), len(habits.feature_counts)}
    counted = (pair for owner in habits.of_user + habits.of_item for pair in owner)
    if not (
        catalog.users
        and catalog.items
        and tuple(catalog.words[: len(SPECIAL_WORDS)]) == SPECIAL_WORDS
        and len(for_each_feature) == 1
        and set(catalog.forms.values()) <= set(catalog.features)
        and all(len(pair) == 2 and 0 <= pair[0] < len(catalog.features) for pair in counted)
    ):
        raise ValueError("its lists of users, items, words and features do not agree")


def load_bundle(name: Path | str) -> Bundle:
    graph_path, manifest_path = bundle_paths(name)
    for path in (graph_path, manifest_path):
        if not path.is_file():
            raise FairtellError(f"{path} does not exist. A bundle is the pair X.mindir and X.json of export")
    stored = read_json(manifest_path)
    check_version(stored, manifest_path, FORMAT_VERSION)
    try:
        checksum, habits = stored["sha256"], _checked(Habits, stored["habits"])
        catalog = _checked(Catalog, stored)
        evidence = None if stored.get("evidence") is None else _checked(Evidence, stored["evidence"])
        ranker = None if stored.get("ranker") is None else Ranker.from_json(stored["ranker"])
        _check_together(catalog, habits)
        shop = _checked(Shop, stored.get("shop", {}))
        sayings = Sayings.from_json(stored["sayings"]) if stored.get("sayings") else None
        if evidence and stored["format_version"] == 2:
            evidence = of_format_2(evidence, is_decent)
        rater = base64.b64decode(stored.get("rater", ""))
        if rater and hashlib.sha256(rater).hexdigest() != stored["rater_sha256"]:
            raise ValueError("its rater does not match its checksum")
    except (KeyError, TypeError, ValueError) as error:
        raise FairtellError(f"{manifest_path} is damaged or is no bundle's: {error}. Export again") from error
    if sha256(graph_path) != checksum:
        raise FairtellError(f"{graph_path} is damaged, or is not the file that {manifest_path.name} is for")
    about = stored.get("id") or checksum[:16], stored.get("created") or modified(graph_path)
    graph, writes, said = load_graph(graph_path), stored.get("writes"), (lambda: sayings) if sayings else None
    return Bundle(graph, catalog, habits, evidence, ranker, *about, _rater(rater), writes, said, shop)


def _rater(content: bytes) -> Rater | None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "rater.mindir").write_bytes(content)
        return load_graph(path) if content else None
