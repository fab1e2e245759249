"""What a decoder may not write next."""

import numpy as np
from mindspore import Tensor, float32, int32, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import BOS, EOS, PAD, SPECIAL_WORDS, UNK, Catalog
from fairtell.models.backbones.base import Backbone, State
from fairtell.models.layers import lookup

BANNED = -1e9
# The words that a sentence may hold more than once.
FUNCTION_WORDS = ", a an and are as at but for i in is it of on or that the to was we were with"


class Stepper(nn.Cell):
    """Advances a backbone by a word and scores the next one under the rules.

    `written` is (B, 1 + position): <bos>, then the words so far, with the copy token resolved.
    """

    def __init__(self, backbone: Backbone, config: Config, catalog: Catalog) -> None:
        super().__init__(auto_prefix=False)
        self.backbone = backbone
        self.length, self.min_words = config.seq_max_len, config.min_words
        self.ban_repeats, self.force_feature = config.ban_repeats, config.force_feature
        self.copies, self.copy_id = backbone.words.copies, backbone.words.copy_id
        self.most = ops.ReduceMax()
        self.shortlist = None
        if 0 < config.shortlist < self.copy_id - len(SPECIAL_WORDS):
            # Words come commonest first, so they keep their numbers. The copy token follows them.
            self.copy_id = len(SPECIAL_WORDS) + config.shortlist
            self.shortlist = Tensor([*range(self.copy_id), backbone.words.copy_id], int32)
        offsets = np.zeros(self.copy_id + 1, dtype=np.float32)
        offsets[[BOS, PAD, UNK]] = BANNED * config.ban_unk
        self.offsets = Tensor(offsets.copy())
        offsets[EOS] = BANNED
        self.early_offsets = Tensor(offsets)
        self.once_only = Tensor(~np.isin(catalog.words, FUNCTION_WORDS.split()), int32)

    def start(self, feature: Tensor) -> Tensor:
        return ops.zeros_like(feature).reshape(-1, 1) + BOS

    def construct(
        self, state: State, written: Tensor, feature: Tensor, position: int
    ) -> tuple[Tensor, State]:
        """(B, V) logits, and the next state."""
        words = self.backbone.words
        last = written[:, position:]  # (B, 1)
        hidden, state = self.backbone.advance(state, words.embed(last.reshape(-1), feature), position)
        offsets = self.early_offsets if position < self.min_words else self.offsets
        logits = words.logits(hidden, offsets, self.shortlist)
        banned: tuple[Tensor, ...] = ()
        if self.ban_repeats and position > 0:
            # The last word, each word that has followed it before, and each that is said only once.
            earlier = written[:, 1:]
            spent = ops.maximum(
                (written[:, :position] == last).astype(int32), lookup(self.once_only, earlier)
            )
            repeats = ops.cat((last, last + spent * (earlier - last)), 1)
            banned += (repeats,)
            if self.copies:
                banned += (
                    repeats + (repeats == feature.reshape(-1, 1)).astype(int32) * (self.copy_id - repeats),
                )
        if self.force_feature:
            banned += (BOS + self.lacks(written, feature).reshape(-1, 1) * (EOS - BOS),)
        if banned:
            ids = ops.cat(banned, 1)
            if self.shortlist is not None:  # a written word that is not on it is the copied feature
                ids = ops.minimum(ids, self.copy_id)
            logits = ops.tensor_scatter_elements(logits, ids, ids.astype(float32) * 0.0 + BANNED, 1)
        return logits, state

    def lacks(self, written: Tensor, feature: Tensor) -> Tensor:
        """(B,) 1 where the feature has not been named."""
        return 1 - self.most((written == feature.reshape(-1, 1)).astype(int32), 1)

    def extend(self, written: Tensor, choice: Tensor, feature: Tensor, position: int) -> Tensor:
        """Append the (B,) choice: the feature for the copy token, and padding after <eos>."""
        if self.copies:
            choice = choice + (choice == self.copy_id).astype(int32) * (feature - choice)
        if self.force_feature and position == self.length - 1:
            choice = choice + self.lacks(written, feature) * (feature - choice)
        choice = choice + self.ended(written) * (PAD - choice)
        # Columns are joined, never stacked: an exported ops.stack keeps its first call's batch size.
        return ops.cat((written, choice.reshape(-1, 1)), 1)

    def ended(self, written: Tensor) -> Tensor:
        return self.most((written == EOS).astype(int32), 1)
