"""What a decoder may not write next."""

import numpy as np
from mindspore import Tensor, float32, int32, nn, ops

from fairtell.config import Config
from fairtell.data.catalog import BOS, COPY_WORD, EOS, OPINION_WORDS, PAD, SPECIAL_WORDS, UNK, Catalog
from fairtell.evidence.frames import FORMS, PLURAL_VERBS, SINGULAR_VERBS, Form
from fairtell.models.backbones.base import Backbone, State
from fairtell.models.layers import lookup, product_transposed

BANNED = -1e9
# The words that a sentence may hold more than once.
FUNCTION_WORDS = ", a an and are as at but for i in is it of on or that the to was we were with"


def claim_bans(words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which rules bind each form, (FORMS, R), and what each bans, (V, R + 1). The last bans ending early."""
    forms, verbs = np.arange(FORMS), (*SINGULAR_VERBS, *PLURAL_VERBS)
    given = forms > 0
    frame = ("<eos>", "the", "and", "very", "really", *verbs, *OPINION_WORDS, COPY_WORD)
    rules = [
        (~given, np.isin(words, OPINION_WORDS)),
        (given, ~np.isin(words, frame)),
        (given & (forms & Form.TWO == 0), np.isin(words, ("and", OPINION_WORDS[1]))),
        (given & (forms & Form.PLURAL == 0), np.isin(words, PLURAL_VERBS)),
        (forms & Form.PLURAL > 0, np.isin(words, SINGULAR_VERBS)),
        (given & (forms & Form.REALLY == 0), np.isin(words, "really")),
        (given & (forms & Form.VERY == 0), np.isin(words, "very")),
    ]
    binding, banned = zip(*rules, strict=True)
    return np.stack(binding, 1), BANNED * np.stack([*banned, np.isin(words, "<eos>")], 1)


class Stepper(nn.Cell):
    """Advances a backbone by a word and scores the next one under the rules.

    `written` is (B, 1 + position): <bos>, then the words so far, with the feature's copy token resolved.
    `form` is (B,) for a model that takes claims, and otherwise None.
    """

    def __init__(self, backbone: Backbone, config: Config, catalog: Catalog) -> None:
        super().__init__(auto_prefix=False)
        self.backbone = backbone
        self.length, self.min_words = config.seq_max_len, config.min_words
        self.ban_repeats, self.force_feature = config.ban_repeats, config.force_feature
        self.copies, self.copy_id = backbone.words.copies, backbone.words.copy_id
        self.most = ops.ReduceMax()
        count, copy_tokens = len(catalog.words), 1 + len(OPINION_WORDS) * catalog.takes_claims
        listed, self.shortlist = np.arange(count), None
        if 0 < config.shortlist < count - copy_tokens - len(SPECIAL_WORDS):
            # Words come commonest first, and the copy tokens last.
            listed = np.delete(listed, slice(len(SPECIAL_WORDS) + config.shortlist, -copy_tokens))
            places = np.full(
                count, len(listed) - 1
            )  # a written word that is not listed is the copied feature
            places[listed] = np.arange(len(listed))
            self.shortlist, self.places = Tensor(listed, int32), Tensor(places, int32)
        offsets = np.zeros(len(listed), dtype=np.float32)
        offsets[[BOS, PAD, UNK]] = BANNED * config.ban_unk
        self.offsets = Tensor(offsets.copy())
        offsets[EOS] = BANNED
        self.early_offsets = Tensor(offsets)
        self.once_only = Tensor(~np.isin(catalog.words, FUNCTION_WORDS.split()), int32)
        if catalog.takes_claims:
            binding, banned = claim_bans(catalog.words)
            self.binding, self.claim_bans = Tensor(binding, float32), Tensor(banned[listed], float32)
            first, second = catalog.word_ids(OPINION_WORDS)
            forms = np.arange(FORMS)
            self.last_opinion = Tensor(
                np.select([forms & Form.TWO > 0, forms > 0], [second, first], BOS), int32
            )

    def start(self, feature: Tensor) -> Tensor:
        return ops.zeros_like(feature).reshape(-1, 1) + BOS

    def construct(
        self, state: State, written: Tensor, feature: Tensor, form: Tensor | None, position: int
    ) -> tuple[Tensor, State]:
        """(B, V) logits, and the next state."""
        words = self.backbone.words
        last = written[:, position:]  # (B, 1)
        hidden, state = self.backbone.advance(state, words.embed(last.reshape(-1), feature), position)
        offsets = self.early_offsets if position < self.min_words else self.offsets
        hidden, table = words.scorer(hidden, offsets, self.shortlist)
        if form is not None:  # as further columns of the product, the bans cost no pass over the logits
            unsaid = self.lacks(written, lookup(self.last_opinion, form)).astype(float32).reshape(-1, 1)
            hidden = ops.cat((hidden, lookup(self.binding, form), unsaid), 1)
            table = ops.cat((table, self.claim_bans), 1)
        logits = product_transposed(hidden, table)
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
            if self.shortlist is not None:
                ids = lookup(self.places, ids)
            logits = ops.tensor_scatter_elements(logits, ids, ids.astype(float32) * 0.0 + BANNED, 1)
        return logits, state

    def lacks(self, written: Tensor, word: Tensor) -> Tensor:
        """(B,) 1 where a row's word has not been written."""
        return 1 - self.most((written == word.reshape(-1, 1)).astype(int32), 1)

    def extend(self, written: Tensor, choice: Tensor, feature: Tensor, position: int) -> Tensor:
        """Append the (B,) choice: the feature for the copy token, and padding after <eos>."""
        if self.shortlist is not None:
            choice = lookup(self.shortlist, choice)
        if self.copies:
            choice = choice + (choice == self.copy_id).astype(int32) * (feature - choice)
        if self.force_feature and position == self.length - 1:
            choice = choice + self.lacks(written, feature) * (feature - choice)
        choice = choice + self.ended(written) * (PAD - choice)
        # Columns are joined, never stacked: an exported ops.stack keeps its first call's batch size.
        return ops.cat((written, choice.reshape(-1, 1)), 1)

    def ended(self, written: Tensor) -> Tensor:
        return self.most((written == EOS).astype(int32), 1)
