"""The model, USER, COFFEE and the optimiser."""

from dataclasses import dataclass

from fairtell.config.settings import Role, setting

RATING_MODELS = ("mf", "svdpp")  # they write no sentences


@dataclass(frozen=True)
class Model:
    """Model"""

    model: str = setting(
        "nete",
        "The backbone: a name, or your own as module:Class or file.py:Class.",
        choices=("nete", "peter", "nrt", "att2seq", *RATING_MODELS),
        or_class=True,
    )
    emsize: int = setting(128, "Width of word embeddings, and of PETER.", gt=0)
    id_emsize: int = setting(32, "Width of user and item embeddings and of the confounders. 0 uses emsize.")
    rnn_dim: int = setting(128, "Width of the recurrent state.", gt=0)
    hidden_size: int = setting(64, "Width of the rating MLP, the confounders and their heads.", gt=0)
    nlayers: int = setting(1, "Hidden layers of the rating MLP after its input layer.")
    peter_layers: int = setting(2, "PETER's transformer layers.", gt=0)
    peter_heads: int = setting(2, "PETER's attention heads.", gt=0)
    peter_ffn: int = setting(256, "PETER's feed-forward width.", gt=0)
    use_feature: bool = setting(
        True, "Give PETER the feature, which its paper calls PETER+. false writes from the ids alone."
    )
    dropout_prob: float = setting(0.2, "The share of units that is dropped.", lt=1)
    mean_rating: float | None = setting(
        None, "Ratings from here up count as positive. Default: the middle of the data's scale.", ge=None
    )


@dataclass(frozen=True)
class Recipe:
    """The recipe"""

    copy_token: bool = setting(
        True,
        "Predict one shared token in place of the feature, so that rare features learn from common ones.",
    )
    output_words: int = setting(
        1000,
        "With a copy token, the decoder learns to write only this many of the commonest words, which is "
        "faster. It still reads all. 0 learns all.",
    )
    all_sentences: bool = setting(
        True, "Train on every sentence of a review that names a feature, not one per review."
    )
    all_ratings: bool = setting(True, "Train the rater on reviews with no usable sentence too.")
    text_average: str = setting(
        "positions",
        "Divide a sentence's loss by all positions, by its own length, or by the batch's mean length.",
        choices=("positions", "sentence", "tokens"),
    )
    gate_min: float = setting(0.1, "The least share of NETE's state that comes from the feature.", le=1)
    gate_max: float = setting(0.5, "The largest share of NETE's state that comes from the feature.", le=1)
    tie_embeddings: bool = setting(True, "Share the input and output word embeddings.")
    steady_context: bool = setting(
        True,
        "Bound the context vectors, and give a recurrent decoder them, the ids and the feature at every "
        "word.",
    )
    unigram_start: bool = setting(True, "Start the output bias at the words' log frequencies.")
    id_dropout: float = setting(
        0.3, "The share of training ids replaced by a learnt unknown user or item.", lt=1
    )
    word_dropout: float = setting(0.2, "Dropout on a recurrent decoder's input and output.", lt=1)
    rating_head: str = setting(
        "biased",
        "biased is mean + user and item biases + a small MLP; backbone is the backbone's own head.",
        choices=("biased", "backbone"),
    )
    rating_factors: int = setting(
        8, "Factors of the biased head, used if validation rows gain. 0 leaves plain biases, with no priors."
    )
    sentiment_source: str = setting(
        "words",
        "What marks a training sentence as critical: a lexicon and a low rating (sentence), the same ranked"
        " by what the data's words say of ratings (words), or a rating alone. At inference it is always the"
        " predicted rating.",
        choices=("words", "sentence", "rating", "predicted", "none"),
    )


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


@dataclass(frozen=True)
class Optimisation:
    """Optimisation"""

    epochs: int = setting(7, "Passes over the training data, at the most.", gt=0)
    batch_size: int = setting(128, "Examples in a step.", Role.OVERRIDABLE, gt=0)
    optimizer: str = setting("adam", "The min step's optimiser.", choices=("adam", "sgd"))
    lr: float = setting(0.005, "The min step's learning rate.", gt=0)
    lr_decay: float = setting(0.25, "Multiply lr by this after an epoch without gain.", gt=0, le=1)
    lr_anneal: bool = setting(True, "Lower lr linearly to zero over the epochs.")
    clip: float = setting(1.0, "Largest gradient norm of the min step.", gt=0)
    endure_times: int = setting(2, "Stop after this many epochs without gain.", gt=0)
    select_by: str = setting(
        "apart",
        "apart keeps the best rating part and the best text part; sum goes by MSE + text loss.",
        choices=("apart", "sum"),
    )
    rating_reg: float = setting(1.0, "Weight of the rating loss.")
    text_reg: float = setting(1.0, "Weight of the text loss.")
    context_reg: float = setting(0.0, "Weight of the bag-of-words task of PETER and NRT.")
    l2_reg: float = setting(0.0, "Weight decay of the min step.")
    factor_reg: float = setting(0.1, "Regularisation of MF and SVD++.")
    pack_batches: bool = setting(
        True,
        "Give every batch the same mix of sentence lengths, which skips the most padding. "
        "false is a plain shuffle.",
    )
    logged_rows: int = setting(
        1024,
        "Validation rows whose sentences are written and scored for the log, each epoch. 0 saves that time.",
        Role.CALL,
    )
    tensorboard: bool = setting(
        False,
        "Write the curves into the run folder for TensorBoard. It needs the tensorboard extra.",
        Role.CALL,
    )


@dataclass(frozen=True)
class Updating:
    """Updating a trained model"""

    remove_users: str = setting(
        "",
        'Users to take out: ids with commas between ("Smith, J",bob), or a file with one on each line.',
        Role.USE_ONLY,
    )
    remove_reviews: str = setting(
        "",
        "Reviews to take out: USER:ITEM pairs with commas between, or a table with user and item columns.",
        Role.USE_ONLY,
    )
    remove_absent: str = setting(
        "ask",
        "Whether a stored review goes if an update's whole log lacks it, or a withdrawn row resembles it.",
        Role.USE_ONLY,
        choices=("ask", "true", "false"),
    )
    reinstate: str = setting(
        "ask",
        "Whether reviews that an earlier file withdrew, as spam or the like, come back if this one has them.",
        Role.CALL,
        choices=("ask", "true", "false"),
    )
