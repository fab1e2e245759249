"""COFFEE, its baselines and the audit."""

from dataclasses import dataclass

from fairtell.config.declaration import Role, setting


@dataclass(frozen=True)
class Fairness:
    """Fairness"""

    fairness: str = setting(
        "none",
        "coffee is the whole method; attribute, adversarial and balanced are its baselines.",
        choices=("none", "attribute", "adversarial", "balanced", "coffee"),
    )
    attribute: str = setting("", "The protected attribute columns, comma-separated.", Role.DATA)
    max_groups: int = setting(
        10, "Keep this many of an attribute's commonest values; the rest count as missing. 0 keeps all."
    )
    quality: str = setting(
        "length",
        "Q: length, coverage, sum, or module:function from a list of sentences to their scores.",
        Role.FINE_TUNING,
    )
    removal_reg: float | None = setting(
        None,
        "Weight of confusing the discriminator that reads the attribute off the embeddings. Default: 0.02 "
        "for coffee, 0.1 for adversarial.",
    )
    fairness_reg: float = setting(
        0.1,
        "Lambda: the weight in fine-tuning of the gap in Q, counted in standard deviations of Q.",
        Role.FINE_TUNING,
    )
    raise_share: float = setting(
        0.5,
        "Eta: the share of the correction that raises the worse side, rather than lowers the better.",
        Role.FINE_TUNING,
        le=1,
    )
    fairness_steps: int | None = setting(
        None,
        "Steps of fine-tuning. Default: 15% of pre-training's, 400 at the most. 0 only pre-trains.",
        Role.FINE_TUNING,
    )
    fairness_lr: float = setting(0.0003, "The learning rate of fine-tuning.", Role.FINE_TUNING, gt=0)
    attribute_lr: float = setting(
        0.04, "The learning rate of the attributes' embeddings in fine-tuning.", Role.FINE_TUNING, gt=0
    )
    fairness_batch: int = setting(
        16, "Examples of each batch whose attribute is swapped in fine-tuning.", Role.FINE_TUNING, gt=0
    )
    fairness_samples: int = setting(
        4, "Sentences sampled on each side of a swap in fine-tuning.", Role.FINE_TUNING, ge=2
    )
    audit_rows: int = setting(2000, "Audit at most this many rows. 0 audits all.", Role.USE_ONLY)
    audit_samples: int = setting(
        8, "Sentences that audit samples for each row and value.", Role.USE_ONLY, ge=2
    )
