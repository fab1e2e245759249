"""Which features a sentence names, and the three scores built on that: FMR, FCR and DIV."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np


def _forms(features: Iterable[str], feature_forms: Mapping[str, str] | None) -> dict[str, str]:
    """Surface form to folded form. A folded form, or one of `features` not listed, stands for itself."""
    listed = feature_forms or {}
    return {feature: feature for feature in (*features, *listed.values())} | dict(listed)


def named_features(generated: Sequence[str], forms: Mapping[str, str]) -> dict[str, set[str]]:
    """The folded features in each distinct sentence, matched as whole consecutive words."""
    phrases = {" ".join(surface.split()): folded for surface, folded in forms.items()}
    lengths = {phrase.count(" ") + 1 for phrase in phrases} - {1}
    openers = {phrase.split()[0] for phrase in phrases if " " in phrase}

    def find(words: list[str]) -> set[str]:
        starts = [at for at, word in enumerate(words) if word in openers]
        spans = words + [" ".join(words[at : at + length]) for at in starts for length in lengths]
        return {phrases[span] for span in spans if span in phrases}

    return {sentence: find(sentence.split()) for sentence in dict.fromkeys(generated)}


def feature_matches(
    generated: Sequence[str], features: Sequence[str], feature_forms: Mapping[str, str] | None = None
) -> np.ndarray:
    """1.0 for each row whose sentence names its feature in any form, else 0.0. The mean is FMR."""
    forms = _forms(features, feature_forms)
    named = named_features(generated, forms)
    rows = zip(generated, features, strict=True)
    return np.array([forms[feature] in named[sentence] for sentence, feature in rows], dtype=np.float64)


def coverage_and_diversity(
    generated: Sequence[str], features: Sequence[str], feature_forms: Mapping[str, str] | None = None
) -> dict[str, float]:
    forms = _forms((), feature_forms) or _forms(features, None)
    named = named_features(generated, forms)
    rows_naming = Counter(feature for sentence in generated for feature in named[sentence])
    known = {folded for folded in forms.values() if folded.strip()}
    # A feature that n rows name is shared by n(n - 1) ordered pairs, so no pair need be visited.
    shared = sum(count * (count - 1) for count in rows_naming.values())
    pairs = len(generated) * (len(generated) - 1)
    return {"fcr": len(rows_naming) / max(len(known), 1), "div": shared / max(pairs, 1)}
