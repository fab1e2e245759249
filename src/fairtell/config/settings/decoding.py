"""How a trained model's sentences are chosen."""

from dataclasses import dataclass

from fairtell.config.declaration import Role, setting


@dataclass(frozen=True)
class Decoding:
    """Decoding"""

    grounding: str = setting(
        "claims",
        "claims answers with a point that the item's reviewers make; none writes whatever the model finds "
        "likeliest.",
        Role.OVERRIDABLE,
        choices=("claims", "none"),
    )
    decoding: str = setting(
        "greedy", "How sentences are searched for.", Role.DECODING, choices=("greedy", "beam", "sample")
    )
    ban_unk: bool = setting(
        True, "Never write <unk>. A model cut to --output_words never does.", Role.DECODING
    )
    ban_repeats: bool = setting(
        True, "Never repeat a pair of words, or any word but a function word.", Role.DECODING
    )
    min_words: int = setting(0, "Do not end a sentence before this many words.", Role.DECODING)
    force_feature: bool = setting(False, "Make every sentence name its feature.", Role.DECODING)
    shortlist: int = setting(
        0,
        "Write only this many of the commonest words, and the feature, which is faster. 0 allows all.",
        Role.DECODING,
    )
    beam_size: int = setting(4, "Sentences kept by beam search.", Role.DECODING, gt=0)
    length_penalty: float = setting(
        1.0, "Beam search ranks by log-probability over length to this power.", Role.DECODING
    )
    top_k: int = setting(10, "Sample among this many likeliest words.", Role.DECODING, gt=0)
    top_p: float = setting(
        1.0, "Of those, sample among the fewest that hold this much probability.", Role.DECODING, gt=0, le=1
    )
    temperature: float = setting(1.0, "Temperature of sampling.", Role.DECODING, gt=0)
