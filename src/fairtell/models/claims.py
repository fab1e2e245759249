"""How a claim reaches a backbone.

A claim is (form, first opinion, second opinion), as `data.encoding.encode_claims` gives it. A graph keeps its
three inputs, so claims ride in extra rows at the end of `user` and `item`, as negative numbers: the claim of
pair m is in row B - 1 - m. A caller who sends no negative number gets free text.
"""

from collections.abc import Sequence

import numpy as np
from mindspore import Tensor, float32, int32, nn, ops

from fairtell.evidence.frames import FORMS, LEARNT_FORMS
from fairtell.models.layers import Linear, Rng, lookup, uniform


class ClaimEmbedding(nn.Cell):
    """(B, 3) claims -> (B, E), to be added to the feature's vector. It is 0 where there is no claim."""

    def __init__(self, width: int, rng: Rng) -> None:
        super().__init__()
        self.forms = uniform(rng, LEARNT_FORMS, width, bound=0.3)
        self.opinions = Linear(2 * width, width, rng, (2 * width) ** -0.5)

    def construct(self, claim: Tensor, words: Tensor) -> Tensor:
        opinions = self.opinions(lookup(words, claim[:, 1:]).reshape(-1, 2 * words.shape[1]))
        return (lookup(self.forms, claim[:, 0] % LEARNT_FORMS) + opinions) * (claim[:, :1] > 0).astype(
            float32
        )


def with_riders(inputs: Sequence[np.ndarray], claims: np.ndarray) -> list[np.ndarray]:
    user, item, *rest = inputs
    form, first, second = claims[::-1].T.astype(np.int32)
    return [np.concatenate([user, -(form + FORMS * first)]), np.concatenate([item, -second]), *rest]


def riders(user: Tensor, item: Tensor, rows: Tensor) -> Tensor:
    """The (M, 3) claims of pairs `rows`."""
    at = ops.ones_like(user).sum().astype(int32) - 1 - rows
    packed, second = ops.maximum(-lookup(user, at), 0).reshape(-1, 1), ops.maximum(-lookup(item, at), 0)
    return ops.cat((packed % FORMS, packed // FORMS, second.reshape(-1, 1)), 1)
