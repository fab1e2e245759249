"""From a trained model to answers: export, bundles, `Explainer` and HTTP."""

from pathlib import Path


def bundle_paths(name: Path | str) -> tuple[Path, Path]:
    """X, X.mindir and X.json all name the same pair."""
    stem = str(name).removesuffix(".mindir").removesuffix(".json")
    return Path(f"{stem}.mindir"), Path(f"{stem}.json")
