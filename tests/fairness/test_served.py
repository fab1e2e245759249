import numpy as np

from fairtell.evidence.choosing import worded
from fairtell.evidence.points import Evidence, Point, packed
from fairtell.fairness.quality import evened


def length(texts):
    return np.array([len(text.split()) for text in texts], float)


def test_each_value_is_lifted_to_the_best_served_and_none_is_lowered():
    rng, points = np.random.default_rng(0), []
    for _ in range(300):
        scores = rng.normal(size=(4, 1)) + np.arange(4)[:, None] * [0, 0.5, -0.5]  # the last gets short ones
        wordings = [(" ".join(["word"] * (2 + at)), own.tolist()) for at, own in enumerate(scores)]
        points.append(Point("pool", ["pool"], 1, 2, 0, 2, 2, "", wordings, []))
    evidence = Evidence({"inn": packed(points)}, {}, {}, {}, {}, slots=["", "group=a", "group=b"])

    def served(evidence):
        return np.array(
            [length([worded(one, [slot]) for one in evidence.points("inn")]).mean() for slot in range(3)]
        )

    before, after = served(evidence), served(evened(evidence, points, length))
    assert before[1] - before[2] > 1 and np.ptp(after) < 0.02
    assert after[1] == before[1] and (after >= before).all()

    # Fine-tuning met halfway, and so took from the better served value.
    met = evidence.changed(
        lambda _, one: one._replace(wordings=[(t, own[:1] * 3) for t, own in one.wordings])
    )
    lifted = served(evened(met, met.points("inn"), length, points))
    assert served(met)[1] < before[1] - 0.3 and np.ptp(lifted) == 0 and 0 <= lifted[1] - before[1] < 0.02
