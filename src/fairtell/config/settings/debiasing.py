"""USER and its baselines."""

from dataclasses import dataclass

from fairtell.config.declaration import setting


@dataclass(frozen=True)
class Debiasing:
    """Debiasing"""

    debias: str = setting(
        "user",
        "user is the whole method; ips, snips and dr use fixed propensities and no confounders. All are "
        "tempered by weight_power and weight_clip.",
        choices=("user", "none", "ips", "snips", "dr"),
    )
    ablate: str = setting(
        "",
        "Leave out of USER: T the adversary, L the confounders, I item weights, F feature weights.",
        choices=("", "T", "L", "I", "F"),
    )
    estimator: str = setting(
        "snips", "How weights and losses combine under --debias user.", choices=("ips", "snips", "dr")
    )
    imputation: str = setting(
        "joint",
        "What dr takes for a missing rating: a model learnt jointly with the rater, or fixed ridge biases.",
        choices=("joint", "fixed"),
    )
    imputation_reg: float = setting(4.0, "Ridge of the jointly learnt imputation.")
    propensity: str = setting(
        "auto",
        "The initial propensities. auto takes logged ones if the data has them, else frequencies.",
        choices=("auto", "frequency", "mf", "time", "logged"),
    )
    propensity_of: str = setting(
        "auto",
        "What a logged item propensity is the chance of: that the pair is observed, or that one choice of "
        "the user is this item. auto tells by their size.",
        choices=("auto", "pair", "choice"),
    )
    weighted_validation: bool = setting(
        True, "Weight the validation rows' rating error by their logged propensities, if they have them."
    )
    propensity_shrink: float = setting(
        0.0, "Mix this share of plain popularity into the initial propensities.", le=1
    )
    time_windows: int = setting(10, "How many periods --propensity time counts in.", gt=0)
    emsize_mf: int = setting(32, "Width of the softmax factorisations of --propensity mf.", gt=0)
    weight_power: float | None = setting(
        None,
        "Raise the weights to this power. 1 is the paper's; 0 is no weighting. auto is 1 with logged "
        "propensities, else 0.25.",
    )
    weight_clip: float = setting(
        95.0,
        "Clip the weights at this percentile of the initial training weights. 100 does not clip.",
        gt=0,
        le=100,
    )
    weight_scale: str = setting(
        "release",
        "paper also divides the weights by the numbers of users, items and features.",
        choices=("release", "paper"),
    )
    weight_target: str = setting("both", "Which losses are weighted.", choices=("both", "rating", "text"))
    weight_from_epoch: int = setting(1, "Train unweighted before this epoch.", gt=0)
    weight_gradient: bool = setting(
        False, "Let the min step's gradient flow through the weights into the confounders."
    )
    divide_by_features: bool = setting(
        False, "Divide an example's text weight by the number of examples in its review."
    )
    adversary_bound: float = setting(
        0.5, "Hold the adversary's log propensity within this of the initial one. 0 leaves it free."
    )
    reuse_forward: bool = setting(
        True, "Run the max steps after the min step, on its losses, and save a forward pass."
    )
    feature_head: str = setting(
        "features",
        "Whether the third treatment head spans the features or the whole vocabulary.",
        choices=("features", "vocabulary"),
    )
    treat_reg: float = setting(0.1, "Weight of the three treatment heads' cross-entropies.")
    pui_reg: float = setting(1.0, "Weight of the adversary's distance from the initial propensities.")
    alternate_num: int = setting(1, "Max steps for each min step.")
    max_lr: float = setting(0.01, "The adversary's learning rate.", gt=0)
    t: float = setting(1.0, "Temperature of the adversary's softmax.", gt=0)
    protect_num: float = setting(1e-12, "Added to the denominator of each weight.")
