"""What eval and score measure."""

from dataclasses import dataclass

from fairtell.config.declaration import Role, setting


@dataclass(frozen=True)
class Evaluation:
    """Evaluating"""

    split: str = setting("test", "The rows to evaluate on.", Role.USE_ONLY, choices=("test", "valid"))
    generated_file_path: str = setting(
        "generated.txt",
        "Where eval writes the sentences. A relative path is inside the run folder.",
        Role.OVERRIDABLE,
        path=True,
    )
    nli_model: str = setting(
        "",
        "An NLI model's name or folder, for the entailment measure. It needs the nli extra.",
        Role.USE_ONLY,
        path=True,
    )
    nli_rows: int = setting(300, "How many rows the entailment measure judges.", Role.USE_ONLY, gt=0)
    feature_list_path: str = setting(
        "",
        "All the features that FCR and DIV count: a file with one on each line, or a published data set.",
        Role.USE_ONLY,
        path=True,
    )
    bertscore_model: str = setting(
        "",
        "A model's name or folder, such as roberta-large, for BERTScore. It needs the bertscore extra.",
        Role.USE_ONLY,
        path=True,
    )
