"""Made-up values for the served and ranking parts of metrics.json."""


def served_scores(skill):
    served = {"answered": skill, "answered_five_reviews": 0.97, "supported": 0.99, "entailed": None}
    served |= {"specificity": 61.9, "confirmed": 0.8, "distinct": 0.7, "distinct_in_list": 1.0}
    served |= {"unnamed_feature": 0.0, "quoted": 0.04, "on_one_reviewer": 0.0, "personal": 0.2}
    served |= {"relevant": 0.4, "relevant_balanced": 0.9, "because": 0.3}
    served |= {"wording_rouge_2": 16.0, "central_rouge_2": 15.0}
    baselines = {"quote": served | {"specificity": 63.9}, "commonest_claim": served, "reviewer": served}
    top = {"ndcg_10": skill / 10, "recall_10": 0.08, "coverage": 0.35}
    ranking = top | {
        "users": 1200,
        "popularity": {"ndcg_10": 0.025, "recall_10": 0.04, "coverage": 0.01},
        "by_popularity": {"head": {"recall_10": 0.2, "popularity_recall_10": 0.15}, "tail": None},
        "long_tail": [top | {"long_tail": 0.0}, {"long_tail": 0.5, "ndcg_10": 0.03, "coverage": 0.6}],
    }
    return {"served": served | {"baselines": baselines}, "ranking": ranking}
