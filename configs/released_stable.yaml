# The release with one flag changed, so that it learns to write: the adversary's learning rate is the model's.
# At the release's 0.1 the adversary outruns the model, and the weighted loss runs away.
extends: released
max_lr: 0.001
