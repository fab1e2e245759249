"""The min step, its losses and its schedule."""

from dataclasses import dataclass

from fairtell.config.declaration import Role, setting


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
