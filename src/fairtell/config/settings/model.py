"""The backbone's shape, and what fairtell adds to it."""

from dataclasses import dataclass

from fairtell.config.declaration import setting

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
