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

    Until `finish`, a word goes by its entry in the guide's tables: its place in the list, or L + n for the
    feature of example n, whether that was copied or written. A `draft` holds entries: "last" (B,), at first
    <bos>; "words" (B, position); and "before", the word before each of those. A row goes on after its <eos>.

    Only operators that MindSpore Lite knows are used, so `==` never takes a Python number.
    """

    def __init__(self, backbone: Backbone, config: Config, catalog: Catalog) -> None:
        super().__init__(auto_prefix=False)
        self.backbone = backbone
        self.length, self.min_words = config.seq_max_len, config.min_words
        self.ban_repeats, self.force_feature = config.ban_repeats, config.force_feature
        self.copies, self.copy_id = backbone.words.copies, backbone.words.copy_id
        self.most, self.running_sum = ops.ReduceMax(), ops.CumSum(exclusive=True)
        ids = np.arange(len(catalog.words))
        listed = np.intersect1d(backbone.words.listed, listed_words(catalog, config.shortlist))
        self.listed, self.size = Tensor(listed, int32), len(listed)
        self.copy_place, self.eos = Tensor([self.size - 1], int32), Tensor([EOS], int32)
        self.no_features = Tensor(np.full(self.size, -1), int32)
        # Each word's place. One that is not listed is the copied feature.
        self.places = Tensor(places_in(listed, len(ids), self.size - 1), int32)
        self.across, self.down = Tensor([0, 1], int32), Tensor([1, 0], int32)
        self.penalties = Tensor(np.full(len(ids), BANNED), float32)
        # Saying a word spends its entry. A function word spends entry 0 instead, which is <bos>.
        once_only = ~np.isin(catalog.words, FUNCTION_WORDS.split())
        self.once_only = Tensor(once_only, int32)
        self.spends = Tensor(np.arange(self.size) * once_only[listed], int32)

        # What each column bans: always; in too short a sentence; with the feature spent.
        # In a short output layer <unk> stands for every other word, and would often win.
        never = [BOS, PAD, UNK] * config.ban_unk + [UNK] * (not backbone.words.lists_all)
        bans = [
            np.isin(ids, never) | np.isin(catalog.words, OPINION_WORDS),
            ids == EOS,
            (ids == self.copy_id) & self.copies,
        ]
        self.bans = Tensor(BANNED * np.stack(bans, 1)[listed], float32)

    def guide(self, feature: Tensor, example: Tensor | None = None) -> Tensors:
        """For (B,) features. Where rows trade their drafts, `example` names one row for each such group."""
        words, rows = self.backbone.words, row_numbers(feature)
        own = (rows if example is None else example) + self.size
        entries, features = ops.cat((self.listed, feature)), ops.cat((self.no_features, feature))
        yes, is_feature = ops.ones_like(feature).astype(float32).reshape(-1, 1), entries == features
        return {
            "yes": yes,
            "no": ops.zeros_like(yes),
            "feature": own,
            "feature_word": feature,
            "feature_place": lookup(self.places, feature),
            "row_cell": rows.reshape(-1, 1, 1) * self.down,
            "output_layer": ops.cat((words.rows(self.listed), self.bans), 1),
            "weights": self.backbone.decoding_weights(),
            # The tables of entries.
            "is_feature": is_feature.astype(float32).reshape(-1, 1),
            "vector": words.embed(entries, features),
            "cell": lookup(self.places, entries).reshape(-1, 1) * self.across,  # among one row's logits
            "penalty": lookup(self.penalties, entries),
            "spends": ops.cat((self.spends, own * lookup(self.once_only, feature))),
        }

    def start(self, guide: Tensors) -> Tensors:
        return {"last": ops.zeros_like(guide["feature"]) + BOS, "feature_word": guide["feature_word"]}

    def construct(self, guide: Tensors, state: State, draft: Tensors, position: int) -> tuple[Tensor, State]:
        """(B, L) logits, and the next state."""
        inputs, yes = lookup(guide["vector"], draft["last"]), guide["yes"]
        hidden, state = self.backbone.advance_with(guide["weights"], state, inputs, position)
        too_short, spent, repeats = guide["no"], guide["no"], None
        if position < self.min_words or (self.force_feature and position == 0):
            too_short = yes
        elif self.force_feature:
            too_short = 1 - self.holds(draft["words"], guide)
        if self.ban_repeats and position > 0:
            # The last word, each word that has followed it before, and each that is said only once.
            said, last = draft["words"], draft["last"].reshape(-1, 1)
            followed = ops.select(draft["before"] == last, said, lookup(guide["spends"], said))
            repeats = ops.cat((last, followed), 1)
            spent = self.holds(repeats, guide)
        columns = (self.backbone.words.fit(hidden), yes, yes, too_short, spent)
        logits = product_transposed(ops.cat(columns, 1), guide["output_layer"])
        if repeats is not None:
            cells = lookup(guide["cell"], repeats) + guide["row_cell"]
            logits = ops.tensor_scatter_add(logits, cells, lookup(guide["penalty"], repeats))
        return logits, state

    def holds(self, words: Tensor, guide: Tensors) -> Tensor:
        """(B, 1): 1 where a row's words include its feature, whose entry is the highest."""
        return lookup(guide["is_feature"], self.most(words, 1))

    def extend(self, guide: Tensors, draft: Tensors, choice: Tensor, position: int) -> Tensors:
        """Append the words at the (B,) chosen places of the list."""
        feature = guide["feature"]
        word = ops.select(choice == guide["feature_place"], feature, choice)
        if self.copies:
            word = ops.select(choice == self.copy_place, feature, word)
        if self.force_feature and position == self.length - 1:
            word = (
                feature
                if position == 0
                else ops.select(self.most(draft["words"], 1) == feature, word, feature)
            )
        words, before = word.reshape(-1, 1), draft["last"].reshape(-1, 1)
        if position > 0:  # columns are joined, never stacked: an exported stack keeps its first batch size
            words, before = ops.cat((draft["words"], words), 1), ops.cat((draft["before"], before), 1)
        return {"last": word, "words": words, "before": before, "feature_word": draft["feature_word"]}

    def ended(self, draft: Tensors) -> Tensor:
        """(B, 1): 1 where a row has written <eos>."""
        return self.most((draft["words"] == self.eos).astype(float32), 1).reshape(-1, 1)

    def finish(self, draft: Tensors) -> Tensor:
        """(B, T) tokens, with padding after <eos>."""
        entries = draft["words"]
        words = lookup(self.listed, ops.minimum(entries, self.copy_place))
        is_feature = (entries > self.copy_place).astype(int32)
        # Not `+=`: on a tensor in graph mode, it makes later compiles of the process fail.
        words = words + is_feature * (draft["feature_word"].reshape(-1, 1) - words)
        is_past = self.running_sum((words == self.eos).astype(int32), 1) > 0
        return words + is_past.astype(int32) * (PAD - words)
