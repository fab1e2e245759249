"""Explanations for the user's own ids, from a run or from an exported bundle."""



from fairtell.bundle import load_bundle
from fairtell.config import Config
from fairtell.inference import call


def run_explain(config: Config) -> None:
    bundle = load_bundle(config.mindir)
    catalog = bundle.catalog
    user, item = catalog.user_ids([config.user]), catalog.item_ids([config.item])
    feature = config.feature or bundle.habits.likeliest(user, item)[0]
    ratings, tokens = call(bundle.graph, [user, item, catalog.word_ids([feature])])
    print(f"{ratings[0]:.1f}  {catalog.sentence(tokens[0], feature)}")
