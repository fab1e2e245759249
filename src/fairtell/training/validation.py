"""The figures on validation rows that are logged, and chosen by, after each epoch."""

from typing import Any

import numpy as np
import pandas as pd

from fairtell.config import Config
from fairtell.data.catalog import Catalog
from fairtell.data.encoding import Examples, select
from fairtell.metrics import quick_scores, rating_scores
from fairtell.models.biases import validation_error
from fairtell.models.decoding import Generator
from fairtell.models.inference import HeldOut, generate, graph_inputs, perplexity
from fairtell.models.recommender import Recommender

SHOWN_SENTENCES = 3


class Validator:
    def __init__(
        self, model: Recommender, rows: pd.DataFrame, examples: Examples, catalog: Catalog, config: Config
    ) -> None:
        self.model, self.examples, self.catalog, self.config = model, examples, catalog, config
        self.held_out = HeldOut(model, examples, catalog, config)
        self.generator = Generator(model, config, catalog)
        decoded = np.random.default_rng(0).permutation(len(rows))[: config.logged_rows]
        self.rows, self.inputs = rows.iloc[decoded], graph_inputs(select(examples, decoded), config)

    def losses(self) -> dict[str, float]:
        ratings, text = self.held_out()
        true, lengths = self.examples["rating"], self.held_out.lengths
        figures = {"mse": validation_error(ratings, self.examples) * self.model.rates}
        if np.isfinite(ratings).all():
            figures |= rating_scores(true, ratings, self.catalog.rating_low, self.catalog.rating_high)
        if self.model.writes:
            by_position = self.config.text_average == "positions"
            divisor = len(text) * (self.config.seq_max_len + 1) if by_position else lengths.sum()
            figures |= {"text_loss": float(text.sum() / divisor), "perplexity": perplexity(text, lengths)}
        return figures

    def sentences(self) -> dict[str, Any]:
        if not self.model.writes or self.rows.empty:
            return {}
        _, tokens = generate(self.generator, self.inputs, self.config.batch_size)
        mentions = self.rows["mention"].tolist()
        generated = [self.catalog.sentence(*pair) for pair in zip(tokens, mentions, strict=True)]
        samples = [
            f"[{mention}] {text}"
            for mention, text in zip(mentions[:SHOWN_SENTENCES], generated, strict=False)
        ]
        return {**quick_scores(self.rows["sentence"].tolist(), generated, mentions), "samples": samples}
