"""`fairtell score FILE`: the text metrics of any system's generated.txt."""

import json
from pathlib import Path

from fairtell.config import Config
from fairtell.data.reading import read_lines
from fairtell.errors import FairtellError
from fairtell.metrics import text_scores

LAYOUT = "each example is a reference line, a generated line and a blank line"


def run_score(config: Config) -> None:
    if not config.input_path:
        raise FairtellError("name the file to score: fairtell score generated.txt")
    path = Path(config.input_path).expanduser()
    references, generated = read_generated(path)
    features = None
    if config.features_path:
        features = _read_features(Path(config.features_path).expanduser(), path, len(references))
    print(json.dumps(text_scores(references, generated, features), indent=2))


def read_generated(path: Path) -> tuple[list[str], list[str]]:
    """References and generated sentences. Only the latter may be empty; spare blank lines are skipped."""
    references, generated = [], []
    lines = enumerate((line.strip() for line in read_lines(path)), start=1)
    for number, reference in lines:
        if not reference:
            continue
        (_, sentence), (_, separator) = next(lines, (0, None)), next(lines, (0, None))
        if separator:
            raise FairtellError(f"{path}, line {number + 2}: expected a blank line; {LAYOUT}")
        if not sentence and separator is None:
            raise FairtellError(f"{path} ends after the reference on line {number}; {LAYOUT}")
        references.append(reference)
        generated.append(sentence or "")
    if not references:
        raise FairtellError(f"{path} has no examples; {LAYOUT}")
    return references, generated


def _read_features(path: Path, scored: Path, examples: int) -> list[str]:
    features = [" ".join(line.split()) for line in read_lines(path) if line.strip()]
    if len(features) != examples:
        raise FairtellError(
            f"--features_path {path} has {len(features):,} features but {scored} has {examples:,} examples; "
            "give each example's feature on its own line, in the same order and with no header"
        )
    return features
