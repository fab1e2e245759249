"""From a trained model to answers: export, bundles, `Explainer` and HTTP."""
