"""What a decoder may not write next."""

import numpy as np
from mindspore import Tensor, float32, int32, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import BOS, EOS, OPINION_WORDS, PAD, UNK, Catalog
from fairtell.models.backbones.base import Backbone, State
from fairtell.models.backbones.word_list import listed_words, places_in
from fairtell.models.layers import Tensors, lookup, product_transposed, row_numbers

BANNED = -1e9
# The words that a sentence may hold more than once.
FUNCTION_WORDS = ", a an and are as at but for i in is it of on or that the to was we were with"


class Stepper(nn.Cell):
    """Advances a backbone by a word and scores the next one, among the L `listed` words, under the rules.

    Every kernel of a step is compiled and launched `seq_max_len` times, so all that can be is worked out
    once, in the `guide`. Most rules are further columns of the output layer, so they cost no kernel.

    A `draft` holds three tensors: "last" (B, 1), at first <bos>; "words" (B, position), with the feature's
    copy token resolved; and "before", the word before each of those. A row goes on after its <eos>, and
    `finish` blanks the rest.

    Only operators that MindSpore Lite knows are used, so `==` never takes a Python number.
    """

    def __init__(self, backbone: Backbone, config: Config, catalog: Catalog) -> None:
        super().__init__(auto_prefix=False)
        self.backbone = backbone
        self.length, self.min_words = config.seq_max_len, config.min_words
        self.ban_repeats, self.force_feature = config.ban_repeats, config.force_feature
        self.copies, self.copy_id = backbone.words.copies, backbone.words.copy_id
        self.copy_word, self.eos = Tensor([self.copy_id], int32), Tensor([EOS], int32)
        self.most = ops.ReduceMax(keep_dims=True)
        self.running_sum = ops.CumSum(exclusive=True)
        ids = np.arange(len(catalog.words))
        listed = np.intersect1d(backbone.words.listed, listed_words(catalog, config.shortlist))
        self.listed, self.size = Tensor(listed, int32), len(listed)
        self.listed_column = Tensor(listed[:, None], int32)
        # Each word's (row, column) among one row's logits. One that is not listed is the copied feature.
        self.cells = Tensor(np.outer(places_in(listed, len(ids), len(listed) - 1), (0, 1)), int32)
        self.down = Tensor([1, 0], int32)
        self.penalties = Tensor(np.full(len(ids), BANNED), float32)
        self.once_only = Tensor(np.where(np.isin(catalog.words, FUNCTION_WORDS.split()), BOS, ids), int32)

        # What each column bans: always; in too short a sentence; with the feature spent.
        # In a short output layer <unk> stands for every other word, and would often win.
        never = [BOS, PAD, UNK] * config.ban_unk + [UNK] * (not backbone.words.lists_all)
        bans = [
            np.isin(ids, never) | np.isin(catalog.words, OPINION_WORDS),
            ids == EOS,
            (ids == self.copy_id) & self.copies,
        ]
        self.bans = Tensor(BANNED * np.stack(bans, 1)[listed], float32)

    def guide(self, feature: Tensor) -> Tensors:
        """For (B,) features."""
        column = feature.reshape(-1, 1)
        guide = {"feature": feature, "feature_column": column, "yes": ops.ones_like(column).astype(float32)}
        guide["no"] = ops.zeros_like(guide["yes"])
        guide["row_cell"] = row_numbers(feature).reshape(-1, 1, 1) * self.down
        guide["table"] = ops.cat((self.backbone.words.rows(self.listed), self.bans), 1)
        guide["weights"] = self.backbone.decoding_weights()
        return guide

    def start(self, guide: Tensors) -> Tensors:
        return {"last": ops.zeros_like(guide["feature_column"]) + BOS}

    def construct(self, guide: Tensors, state: State, draft: Tensors, position: int) -> tuple[Tensor, State]:
        """(B, L) logits, and the next state."""
        words, last, yes = self.backbone.words, draft["last"], guide["yes"]
        inputs = words.embed(last.reshape(-1), guide["feature"])
        hidden, state = self.backbone.advance_with(guide["weights"], state, inputs, position)
        too_short, spent, repeats = guide["no"], guide["no"], None
        if position < self.min_words or (self.force_feature and position == 0):
            too_short = yes
        elif self.force_feature:
            too_short = 1 - self.holds(draft["words"], guide)
        if self.ban_repeats and position > 0:
            # The last word, each word that has followed it before, and each that is said only once.
            said = draft["words"]
            repeats = ops.cat(
                (last, ops.select(draft["before"] == last, said, lookup(self.once_only, said))), 1
            )
            spent = self.holds(repeats, guide)
        columns = (words.fit(hidden), yes, yes, too_short, spent)
        logits = product_transposed(ops.cat(columns, 1), guide["table"])
        if repeats is not None:
            cells = lookup(self.cells, repeats) + guide["row_cell"]
            logits = ops.tensor_scatter_add(logits, cells, lookup(self.penalties, repeats))
        return logits, state

    def holds(self, words: Tensor, guide: Tensors) -> Tensor:
        """(B, 1): 1 where a row's words include its feature."""
        return self.most((words == guide["feature_column"]).astype(float32), 1)

    def extend(self, guide: Tensors, draft: Tensors, choice: Tensor, position: int) -> Tensors:
        """Append the words at the (B,) chosen places of the list."""
        word, feature = lookup(self.listed_column, choice), guide["feature_column"]
        if self.copies:
            word = ops.select(word == self.copy_word, feature, word)
        if self.force_feature and position == self.length - 1:
            word = (
                feature if position == 0 else ops.select(self.holds(draft["words"], guide) > 0, word, feature)
            )
        words, before = word, draft["last"]
        if position > 0:  # columns are joined, never stacked: an exported stack keeps its first batch size
            words, before = ops.cat((draft["words"], word), 1), ops.cat((draft["before"], before), 1)
        return {"last": word, "words": words, "before": before}

    def ended(self, draft: Tensors) -> Tensor:
        """(B, 1): 1 where a row has written <eos>."""
        return self.most((draft["words"] == self.eos).astype(float32), 1)

    def finish(self, draft: Tensors) -> Tensor:
        """(B, T) tokens, with padding after <eos>."""
        words = draft["words"]
        is_past = self.running_sum((words == self.eos).astype(int32), 1) > 0
        return words + is_past.astype(int32) * (PAD - words)
