"""Each preset's objective against NumPy, and what the two steps move."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from mindspore import Parameter, Tensor, mutable, nn
from scipy.special import softmax
from tiny import tiny_config, tiny_game

from fairtell.data.batches import packed_text, to_tensors
from fairtell.debiasing.objective import HELD_FIXED
from fairtell.debiasing.step import MAXIMISE, MINIMISE, Adam, GroupStep
from fairtell.storage import checkpoint
from fairtell.training.progress import Progress

pytestmark = pytest.mark.usefixtures("eager")
WITHOUT_NOISE = {"dropout_prob": 0, "word_dropout": 0, "id_dropout": 0, "propensity": "frequency"}


def numpy_pieces(tiny):
    """All but the backbone's token losses, which the release's values and the NumPy PETER check."""
    b, config, model = tiny.batch, tiny.config, tiny.model
    w = {name: x.astype(float) for name, x in checkpoint.snapshot(tiny.game.state()).items()}
    rows = np.arange(len(b["user"]))

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def two_layer(name, *parts):
        return dense(np.maximum(dense(np.hstack(parts), f"{name}.hidden"), 0), f"{name}.out")

    def mlp(name, *parts):
        x = np.maximum(dense(np.maximum(dense(np.hstack(parts), f"{name}.first"), 0), f"{name}.hidden.0"), 0)
        return dense(x, f"{name}.out")[:, 0]

    rater = "rater" if config.rating_head == "biased" else "backbone"
    ru, ri = w[f"{rater}.users"][b["user"]], w[f"{rater}.items"][b["item"]]
    u, i = w["backbone.users"][b["user"]], w["backbone.items"][b["item"]]
    f = w["backbone.words.embedding"][b["feature_word"]]
    pieces, context = {"treatment": 0.0, "ridge": 0.0}, ()
    z1 = z2 = z3 = 1.0
    if config.has_confounders:
        z1, z2, z3 = two_layer("z1.g", ru, ri), two_layer("z2.g", u, i), two_layer("z3.g", u, i, f)
        heads = (two_layer("z1.head", ru, z1), two_layer("z2.head", u, z2), two_layer("z3.head", u, i, z3))
        for logits, target in zip(heads, ("item", "item", "feature"), strict=True):
            pieces["treatment"] -= np.log(softmax(logits, 1)[rows, b[target]])
        context = (z1,)
    if config.has_adversary:
        au, ai = w["adversary.user"][b["user"]], w["adversary.item"][b["item"]]
        pieces["softmaxes"] = [
            softmax(query @ w[f"adversary.{kind}"].T / config.t, 1)[rows, b[kind]]
            for query, kind in ((au * z1, "item"), (au * z2, "item"), (au * ai * z3, "feature"))
        ]
    if rater == "rater":
        bu, bi = w["rater.user_bias"][b["user"]], w["rater.item_bias"][b["item"]]
        pu, qi = w["rater.user_tastes.factors"][b["user"]], w["rater.item_tastes.factors"][b["item"]]
        standard = (
            bu + bi + (pu * qi).sum(1) + w["rater.intercept"] + 0.1 * mlp("rater.mlp", ru, ri, *context)
        )
        rating = tiny.catalog.rating_mean + tiny.catalog.rating_spread * standard
        pieces["error"] = ((rating - b["rating"]) / tiny.catalog.rating_spread) ** 2
        for side, values, embedding in (("user", np.c_[bu, pu], ru), ("item", np.c_[bi, qi], ri)):
            prior, (ridges,) = w[f"rater.{side}_tastes.prior"][b[side]], w[f"rater.{side}_tastes.ridges"]
            penalty = (values - prior) ** 2 @ ridges + ridges[0] * (embedding**2).sum(1)
            pieces["ridge"] += penalty / b[f"{side}_count"]
        tone = b["tone"]
    else:
        rating = mlp("backbone.rating", ru, ri, *context)
        pieces["error"], tone = (rating - b["rating"]) ** 2, (rating >= config.mean_rating).astype(np.int32)
    t = to_tensors(b)
    prompt = model.prompt(t["user"], t["item"], t["feature_word"], Tensor(tone), None, None)
    pieces["nll"] = (
        model.backbone.token_losses(prompt, packed_text(t, None), tiny.batches.widths)[0].asnumpy().sum(1)
    )
    return pieces


def shaken(**settings):
    """A game whose adversary is far from uniform, so that its formula matters."""
    tiny = tiny_game(seq_max_len=2, **WITHOUT_NOISE | settings)
    for parameter in tiny.game.adversary.get_parameters() if tiny.game.adversary else ():
        parameter.set_data(parameter * 40)
    return tiny


def objectives(tiny):
    batch = to_tensors(tiny.batch)
    low, report = tiny.game.min_step.network(batch)
    if tiny.game.adversary is None:
        return float(low), None
    losses = mutable({name: report[name] for name in HELD_FIXED})
    return float(low), float(tiny.game.max_step.network(batch, losses)[0])


def test_plain_is_mean_squared_error_plus_mean_token_loss():
    tiny = shaken(config_path="plain", rating_reg=0.7)
    x, present = numpy_pieces(tiny), tiny.batch["present"]
    expected = 0.7 * np.average(x["error"], weights=present) + x["nll"].sum() / tiny.batch["mask"].sum()
    assert objectives(tiny) == (pytest.approx(expected, rel=1e-4), None)


def test_paper_is_the_printed_equation():
    tiny = shaken(config_path="paper", rating_reg=30, text_reg=20, pui_reg=0.5, treat_reg=0.01, t=2)
    x, b, c = numpy_pieces(tiny), tiny.batch, tiny.catalog
    (p1, p2, pf), pairs = x["softmaxes"], len(c.users) * len(c.items)
    rating = np.mean(x["error"] / (pairs * (p1 * b["user_count"] + 1e-7)))
    text = np.mean(
        x["nll"] / b["mask"].sum(1) / (pairs * len(c.features) * (p2 * pf * b["user_count"] + 1e-7))
    )
    distance = (
        abs(p1 - b["item_propensity"]) + abs(p2 - b["item_propensity"]) + abs(pf - b["feature_propensity"])
    )
    loss = 30 * rating + 20 * text
    assert objectives(tiny) == pytest.approx(
        (loss + 0.01 * x["treatment"].mean(), loss - 0.5 * distance.sum()), 1e-3
    )


@pytest.mark.parametrize("change", ["", "T", "L", "I", "F", "none", "divide"])
def test_the_default_is_tempered_clipped_and_self_normalised(change):
    settings = {"none": {"debias": "none"}, "divide": {"divide_by_features": True}}.get(
        change, {"ablate": change}
    )
    tiny = shaken(weight_power=0.25, weight_clip=80, treat_reg=0.1, weight_target="both", **settings)
    x, b, c = numpy_pieces(tiny), tiny.batch, tiny.catalog
    train = tiny.batches.examples

    def tempered(rows, p1, p2, pf):
        if change == "I":
            p1 = p2 = 1
        return (p1 * rows["user_count"]) ** -0.25, (
            p2 * (1 if change == "F" else pf) * rows["user_count"]
        ) ** -0.25

    names, counts = (
        ("item_propensity", "item_propensity", "feature_propensity"),
        (c.items, c.items, c.features),
    )
    p = start = [b[name] for name in names]
    if "softmaxes" in x:
        moves = [0.5 * np.tanh(np.log(s * len(n)) / 0.5) for s, n in zip(x["softmaxes"], counts, strict=True)]
        p = [first * np.exp(move) for first, move in zip(start, moves, strict=True)]
    caps = [np.percentile(w, 80) for w in tempered(train, *(train[name] for name in names))]
    weights = [1, 1] if change == "none" else np.minimum(tempered(b, *p), np.array(caps)[:, None])
    once = b["present"] * b["share"]
    loss = np.average(x["error"], weights=once * weights[0])
    loss += np.average(x["nll"] / 3, weights=(once if change == "divide" else b["present"]) * weights[1])
    extra = np.average(x["ridge"], weights=once) + 0.1 * np.average(
        x["treatment"] + 0 * once, weights=b["present"]
    )
    used = {"I": [2], "F": [0, 1]}.get(change, [0, 1, 2])
    distance = sum((abs(p[k] - start[k]) * b["present"]).sum() for k in used)
    low, high = objectives(tiny)
    assert low == pytest.approx(loss + extra, rel=2e-4)
    assert high == (None if change in ("T", "none") else pytest.approx(loss - distance, rel=2e-4))


def moved_by(game, step, *inputs):
    """The weights that one step moves, and its objective before that."""
    names = [name for name in game.state() if not name.startswith(("min_step.", "max_step."))]
    before = checkpoint.snapshot(game.state())
    value = float(step.take(*inputs)[0])
    after = checkpoint.snapshot(game.state())
    return {name for name in names if not np.array_equal(before[name], after[name])}, value


@pytest.mark.parametrize("preset", ["", "released"])
@pytest.mark.parametrize("model", ["nete", "peter"])
def test_each_step_moves_its_own_side_its_own_way(model, preset):
    tiny = tiny_game(model=model, config_path=preset, propensity="frequency", seq_max_len=2)
    game, batch = tiny.game, to_tensors(tiny.batch)
    losses = mutable(game.fixed_losses(tiny.batch))
    moved, before = moved_by(game, game.max_step, 0.01, batch, losses)
    assert moved == {"adversary.user", "adversary.item", "adversary.feature"}
    assert float(game.max_step.network(batch, losses)[0]) > before

    moved, before = moved_by(game, game.min_step, 1e-3, batch)
    assert moved == {p.name for p in game.model.trainable_params()}
    assert float(game.min_step.network(batch)[0]) < before


def test_debias_none_changes_the_debiasing_and_nothing_else():
    user, none = tiny_game(), tiny_game(debias="none")
    assert {name.split(".")[0] for name in set(user.game.state()) - set(none.game.state())} == {
        *("z1", "z2", "z3", "adversary", "max_step", "min_step")
    }
    assert set(none.model.named_weights()) < set(user.model.named_weights())
    assert all(np.array_equal(user.batch[name], none.batch[name]) for name in user.batch)


class Bowl(nn.Cell):
    reports = ("value",)

    def __init__(self):
        super().__init__()
        self.mine = Parameter(Tensor(np.array([3.0, 4.0, 1e-7], "f")), name="mine")
        self.theirs = Parameter(Tensor(np.array([1000.0], "f")), name="theirs")

    def construct(self, scale):
        value = scale * ((self.mine**2).sum() + (self.theirs**2).sum()) / 2
        return value, {"value": value}


@pytest.mark.parametrize("sign", [MINIMISE, MAXIMISE])
def test_clipping_sees_only_the_steps_own_gradients(sign):
    """In the release, the adversary's leftover gradients enter the min step's norm."""
    bowl = Bowl()
    GroupStep(bowl, nn.SGD([bowl.mine], 1.0), sign, clip=1.0).take(0.5, Tensor(1.0))
    np.testing.assert_allclose(
        bowl.mine.asnumpy()[:2], np.array([3, 4]) - sign * 0.5 * np.array([0.6, 0.8]), 1e-5
    )


def test_the_norm_counts_every_gradient_once_whether_it_is_stacked_or_not(monkeypatch):
    monkeypatch.setattr("fairtell.debiasing.step.SMALL", 100)
    step = tiny_game().game.min_step
    assert {end - start > 1 for start, end in step.stacks} == {True, False}
    arrays = [np.random.default_rng(at).normal(size=one.shape) for at, one in enumerate(step.weights)]
    norm = step.norm(tuple(Tensor(array.astype("f")) for array in arrays))
    assert float(norm) == pytest.approx(np.sqrt(sum((array**2).sum() for array in arrays)), rel=1e-5)


def test_adam_takes_the_steps_of_kingma_and_ba():
    bowl = Bowl()
    step, x = GroupStep(bowl, Adam([bowl.mine]), MINIMISE), bowl.mine.asnumpy().astype(float)
    m = v = 0
    for t in (1, 2, 3):
        step.take(0.1, Tensor(1.0))
        m, v = 0.9 * m + 0.1 * x, 0.999 * v + 0.001 * x**2
        x = x - 0.1 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(bowl.mine.asnumpy(), x, rtol=1e-3)


def test_a_batch_of_one_and_another_length_work():
    """The release fails on both."""
    tiny = tiny_game(config_path="released", propensity="frequency", batch_size=1, seq_max_len=2)
    assert np.isfinite(tiny.game.play(tiny.batch, 1e-3, 0.1)["loss"])


def test_the_released_min_step_sees_the_propensities_after_its_max_steps():
    played, by_hand = (shaken(config_path="released", alternate_num=2) for _ in range(2))
    game, batch = by_hand.game, to_tensors(by_hand.batch)
    before, report = game.min_step.network(batch)
    for _ in range(2):
        game.take_max_step(0.1, batch, {name: report[name] for name in HELD_FIXED})
    after = float(game.min_step.network(batch)[0])
    assert float(played.game.play(played.batch, 1e-3, 0.1)["loss"]) == pytest.approx(after)
    assert after != pytest.approx(float(before))


@pytest.mark.parametrize(
    "changes", [{}, {"alternate_num": 2}, {"weight_gradient": True}, {"estimator": "dr"}]
)
def test_a_move_has_the_gradients_of_a_min_step_and_then_its_max_steps(changes):
    played, by_hand = (shaken(**changes) for _ in range(2))
    game, batch = by_hand.game, to_tensors(by_hand.batch)
    loss, report = game.min_step.take(1e-3, batch)
    for _ in range(game.config.alternate_num):
        high = game.take_max_step(0.1, batch, {name: report[name] for name in HELD_FIXED})["max_objective"]
    told = played.game.play(played.batch, 1e-3, 0.1)
    assert (told["loss"], told["max_objective"]) == pytest.approx((float(loss), float(high)), rel=1e-5)
    got, wanted = (checkpoint.snapshot(one.game.state()) for one in (played, by_hand))
    assert got.keys() == wanted.keys()
    moments = [name for name in wanted if name.startswith(("min_step.moment1", "max_step.moment1"))]
    assert np.abs(wanted["max_step.moment1.adversary.user"]).max() > 1e-6
    for name in moments:
        np.testing.assert_allclose(got[name], wanted[name], 1e-3, 1e-8, err_msg=name)


def test_the_releases_schedule_cuts_both_rates_and_survives_saving():
    config = tiny_config(config_path="released")
    progress = Progress(config.lr, config.max_lr)
    for loss in (5, 6, 4, 4, 3, 7):
        assert not progress.done(config)
        progress.end_epoch(progress.improves("all", loss, progress.epoch), config)
        progress = Progress(**json.loads(json.dumps(asdict(progress))))
    assert progress.done(config)
    assert (progress.rate(config, 10), progress.max_lr) == pytest.approx((0.001 * 0.25**3, 0.1 * 0.9**3))
    assert progress.best_epoch == {"all": 5}
