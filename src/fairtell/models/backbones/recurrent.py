"""What the recurrent backbones share: running one step function over packed sentences."""

from collections.abc import Callable

from mindspore import Tensor, ops

from fairtell.data.packing import Widths
from fairtell.models.backbones.base import Backbone, Blueprint, State
from fairtell.models.layers import Dropout, Linear, Rng, Tensors, lookup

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
        return self.advance_by(self.step, state, inputs)

    def advance_by(
        self, step: Callable[[State, Tensor], State], state: State, inputs: Tensor
    ) -> tuple[Tensor, State]:
        if self.steady:
            stepped = step(state[:-1], self.project(self.gain * (inputs + state[-1])))
            return stepped[0], stepped + (state[-1],)
        state = step(state, self.project(self.gain * inputs))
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
