# USER's final objective as the paper prints it: the weights are also divided by |U||I| and |U||I||F|,
# a sentence's loss is the mean over its own words, and the third head spans the features.
# What the paper leaves open is as in the release.
extends: released
weight_scale: paper
text_average: sentence
feature_head: features
