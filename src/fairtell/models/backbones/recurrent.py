"""Running one step function over packed sentences, and the two baselines that need no more."""

from mindspore import Tensor, nn, ops

from fairtell.data.packing import Widths
from fairtell.models.backbones.base import Backbone, Blueprint, State
from fairtell.models.layers import Dropout, Gru, Linear, Rng, Tensors, halves, lookup, quarters

# Tied embeddings must be small to score words, which leaves them too faint as inputs.
TIED_GAIN = 4.0


class Recurrent(Backbone):
    """A subclass gives `first`, `project` and `step`."""

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        config = plan.config
        super().__init__(plan, config.rnn_dim, rng)
        self.input_dropout = Dropout(config.word_dropout, config.emsize, rng)
        self.output_dropout = Dropout(config.word_dropout, config.rnn_dim, rng)
        self.gain = TIED_GAIN if config.tie_embeddings else 1.0
        if self.steady:
            known = 2 * config.id_width + config.emsize + self.tone_width + plan.text_context
            self.remind = Linear(known, config.emsize, rng, known**-0.5)

    def first(self, prompt: Tensors) -> State:
        """The first state. Its first tensor is the hidden state."""
        raise NotImplementedError

    def project(self, inputs: Tensor) -> Tensor:
        """The part of a step that needs only the word, done for all positions in one product."""
        raise NotImplementedError

    def step(self, state: State, projected: Tensor) -> State:
        raise NotImplementedError

    def unroll(self, state: State, projected: Tensor, text: Tensors, widths: Widths) -> Tensors:
        """Step through all P packed words: "hidden" (P, H), and "gate" (P,) if there is one."""
        words = ops.split(projected, widths, 0)
        hidden: State = ()
        for position in range(len(widths)):
            state = self.step(first_rows(state, widths[position]), words[position])
            hidden += (state[0],)
        return {"hidden": ops.cat(hidden, 0)}

    def summarise(self, prompt: Tensors, first: Tensor) -> Tensor:
        """The vector that the bag-of-words task reads."""
        return first

    def reminder(self, prompt: Tensors) -> Tensor:
        """(B, E), added to every input word: what only sets the first state fades within a few words."""
        known = (prompt["user"], prompt["item"], prompt["topic"]) + self.conditions(prompt)
        return self.remind(ops.cat(known, 1))

    def begin(self, prompt: Tensors) -> State:
        if self.steady:
            return self.first(prompt) + (self.reminder(prompt),)
        return self.first(prompt)

    def advance(self, state: State, inputs: Tensor, position: int) -> tuple[Tensor, State]:
        if self.steady:
            stepped = self.step(state[:-1], self.project(self.gain * (inputs + state[-1])))
            return stepped[0], stepped + (state[-1],)
        state = self.step(state, self.project(self.gain * inputs))
        return state[0], state

    def teacher_force(self, prompt: Tensors, inputs: Tensor, text: Tensors, widths: Widths) -> Tensors:
        if self.steady:
            inputs = inputs + lookup(self.reminder(prompt), text["row"])
        projected = self.project(self.input_dropout(self.gain * inputs, text["noise"]))
        state = self.first(prompt)
        forced = self.unroll(state, projected, text, widths)
        forced["hidden"] = self.output_dropout(forced["hidden"], text["noise"])
        forced["summary"] = self.summarise(prompt, state[0])
        return forced


def first_rows(state: State, count: int) -> State:
    """Leave out the sentences that have ended."""
    if state[0].shape[0] == count:
        return state
    kept: State = ()
    for part in state:
        kept += (part[:count],)
    return kept


def sigmoid_mlp(inputs: int, width: int, depth: int, rng: Rng) -> nn.SequentialCell:
    layers = [Linear(width if layer else inputs, width, rng) for layer in range(depth + 1)]
    return nn.SequentialCell([cell for layer in layers for cell in (layer, nn.Sigmoid())])


class Nrt(Recurrent):
    """NRT (Li, Wang, Ren, Bing and Lam, SIGIR 2017): sigmoid MLPs for the rating and the words, and a GRU.

    The paper feeds the decoder its one-hot predicted rating; here that is the two-valued tone.
    """

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config, ids = plan.config, 2 * plan.config.id_width
        self.review = sigmoid_mlp(ids, config.rnn_dim, 0, rng)
        self.first_state = Linear(
            ids + config.rnn_dim + self.tone_width + plan.text_context, config.rnn_dim, rng
        )
        self.gru = Gru(config.emsize, config.rnn_dim, rng)
        if self.builds_rating:
            self.rating = sigmoid_mlp(ids + plan.rating_context, config.hidden_size, config.nlayers, rng)
            self.rating_out = Linear(config.hidden_size, 1, rng)

    def rate(self, pair: Tensors, context: tuple[Tensor, ...], noise: Tensor | None) -> Tensor:
        return self.rating_out(self.rating(ops.cat((pair["user"], pair["item"]) + context, 1))).reshape(-1)

    def summarise(self, prompt: Tensors, first: Tensor) -> Tensor:
        return self.review(ops.cat((prompt["user"], prompt["item"]), 1))

    def first(self, prompt: Tensors) -> State:
        ids = (prompt["user"], prompt["item"])
        parts = ids + (self.review(ops.cat(ids, 1)),) + self.conditions(prompt)
        return (ops.tanh(self.first_state(ops.cat(parts, 1))),)

    def project(self, inputs: Tensor) -> Tensor:
        return self.gru.input(inputs)

    def step(self, state: State, projected: Tensor) -> State:
        return (self.gru(projected, state[0]),)


class Lstm(nn.Cell):
    def __init__(self, inputs: int, width: int, rng: Rng) -> None:
        super().__init__()
        self.input = Linear(inputs, 4 * width, rng, 0.08)
        self.state = Linear(width, 4 * width, rng, 0.08)

    def construct(self, projected: Tensor, hidden: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        write, keep, new, show = quarters(projected + self.state(hidden))
        memory = ops.sigmoid(keep) * memory + ops.sigmoid(write) * ops.tanh(new)
        return ops.sigmoid(show) * ops.tanh(memory), memory


class Att2Seq(Recurrent):
    """Att2Seq (Dong et al., EACL 2017): two LSTMs that start from, and attend to, the user and the item."""

    rates = False

    def __init__(self, plan: Blueprint, rng: Rng) -> None:
        super().__init__(plan, rng)
        config, width = plan.config, plan.config.rnn_dim
        self.encoder = Linear(2 * config.id_width + self.tone_width + plan.text_context, 2 * width, rng)
        self.lower = Lstm(config.emsize, width, rng)
        self.upper = Lstm(width, width, rng)
        self.score = Linear(width + config.id_width, 1, rng)
        self.combine = Linear(width + config.id_width, width, rng)

    def first(self, prompt: Tensors) -> State:
        ids = (prompt["user"], prompt["item"])
        lower, upper = halves(ops.tanh(self.encoder(ops.cat(ids + self.conditions(prompt), 1))))
        empty = ops.zeros_like(lower)
        return (upper, lower, empty, upper, empty) + ids

    def project(self, inputs: Tensor) -> Tensor:
        return self.lower.input(inputs)

    def step(self, state: State, projected: Tensor) -> State:
        _, lower, lower_memory, upper, upper_memory, user, item = state
        lower, lower_memory = self.lower(projected, lower, lower_memory)
        upper, upper_memory = self.upper(self.upper.input(lower), upper, upper_memory)
        # A softmax over two scores is the sigmoid of their difference.
        to_user = ops.sigmoid(
            ops.tanh(self.score(ops.cat((upper, user), 1))) - ops.tanh(self.score(ops.cat((upper, item), 1)))
        )
        hidden = ops.tanh(self.combine(ops.cat((upper, item + to_user * (user - item)), 1)))
        return hidden, lower, lower_memory, upper, upper_memory, user, item
