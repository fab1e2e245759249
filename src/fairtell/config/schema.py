"""The settings and their types. Defaults, help and choices are in `default_config.yaml`."""

from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Config:
    # Files and devices
    config_path: str
    dataset_path: str
    output_path: str
    ckpt: str
    init_ckpt: str
    overwrite: bool
    resume: bool
    device_target: str
    device_id: int
    strict_device: bool
    threads: int
    seed: int

    # Reading reviews
    user_column: str
    item_column: str
    rating_column: str
    text_column: str
    feature_column: str
    time_column: str
    split_column: str
    item_propensity_column: str
    feature_propensity_column: str
    attribute_columns: str
    encoding: str
    separator: str
    fold: int
    max_input_gb: float

    # Preparing examples
    sample_reviews: int
    split_method: str
    holdout_share: float
    split_seed: int
    k_core: int
    features_path: str
    min_feature_count: int
    max_features: int
    language_check: bool
    seq_max_len: int
    vocab_size: int
    workers: int
    cache_path: str

    # Model
    model: str
    emsize: int
    id_emsize: int
    rnn_dim: int
    hidden_size: int
    nlayers: int
    peter_layers: int
    peter_heads: int
    peter_ffn: int
    dropout_prob: float
    mean_rating: float | None

    # The recipe
    copy_token: bool
    all_sentences: bool
    text_average: str
    gate_min: float
    gate_max: float
    tie_embeddings: bool
    steady_context: bool
    unigram_start: bool
    id_dropout: float
    word_dropout: float
    rating_head: str
    sentiment_source: str

    # Debiasing
    debias: str
    ablate: str
    estimator: str
    propensity: str
    propensity_shrink: float
    time_windows: int
    emsize_mf: int
    weight_power: float
    weight_clip: float
    weight_scale: str
    weight_target: str
    weight_from_epoch: int
    weight_gradient: bool
    divide_by_features: bool
    adversary_bound: float
    reuse_forward: bool
    feature_head: str
    treat_reg: float
    pui_reg: float
    alternate_num: int
    max_lr: float
    t: float
    protect_num: float

    # Fairness
    fairness: str
    attribute: str
    max_groups: int
    quality: str
    removal_reg: float | None
    fairness_reg: float
    raise_share: float
    fairness_steps: int | None
    fairness_lr: float
    attribute_lr: float
    fairness_batch: int
    fairness_samples: int
    audit_rows: int
    audit_samples: int

    # Optimisation
    epochs: int
    batch_size: int
    optimizer: str
    lr: float
    lr_decay: float
    lr_anneal: bool
    clip: float
    endure_times: int
    select_by: str
    rating_reg: float
    text_reg: float
    context_reg: float
    l2_reg: float
    factor_reg: float
    pack_batches: bool
    logged_rows: int

    # Decoding
    decoding: str
    ban_unk: bool
    ban_repeats: bool
    min_words: int
    force_feature: bool
    shortlist: int
    beam_size: int
    length_penalty: float
    top_k: int
    top_p: float
    temperature: float

    # Evaluating, exporting and explaining
    split: str
    generated_file_path: str
    file_name: str
    file_format: str
    mindir: str
    user: str
    item: str
    feature: str
    input_path: str
    json: bool
    recommend: int

    # Serving
    host: str
    port: int
    max_body_kb: int
    max_request_rows: int

    # The keys that a file or a flag set, which win over those saved with a run.
    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    def values(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEY_TYPES}

    def decoding_settings(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in DECODING_KEYS}

    @property
    def removal_weight(self) -> float:
        """COFFEE gives the attribute an input of its own, so a gentler adversary serves."""
        if self.removal_reg is None:
            return 0.02 if self.fairness == "coffee" else 0.1
        return self.removal_reg

    @property
    def id_width(self) -> int:
        return self.id_emsize or self.emsize

    @property
    def has_adversary(self) -> bool:
        return self.debias == "user" and self.ablate != "T"

    @property
    def has_confounders(self) -> bool:
        return self.debias == "user" and self.ablate != "L"

    @property
    def attribute_names(self) -> tuple[str, ...]:
        return tuple(name.strip().lower() for name in self.attribute.split(",") if name.strip())

    @property
    def attribute_inputs(self) -> tuple[str, ...]:
        """The attributes that the model reads."""
        return self.attribute_names if self.fairness in ("attribute", "coffee") else ()

    @property
    def estimator_name(self) -> str:
        return self.estimator if self.debias == "user" else self.debias


KEY_TYPES: dict[str, Any] = {entry.name: entry.type for entry in fields(Config) if entry.name != "given"}

# What shapes prepared data.
DATA_KEYS = (
    "user_column", "item_column", "rating_column", "text_column", "feature_column", "time_column",
    "split_column", "item_propensity_column", "feature_propensity_column", "attribute_columns", "attribute",
    "encoding", "separator", "fold", "sample_reviews", "split_method", "holdout_share", "split_seed",
    "k_core", "features_path", "min_feature_count", "max_features", "language_check", "seq_max_len",
    "vocab_size",
)  # fmt: skip

# What may change once a model is trained.
DECODING_KEYS = (
    "decoding", "ban_unk", "ban_repeats", "min_words", "force_feature", "beam_size", "length_penalty",
    "top_k", "top_p", "temperature", "shortlist",
)  # fmt: skip

# What shapes COFFEE's fine-tuning.
FINE_TUNING_KEYS = (
    "quality", "fairness_reg", "raise_share", "fairness_steps", "fairness_lr", "attribute_lr",
    "fairness_batch", "fairness_samples",
)  # fmt: skip

# What only the commands that use a trained model read.
USE_ONLY_KEYS = (
    "ckpt", "split", "file_name", "file_format", "mindir", "user", "item", "feature", "input_path", "json",
    "recommend", "host", "port", "max_body_kb", "max_request_rows", "audit_rows", "audit_samples",
)  # fmt: skip

# What belongs to one call, and is never taken from a saved run.
CALL_KEYS = (
    "config_path", "output_path", "overwrite", "resume", "device_target", "device_id",
    "strict_device", "threads", "workers", "cache_path", "max_input_gb", "logged_rows", *USE_ONLY_KEYS,
)  # fmt: skip
