"""What only the whole corpus can tell of a claim: whether its feature is a name, and whether it is plural."""

import re

import pandas as pd

GARBLED = re.compile("[^\x00-\u024f]")  # another script inside English words is a site's broken encoding
FEWEST_ITEMS = 50  # in a smaller catalogue, true features too belong to one item
MOSTLY = 0.75


def screened(stated: pd.DataFrame) -> pd.DataFrame:
    """The claims, which have a column `item`, less those that are garbled or about a name."""
    stated = stated.loc[[not GARBLED.search(words) for words in stated["mention"] + stated["opinion"]]]
    pairs = list(zip(stated["mention"], stated["quote"], strict=True))
    capital = pd.Series([_is_capitalised(*pair) for pair in pairs], stated.index, float)
    verb = pd.Series([verb_number(*pair) for pair in pairs], stated.index, float)
    # The lexicon does not know every plural ("tights"), but the reviewers' own verbs do.
    plural = stated["mention"].str.endswith("s") & (verb.groupby(stated["mention"]).transform("sum") > 0)
    # A title ("Nimbus is very good") is written with a capital, and in the reviews of one item.
    of_item = stated.groupby(["feature", "item"])["item"].transform("size")
    in_one_item = of_item >= MOSTLY * stated.groupby("feature")["item"].transform("size")
    is_name = in_one_item & (capital.groupby(stated["feature"]).transform("mean") >= MOSTLY)
    kept = ~is_name | (stated["item"].nunique() < FEWEST_ITEMS)
    return stated.assign(plural=stated["plural"] | plural)[kept].copy()


def _is_capitalised(mention: str, quote: str) -> bool:
    at = quote.lower().find(mention)
    return at >= 0 and quote[at : at + 2].istitle()


def verb_number(mention: str, quote: str) -> int:
    """1 if "are" or "were" follows the mention, -1 if "is" or "was" does, and otherwise 0."""
    following = quote.lower().partition(f"{mention} ")[2]
    return following.startswith(("are ", "were ")) - following.startswith(("is ", "was "))
