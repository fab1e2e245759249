"""A backbone of your own: an Elman network.

fairtell train --model examples/my_backbone.py:Elman
"""

from mindspore import Tensor, float32, nn, ops

from fairtell import Recurrent


def dense(inputs, outputs, rng):
    """Drawn from `rng`, so that --seed repeats the run."""
    weights = Tensor(rng.uniform(-0.1, 0.1, (outputs, inputs)), float32)
    return nn.Dense(inputs, outputs, weight_init=weights, bias_init="zeros")


class Elman(Recurrent):
    rates = False  # it has no rating head of its own

    def __init__(self, plan, rng):
        super().__init__(plan, rng)
        config = plan.config
        known = 2 * config.id_width + config.emsize + self.tone_width + plan.text_context
        self.start = dense(known, config.rnn_dim, rng)
        self.from_word = dense(config.emsize, config.rnn_dim, rng)
        self.from_state = dense(config.rnn_dim, config.rnn_dim, rng)

    def first(self, prompt):
        known = (prompt["user"], prompt["item"], prompt["topic"]) + self.conditions(prompt)
        return (ops.tanh(self.start(ops.cat(known, 1))),)

    def project(self, inputs):
        return self.from_word(inputs)

    def step(self, state, projected):
        return (ops.tanh(projected + self.from_state(state[0])),)
