# Every key is also a flag: --key value. Order: these defaults, then --config_path, then flags.
# Edit a value to change its default. `python -m fairtell.config > default_config.yaml` writes this file anew.

# ---- Files and devices ----

# A YAML file of settings, or a preset's name: released, released_stable, paper, plain.
config_path: ''
# A review file, a folder of prepared or released data, or nothing for the synthetic sample.
dataset_path: ''
# The folder to write. Default: under outputs/, named after the data and the model. For recommend and
# describe, a .csv or .parquet file.
output_path: ''
# A checkpoint file or a run folder.
ckpt: ''
# Start from this run's data, settings and weights. --fairness coffee then only fine-tunes.
init_ckpt: ''
# Replace what is already in output_path.
overwrite: false
# Go on from last.ckpt in output_path.
resume: false
# The device to run on. One that cannot be used falls back to CPU. One of: CPU, GPU, Ascend.
device_target: CPU
# Which GPU or Ascend card. --gpu_id N alone also chooses the GPU.
device_id: 0
# Stop, rather than fall back to CPU.
strict_device: false
# CPU threads for MindSpore's kernels. 0 leaves the choice to MindSpore.
threads: 0
# Seeds the weights, the data order, dropout and sampling. With prepare, it seeds the split.
seed: 1111

# ---- Reading reviews ----

# The column of user ids, if it is not recognised, or none.
user_column: ''
# The column of item ids, if it is not recognised.
item_column: ''
# The column of ratings, if it is not recognised, or none.
rating_column: ''
# The columns of review text, comma-separated. Default: the title, body, pros and cons.
text_column: ''
# A column that names each row's feature, in place of extraction.
feature_column: ''
# The column of dates or timestamps, or none.
time_column: ''
# A column of train, valid and test, to keep a split of your own.
split_column: ''
# A column of logged p(item | user) or P(observed); see --propensity_of.
item_propensity_column: ''
# A column of logged p(feature | user, item).
feature_propensity_column: ''
# Columns to carry along, comma-separated. Default: those with few distinct values.
attribute_columns: ''
# The file's text encoding, such as cp1252, if it is not UTF-8.
encoding: ''
# The file's field separator, if it is not recognised.
separator: ''
# Which index folder of NETE or PETER data to use.
fold: 1
# Refuse input that is larger than this once decompressed.
max_input_gb: 32.0

# ---- Preparing examples ----

# About how many training reviews the synthetic sample has.
sample_reviews: 6000
# auto keeps the source's own split, and otherwise makes the paper's. all trains on every review. One of:
# auto, paper, random, time, all.
split_method: auto
# The share of non-training reviews that the paper's split draws for validation and test.
holdout_share: 0.4
# Seeds the split, so that runs with different seeds share their test rows.
split_seed: 1111
# Keep users and items with at least this many reviews. 0 keeps all.
k_core: 0
# A text file with one feature per line: your own list for prepare, each row's feature for score.
features_path: ''
# Another reader's table of user, item, feature, opinion, polarity and quote, in place of our own.
opinions_path: ''
# Mentions that a feature needs. 0 follows the size of the data.
min_feature_count: 0
# Keep at most this many features. 0 keeps all.
max_features: 0
# Take no opinions from text that is not English.
language_check: true
# Tokens in a sentence, at the most.
seq_max_len: 15
# How many of the commonest training words to keep.
vocab_size: 20000
# Processes that read the reviews. 0 uses every core.
workers: 0
# Read the reviews on the Dask cluster at this address. It needs the dask extra.
dask_scheduler: ''
# Where train keeps prepared data. Default: $FAIRTELL_CACHE or ~/.cache/fairtell.
cache_path: ''

# ---- Model ----

# The backbone: a name, or your own as module:Class or file.py:Class. One of: nete, peter, nrt, att2seq, mf,
# svdpp, module:Class, file.py:Class.
model: nete
# Width of word embeddings, and of PETER.
emsize: 128
# Width of user and item embeddings and of the confounders. 0 uses emsize.
id_emsize: 32
# Width of the recurrent state.
rnn_dim: 128
# Width of the rating MLP, the confounders and their heads.
hidden_size: 64
# Hidden layers of the rating MLP after its input layer.
nlayers: 1
# PETER's transformer layers.
peter_layers: 2
# PETER's attention heads.
peter_heads: 2
# PETER's feed-forward width.
peter_ffn: 256
# Give PETER the feature, which its paper calls PETER+. false writes from the ids alone.
use_feature: true
# The share of units that is dropped.
dropout_prob: 0.2
# Ratings from here up count as positive. Default: the middle of the data's scale.
mean_rating: null

# ---- The recipe ----

# Predict one shared token in place of the feature, so that rare features learn from common ones.
copy_token: true
# With a copy token, the decoder learns to write only this many of the commonest words, which is faster. It
# still reads all. 0 learns all.
output_words: 1000
# Train on every sentence of a review that names a feature, not one per review.
all_sentences: true
# Train the rater on reviews with no usable sentence too.
all_ratings: true
# Divide a sentence's loss by all positions, by its own length, or by the batch's mean length. One of:
# positions, sentence, tokens.
text_average: positions
# The least share of NETE's state that comes from the feature.
gate_min: 0.1
# The largest share of NETE's state that comes from the feature.
gate_max: 0.5
# Share the input and output word embeddings.
tie_embeddings: true
# Bound the context vectors, and give a recurrent decoder them, the ids and the feature at every word.
steady_context: true
# Start the output bias at the words' log frequencies.
unigram_start: true
# The share of training ids replaced by a learnt unknown user or item.
id_dropout: 0.3
# Dropout on a recurrent decoder's input and output.
word_dropout: 0.2
# biased is mean + user and item biases + a small MLP; backbone is the backbone's own head. One of: biased,
# backbone.
rating_head: biased
# Factors of the biased head, used if validation rows gain. 0 leaves plain biases, with no priors.
rating_factors: 8
# What marks a training sentence as critical: a lexicon and a low rating (sentence), the same ranked by what
# the data's words say of ratings (words), or a rating alone. At inference it is always the predicted rating.
# One of: words, sentence, rating, predicted, none.
sentiment_source: words

# ---- Debiasing ----

# user is the whole method; ips, snips and dr use fixed propensities and no confounders. All are tempered by
# weight_power and weight_clip. One of: user, none, ips, snips, dr.
debias: user
# Leave out of USER: T the adversary, L the confounders, I item weights, F feature weights. One of: T, L, I,
# F.
ablate: ''
# How weights and losses combine under --debias user. One of: ips, snips, dr.
estimator: snips
# What dr takes for a missing rating: a model learnt jointly with the rater, or fixed ridge biases. One of:
# joint, fixed.
imputation: joint
# Ridge of the jointly learnt imputation.
imputation_reg: 4.0
# The initial propensities. auto takes logged ones if the data has them, else frequencies. One of: auto,
# frequency, mf, time, logged.
propensity: auto
# What a logged item propensity is the chance of: that the pair is observed, or that one choice of the user is
# this item. auto tells by their size. One of: auto, pair, choice.
propensity_of: auto
# Weight the validation rows' rating error by their logged propensities, if they have them.
weighted_validation: true
# How many periods --propensity time counts in.
time_windows: 10
# Width of the softmax factorisations of --propensity mf.
emsize_mf: 32
# Raise the weights to this power. 1 is the paper's; 0 is no weighting. auto is 1 with logged propensities,
# else 0.25.
weight_power: null
# Clip the weights at this percentile of the initial training weights. 100 does not clip.
weight_clip: 95.0
# paper also divides the weights by the numbers of users, items and features. One of: release, paper.
weight_scale: release
# Which losses are weighted. One of: both, rating, text.
weight_target: both
# Let the min step's gradient flow through the weights into the confounders.
weight_gradient: false
# Divide an example's text weight by the number of examples in its review.
divide_by_features: false
# Hold the adversary's log propensity within this of the initial one. 0 leaves it free.
adversary_bound: 0.5
# Run the max steps after the min step, on its losses, and save a forward pass.
reuse_forward: true
# Whether the third treatment head spans the features or the whole vocabulary. One of: features, vocabulary.
feature_head: features
# Weight of the three treatment heads' cross-entropies.
treat_reg: 0.1
# Weight of the adversary's distance from the initial propensities.
pui_reg: 1.0
# Max steps for each min step.
alternate_num: 1
# The adversary's learning rate.
max_lr: 0.01
# Temperature of the adversary's softmax.
t: 1.0
# Added to the denominator of each weight.
protect_num: 1.0e-12

# ---- Fairness ----

# coffee is the whole method; attribute, adversarial and balanced are its baselines. One of: none, attribute,
# adversarial, balanced, coffee.
fairness: none
# The protected attribute columns, comma-separated.
attribute: ''
# Keep this many of an attribute's commonest values; the rest count as missing. 0 keeps all.
max_groups: 10
# Q: length, coverage, sum, or module:function from a list of sentences to their scores.
quality: length
# Weight of confusing the discriminator that reads the attribute off the embeddings. Default: 0.02 for coffee,
# 0.1 for adversarial.
removal_reg: null
# Lambda: the weight in fine-tuning of the gap in Q, counted in standard deviations of Q.
fairness_reg: 0.1
# Eta: the share of the correction that raises the worse side, rather than lowers the better.
raise_share: 0.5
# Steps of fine-tuning. Default: 15% of pre-training's, 400 at the most. 0 only pre-trains.
fairness_steps: null
# The learning rate of fine-tuning.
fairness_lr: 0.0003
# The learning rate of the attributes' embeddings in fine-tuning.
attribute_lr: 0.04
# Examples of each batch whose attribute is swapped in fine-tuning.
fairness_batch: 16
# Sentences sampled on each side of a swap in fine-tuning.
fairness_samples: 4
# Audit at most this many rows. 0 audits all.
audit_rows: 2000
# Sentences that audit samples for each row and value.
audit_samples: 8

# ---- Optimisation ----

# Passes over the training data, at the most.
epochs: 7
# Examples in a step.
batch_size: 128
# The min step's optimiser. One of: adam, sgd.
optimizer: adam
# The min step's learning rate.
lr: 0.005
# Multiply lr by this after an epoch without gain.
lr_decay: 0.25
# Lower lr linearly to zero over the epochs.
lr_anneal: true
# Largest gradient norm of the min step.
clip: 1.0
# Stop after this many epochs without gain.
endure_times: 2
# apart keeps the best rating part and the best text part; sum goes by MSE + text loss. One of: apart, sum.
select_by: apart
# Weight of the rating loss.
rating_reg: 1.0
# Weight of the text loss.
text_reg: 1.0
# Weight of the bag-of-words task of PETER and NRT.
context_reg: 0.0
# Weight decay of the min step.
l2_reg: 0.0
# Regularisation of MF and SVD++.
factor_reg: 0.1
# Give every batch the same mix of sentence lengths, which skips the most padding. false is a plain shuffle.
pack_batches: true
# Validation rows whose sentences are written and scored for the log, each epoch. 0 saves that time.
logged_rows: 1024
# Write the curves into the run folder for TensorBoard. It needs the tensorboard extra.
tensorboard: false

# ---- Updating a trained model ----

# Users to take out: ids with commas between ("Smith, J",bob), or a file with one on each line.
remove_users: ''
# Reviews to take out: USER:ITEM pairs with commas between, or a table with user and item columns.
remove_reviews: ''
# Whether a stored review goes if an update's whole log lacks it, or a withdrawn row resembles it. One of:
# ask, true, false.
remove_absent: ask
# Whether reviews that an earlier file withdrew, as spam or the like, come back if this one has them. One of:
# ask, true, false.
reinstate: ask

# ---- Decoding ----

# claims answers with a point that the item's reviewers make; none writes whatever the model finds likeliest.
# One of: claims, none.
grounding: claims
# How sentences are searched for. One of: greedy, beam, sample.
decoding: greedy
# Never write <unk>. A model cut to --output_words never does.
ban_unk: true
# Never repeat a pair of words, or any word but a function word.
ban_repeats: true
# Do not end a sentence before this many words.
min_words: 0
# Make every sentence name its feature.
force_feature: false
# Write only this many of the commonest words, and the feature, which is faster. 0 allows all.
shortlist: 0
# Sentences kept by beam search.
beam_size: 4
# Beam search ranks by log-probability over length to this power.
length_penalty: 1.0
# Sample among this many likeliest words.
top_k: 10
# Of those, sample among the fewest that hold this much probability.
top_p: 1.0
# Temperature of sampling.
temperature: 1.0

# ---- Evaluating ----

# The rows to evaluate on. One of: test, valid.
split: test
# Where eval writes the sentences. A relative path is inside the run folder.
generated_file_path: generated.txt
# An NLI model's name or folder, for the entailment measure. It needs the nli extra.
nli_model: ''
# How many rows the entailment measure judges.
nli_rows: 300
# All the features that FCR and DIV count: a file with one on each line, or a published data set.
feature_list_path: ''
# A model's name or folder, such as roberta-large, for BERTScore. It needs the bertscore extra.
bertscore_model: ''

# ---- The shop ----

# The catalogue: a table of item, name and any other columns to filter on.
items_path: ''
# What to hide: a table of item and feature, where a blank cell means all.
suppress_path: ''

# ---- Exporting ----

# Export writes NAME.mindir and NAME.json. Default: model, in the run folder.
file_name: ''
# The export format. One of: MINDIR.
file_format: MINDIR
# Quote reviewers' own words as evidence. After an export without quotes, a run and its bundles have none,
# unless this flag is given.
quotes: true

# ---- Explaining ----

# An exported X.mindir, with its X.json beside it.
mindir: ''
# A user id, as in your data.
user: ''
# An item id, as in your data.
item: ''
# The feature to write about. Default: the best reason for this user.
feature: ''
# For explain, a table of user, item and optionally feature; for recommend, of users and optionally the items
# of their histories; for score, the output to measure.
input_path: ''
# Print JSON.
json: false
# Explain this many of the user's best unreviewed items, in place of --item.
recommend: 0
# How many items, or pros and cons, to give.
k: 10
# Make a list for each of these user ids, comma-separated.
users: ''
# Item ids that were viewed or bought, comma-separated.
history: ''
# A wish in words, such as "quiet, near the beach".
query: ''
# A filter on the catalogue's columns, such as brand=A,brand=B,price<=5, or JSON.
where: ''
# Rank only these item ids, comma-separated.
items: ''
# Never recommend these item ids, comma-separated.
exclude: ''
# Favour rarely reviewed items in recommendations: 0 is the most accurate, 1 divides fully by USER's item
# propensity.
long_tail: 0.0

# ---- Serving ----

# The address to listen on. Beyond loopback, set FAIRTELL_API_KEY.
host: 127.0.0.1
# The port to listen on. 0 picks a free one.
port: 8000
# Refuse a request body larger than this.
max_body_kb: 1024
# Refuse a request with more rows than this.
max_request_rows: 1024
# Answer 503 when this many requests are waiting.
max_queue: 128
# Load the model again if its process gives no reply for this long.
stall_seconds: 30.0
# How often to look for a new bundle at the same path. With 0, only SIGHUP loads one.
reload_seconds: 2.0
# Write a line to stderr for each request.
access_log: true
# Let clients search the model's user ids, item ids and features.
search: true
