import numpy as np
import pytest

from fairtell.ranking import fit_ranker

USERS, ITEMS = 240, 160


@pytest.fixture(scope="session")
def rate():
    """Every fourth item is poor."""
    return lambda users, items: np.where(np.asarray(items) % 4 == 3, 2.0, 4.5)


@pytest.fixture(scope="session")
def niches(rate):
    """Training, validation and test rows. User u chooses among the items of niche u % 5, low ids most."""
    rng = np.random.default_rng(0)
    odds = 1 / np.arange(3, 3 + ITEMS // 5)
    chosen = [rng.choice(ITEMS // 5, 8, replace=False, p=odds / odds.sum()) for _ in range(USERS)]
    user = np.arange(USERS).repeat(8)
    item = np.concatenate(chosen) * 5 + user % 5
    rows = {"user": user, "item": item, "rating": np.round(rate(user, item) + rng.normal(0, 0.4, len(user)))}
    parts = np.split(rng.permutation(len(user)), [1500, 1700])
    return [{name: column[part] for name, column in rows.items()} for part in parts]


@pytest.fixture(scope="session")
def ranker(niches, rate):
    return fit_ranker(niches[0], niches[1], USERS, ITEMS, rate, seed=0)
