"""An exported model: X.mindir, and X.json with all that is needed to call it."""

from dataclasses import dataclass, fields
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import mindspore
from mindspore import nn

from fairtell import __version__
from fairtell.data.catalog import Catalog
from fairtell.errors import FairtellError
from fairtell.evidence.claims import Evidence
from fairtell.evidence.habits import Habits
from fairtell.files import check_version, read_json, sha256
from fairtell.models.inference import Graph
from fairtell.ranking import Ranker

FORMAT_VERSION = 2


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


def bundle_paths(name: Path | str) -> tuple[Path, Path]:
    """X, X.mindir and X.json all name the same pair."""
    stem = str(name).removesuffix(".mindir").removesuffix(".json")
    return Path(f"{stem}.mindir"), Path(f"{stem}.json")


def manifest(graph_path: Path, signature: dict[str, Any], model: Bundle) -> dict[str, Any]:
    about = {"format_version": FORMAT_VERSION, "fairtell": __version__, "sha256": sha256(graph_path)}
    parts = {
        name: part and part.to_json()
        for name in ("habits", "evidence", "ranker")
        for part in [getattr(model, name)]
    }
    return {
        **about,
        "id": model.id,
        "created": model.created,
        "signature": signature,
        **model.catalog.to_json(),
        **parts,
    }


def modified(path: Path) -> str:
    return datetime.fromtimestamp(path.stat().st_mtime, timezone.utc).isoformat(timespec="seconds")


def load_graph(path: Path) -> Graph:
    return nn.GraphCell(mindspore.load(str(path)))


def load_bundle(name: Path | str) -> Bundle:
    graph_path, manifest_path = bundle_paths(name)
    for path in (graph_path, manifest_path):
        if not path.is_file():
            raise FairtellError(
                f"{path} does not exist. A bundle is the pair X.mindir and X.json that export writes"
            )
    stored = read_json(manifest_path)
    check_version(stored, manifest_path, FORMAT_VERSION)
    try:
        checksum, habits = stored["sha256"], Habits(**stored["habits"])
        catalog = Catalog(**{entry.name: stored[entry.name] for entry in fields(Catalog)})
        evidence = stored.get("evidence") and Evidence(**stored["evidence"])
        ranker = stored.get("ranker") and Ranker.from_json(stored["ranker"])
    except (KeyError, TypeError, ValueError) as error:
        raise FairtellError(f"{manifest_path} is damaged or is no bundle's: {error}. Export again") from error
    if sha256(graph_path) != checksum:
        raise FairtellError(
            f"{graph_path} is damaged, or is not the file that {manifest_path.name} was made for"
        )
    about = stored.get("id") or checksum[:16], stored.get("created") or modified(graph_path)
    return Bundle(load_graph(graph_path), catalog, habits, evidence, ranker, *about)
