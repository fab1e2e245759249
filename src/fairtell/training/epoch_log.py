"""An epoch's record, as lines for the screen and `train.log`."""

from typing import Any

from fairtell.config import Config

LOSSES = {
    "rating_loss": "rating",
    "text_loss": "text",
    "context_loss": "context",
    "treatment_loss": "treatment",
    "max_objective": "adversary",
    "imputation_loss": "imputation",
    "discriminator_loss": "discriminator",
}
SCORES = {
    "perplexity": "perplexity",
    "mae": "MAE",
    "rouge_2_f": "ROUGE-2",
    "bleu_4": "BLEU-4",
    "fmr": "FMR",
    "usr": "USR",
}


def describe(record: dict[str, Any], config: Config) -> str:
    train, valid = record["train"], record["valid"]
    losses = [f"{label} {train[key]:.4g}" for key, label in LOSSES.items() if train.get(key)]
    if "gate" in train:
        losses.append(f"mean gate {train['gate']:.2f}")
    lines = [
        f"Epoch {record['epoch']}/{config.epochs} ({record['seconds']:.0f} s)",
        "  train    " + ", ".join(losses),
        "  valid    "
        + ", ".join(f"{label} {valid[key]:.3f}" for key, label in SCORES.items() if key in valid),
    ]
    if config.debias != "none":
        weights = (
            f"{part}: ESS {train[f'{part}_weight_ess']:.0%}, max {train[f'{part}_weight_max']:.1f}x mean, "
            f"{train[f'{part}_weight_clipped']:.0%} clipped"
            for part in ("rating", "text")
            if train[f"{part}_loss"]
        )
        lines.append("  weights  " + "; ".join(weights))
    return "\n".join(lines + [f"  sample   {sentence}" for sentence in valid.get("samples", ())])
