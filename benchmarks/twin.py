"""The stated baseline: fairtell's default NETE-USER and PETER-USER in plain PyTorch.

It has the same layers, losses and updates, written the usual way: padded batches, stock cells,
`cross_entropy` over every position, and greedy decoding with no cache and no rules. Like fairtell, it
gives the max step the min step's losses, so it makes one forward pass a batch. It scores the whole
vocabulary, or with --output_words as many words as fairtell does.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairtell.config import Config
from fairtell.data.catalog import BOS, PAD, UNK, Catalog

Batch = dict[str, Tensor]


def two_layer(inputs: int, outputs: int, config: Config) -> nn.Module:
    hidden = config.hidden_size
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.Dropout(config.dropout_prob), nn.ReLU(), nn.Linear(hidden, outputs)
    )


class Nete(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        known, words, width = 5 * config.id_width, config.emsize, config.rnn_dim
        self.first, self.remind = nn.Linear(known, width), nn.Linear(known + words, words)
        self.word_gru, self.feature_gru = nn.GRUCell(words, width), nn.GRUCell(words, width)
        self.by_word, self.by_feature = nn.Linear(width, width), nn.Linear(width, width)
        self.gate, self.dropout = nn.Linear(2 * width, 1), nn.Dropout(config.word_dropout)

    def forward(
        self, known: list[Tensor], feature: Tensor, words: Tensor, state: Tensor | None = None
    ) -> Tensor:
        state = torch.tanh(self.first(torch.cat(known, 1))) if state is None else state
        words = self.dropout(words + self.remind(torch.cat([*known, feature], 1))[:, None])
        states = []
        for word in words.unbind(1):
            one, other = self.word_gru(word, state), self.feature_gru(feature, state)
            gate = self.gate(torch.tanh(torch.cat([self.by_word(one), self.by_feature(other)], 1)))
            state = one + (0.1 + 0.4 * torch.sigmoid(gate)) * (other - one)
            states.append(state)
        return self.dropout(torch.stack(states, 1))

    def last(self, known: list[Tensor], feature: Tensor, words: Tensor, state: Tensor | None) -> Tensor:
        return self(known, feature, words[:, -1:], state)[:, 0]


class Peter(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        ids, width = config.id_width, config.emsize
        self.user, self.item, self.steer = (
            nn.Linear(ids, width),
            nn.Linear(ids, width),
            nn.Linear(3 * ids, width),
        )
        layer = nn.TransformerEncoderLayer(
            width, config.peter_heads, config.peter_ffn, config.dropout_prob, batch_first=True
        )
        self.layers = nn.TransformerEncoder(layer, config.peter_layers, enable_nested_tensor=False)
        self.dropout, longest = nn.Dropout(config.dropout_prob), config.seq_max_len + 4
        angles = torch.arange(longest)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
        self.positions = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
        self.mask = torch.ones(longest, longest, dtype=torch.bool).triu(1)
        self.mask[0, 1] = False

    def forward(self, known: list[Tensor], feature: Tensor, words: Tensor) -> Tensor:
        prefix = [self.user(known[0]), self.item(known[1]), feature + self.steer(torch.cat(known[2:], 1))]
        x = torch.cat([torch.stack(prefix, 1), words], 1)
        length = x.shape[1]
        x = self.dropout(x * math.sqrt(x.shape[2]) + self.positions[:length])
        # Left to find out whether the mask is causal, PyTorch would break the compiled graph.
        return self.layers(x, self.mask[:length, :length], is_causal=False)[:, 3:]

    def last(self, known: list[Tensor], feature: Tensor, words: Tensor, state: Tensor | None) -> Tensor:
        return self(known, feature, words)[:, -1]


class Twin(nn.Module):
    def __init__(self, config: Config, catalog: Catalog) -> None:
        super().__init__()
        users, items, ids = len(catalog.users) + 1, len(catalog.items) + 1, config.id_width
        self.user, self.rating_user = nn.Embedding(users, ids), nn.Embedding(users, ids)
        self.item, self.rating_item = nn.Embedding(items, ids), nn.Embedding(items, ids)
        # The rater's biases and factors are solved once, so steps leave them alone.
        self.user_tastes, self.item_tastes = (
            nn.Embedding(count, 1 + config.rating_factors).requires_grad_(False) for count in (users, items)
        )
        self.scored = config.output_words or len(catalog.words)
        self.words, self.tones = nn.Embedding(len(catalog.words), config.emsize), nn.Embedding(2, ids)
        self.word_bias = nn.Parameter(torch.zeros(len(catalog.words)))
        self.mark, self.intercept = nn.Parameter(torch.zeros(config.emsize)), nn.Parameter(torch.zeros(1))
        self.mlp = nn.Sequential(
            nn.Linear(3 * ids, config.hidden_size), nn.ReLU(), *two_layer(config.hidden_size, 1, config)
        )
        self.g1, self.g2 = two_layer(2 * ids, ids, config), two_layer(2 * ids, ids, config)
        self.g3 = two_layer(2 * ids + config.emsize, ids, config)
        self.head1, self.head2 = two_layer(2 * ids, items - 1, config), two_layer(2 * ids, items - 1, config)
        self.head3 = two_layer(3 * ids, len(catalog.features), config)
        self.writer = (Nete if config.model == "nete" else Peter)(config)
        for table in self.modules():
            if isinstance(table, nn.Embedding):
                nn.init.uniform_(table.weight, -0.1, 0.1)

    def prompt(self, batch: Batch) -> tuple[Tensor, list[Tensor], Tensor, list[Tensor]]:
        user, item = batch["user"], batch["item"]
        rating_ids = [self.rating_user(user), self.rating_item(item)]
        ids, feature = [self.user(user), self.item(item)], self.words(batch["feature_word"])
        z = [
            self.g1(torch.cat(rating_ids, 1)),
            self.g2(torch.cat(ids, 1)),
            self.g3(torch.cat([*ids, feature], 1)),
        ]
        of_user, of_item = self.user_tastes(user), self.item_tastes(item)
        rating = of_user[:, 0] + of_item[:, 0] + (of_user[:, 1:] * of_item[:, 1:]).sum(1) + self.intercept
        rating = rating + 0.1 * self.mlp(torch.cat([*rating_ids, z[0]], 1))[:, 0]
        context = [0.1 * torch.tanh(x) for x in (self.tones((rating > 0).long()), z[1], z[2])]
        return rating, ids + context, feature, z

    def embed(self, tokens: Tensor, batch: Batch) -> Tensor:
        return self.words(tokens) + (tokens == batch["feature_word"][:, None])[..., None] * self.mark

    def logits(self, hidden: Tensor) -> Tensor:
        if self.scored >= len(self.word_bias):
            return functional.linear(hidden, self.words.weight, self.word_bias)
        return functional.linear(hidden, self.words.weight[: self.scored], self.word_bias[: self.scored])

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, list[Tensor]]:
        rating, known, feature, z = self.prompt(batch)
        hidden = self.writer(known, feature, self.embed(batch["tokens"][:, :-1], batch))
        logits, targets = self.logits(hidden), batch["tokens"][:, 1:]
        targets = targets.where(targets < self.scored, UNK)
        text = functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=PAD, reduction="none"
        )
        treatment = (
            functional.cross_entropy(
                self.head1(torch.cat([self.rating_user(batch["user"]), z[0]], 1)), batch["item"]
            )
            + functional.cross_entropy(self.head2(torch.cat([known[0], z[1]], 1)), batch["item"])
            + functional.cross_entropy(self.head3(torch.cat([*known[:2], z[2]], 1)), batch["feature"])
        )
        return (rating - batch["rating"]) ** 2, text.view_as(targets).mean(1), treatment, z

    @torch.no_grad()
    def write(self, batch: Batch, length: int) -> Tensor:
        _, known, feature, _ = self.prompt(batch)
        tokens, state = torch.full((len(feature), 1), BOS), None
        for _ in range(length):
            state = self.writer.last(known, feature, self.embed(tokens, batch), state)
            tokens = torch.cat([tokens, self.logits(state).argmax(1, keepdim=True)], 1)
        return tokens


class TwinGame:
    def __init__(self, config: Config, catalog: Catalog, compiled: bool = False) -> None:
        self.config, self.model = config, Twin(config, catalog)
        self.forward = torch.compile(self.model, dynamic=False) if compiled else self.model
        sizes = (len(catalog.users), len(catalog.items), len(catalog.features))
        self.tables = [nn.Parameter(torch.empty(size, config.id_width).uniform_(-0.1, 0.1)) for size in sizes]
        self.lower = torch.optim.Adam(self.model.parameters(), config.lr)
        self.raise_ = torch.optim.Adam(self.tables, config.max_lr)

    def weighted(self, batch: Batch, error: Tensor, text: Tensor, z: list[Tensor]) -> tuple[Tensor, Tensor]:
        users, items, features = self.tables
        user, item, p, distance = users[batch["user"]], items[batch["item"]], [], torch.zeros(())
        for query, table, name in (
            (user * z[0], items, "item"),
            (user * z[1], items, "item"),
            (user * item * z[2], features, "feature"),
        ):
            log_p = -functional.cross_entropy(query @ table.T, batch[name], reduction="none")
            p.append(
                batch[f"{name}_propensity"] * torch.exp(0.5 * torch.tanh(2 * (log_p + math.log(len(table)))))
            )
            distance = distance + (p[-1] - batch[f"{name}_propensity"]).abs().sum()
        weights = [((x * batch["user_count"]) ** -0.25).clamp(max=100) for x in (p[0], p[1] * p[2])]
        if error.requires_grad:
            weights = [w.detach() for w in weights]
        return sum((w * x).sum() / w.sum() for w, x in zip(weights, (error, text), strict=True)), distance

    def play(self, batch: Batch) -> None:
        error, text, treatment, z = self.forward(batch)
        z = [x.detach() for x in z]
        self.lower.zero_grad()
        (self.weighted(batch, error, text, z)[0] + self.config.treat_reg * treatment).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), self.config.clip)
        self.lower.step()
        self.raise_.zero_grad()
        loss, distance = self.weighted(batch, error.detach(), text.detach(), z)
        (self.config.pui_reg * distance - loss).backward()
        self.raise_.step()
