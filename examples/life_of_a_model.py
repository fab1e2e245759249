"""Train on a data frame, ask the model, add next week's reviews, and export it.

    python examples/life_of_a_model.py [reviews.csv]

Without a file it uses synthetic reviews. Each step is also a cell for a notebook.
"""

import sys

import pandas as pd

import fairtell


def main(reviews: pd.DataFrame, **settings) -> None:
    cut = int(0.9 * len(reviews))
    so_far, next_week = reviews[:cut], reviews[cut:]

    run = fairtell.train(so_far, **settings)
    print("MAE on its test reviews:", round(run.evaluate()["mae"], 3))
    print("MAE on next week's:", round(run.evaluate(next_week)["mae"], 3))

    run = run.update(next_week)
    for answer in run.explainer().recommend(next_week["user"].iloc[0], k=3):
        print(answer["item"], round(answer["rating"], 1), answer["text"])
    print("Serve it with: fairtell serve", run.export())


if __name__ == "__main__":
    from fairtell.data.sample import raw_reviews

    main(pd.read_csv(sys.argv[1]) if sys.argv[1:] else raw_reviews(3000), split_method="random", epochs=3)
