# Every key is also a flag: --key value. Order: these defaults, then --config_path, then flags.

# Files and devices
config_path: ""
dataset_path: ""
output_path: ""
ckpt: ""
init_ckpt: ""
overwrite: false
resume: false
device_target: CPU
device_id: 0
strict_device: false
threads: 0
seed: 1111

# Reading reviews
user_column: ""
item_column: ""
rating_column: ""
text_column: ""
feature_column: ""
time_column: ""
split_column: ""
item_propensity_column: ""
feature_propensity_column: ""
attribute_columns: ""
encoding: ""
separator: ""
fold: 1
max_input_gb: 32.0

# Preparing examples
sample_reviews: 6000
split_method: auto
holdout_share: 0.4
split_seed: 1111
k_core: 0
features_path: ""
min_feature_count: 0
max_features: 0
language_check: true
seq_max_len: 15
vocab_size: 20000
workers: 0
cache_path: ""

# Model
model: nete
emsize: 128
id_emsize: 32
rnn_dim: 128
hidden_size: 64
nlayers: 1
peter_layers: 2
peter_heads: 2
peter_ffn: 256
dropout_prob: 0.2
mean_rating: null

# The recipe
copy_token: true
all_sentences: true
text_average: positions
gate_min: 0.1
gate_max: 0.5
tie_embeddings: true
steady_context: true
unigram_start: true
id_dropout: 0.3
word_dropout: 0.2
rating_head: biased
sentiment_source: words

# Debiasing
debias: user
ablate: ""
estimator: snips
propensity: auto
propensity_shrink: 0.0
time_windows: 10
emsize_mf: 32
weight_power: 0.25
weight_clip: 95.0
weight_scale: release
weight_target: both
weight_from_epoch: 1
weight_gradient: false
divide_by_features: false
adversary_bound: 0.5
reuse_forward: true
feature_head: features
treat_reg: 0.1
pui_reg: 1.0
alternate_num: 1
max_lr: 0.01
t: 1.0
protect_num: 1.0e-12

# Fairness
fairness: none
attribute: ""
max_groups: 10
quality: length
removal_reg: null
fairness_reg: 0.1
raise_share: 0.5
fairness_steps: null
fairness_lr: 0.0003
attribute_lr: 0.04
fairness_batch: 16
fairness_samples: 4
audit_rows: 2000
audit_samples: 8

# Optimisation
epochs: 7
batch_size: 128
optimizer: adam
lr: 0.005
lr_decay: 0.25
lr_anneal: true
clip: 1.0
endure_times: 2
select_by: apart
rating_reg: 1.0
text_reg: 1.0
context_reg: 0.0
l2_reg: 0.0
factor_reg: 0.1
pack_batches: true
logged_rows: 1024

# Decoding
decoding: greedy
ban_unk: true
ban_repeats: true
min_words: 0
force_feature: false
shortlist: 0
beam_size: 4
length_penalty: 1.0
top_k: 10
top_p: 1.0
temperature: 1.0

# Evaluating, exporting and explaining
split: test
generated_file_path: generated.txt
file_name: ""
file_format: MINDIR
mindir: ""
user: ""
item: ""
feature: ""
input_path: ""
json: false
recommend: 0

# Serving
host: 127.0.0.1
port: 8000
max_body_kb: 1024
max_request_rows: 1024

---
config_path: "A YAML file of settings, or a preset's name: released, paper, plain."
dataset_path: "A review file, a folder of prepared or released data, or nothing for the synthetic sample."
output_path: "The folder to write. Default: under outputs/, named after the data and the model."
ckpt: "A checkpoint file or a run folder."
init_ckpt: "Start from this run's data, settings and weights. --fairness coffee then only fine-tunes."
overwrite: "Replace what is already in output_path."
resume: "Go on from last.ckpt in output_path."
device_target: "The device to run on. One that cannot be used falls back to CPU."
device_id: "Which GPU or Ascend card."
strict_device: "Stop, rather than fall back to CPU."
threads: "CPU threads for MindSpore's kernels. 0 leaves the choice to MindSpore."
seed: "Seeds the weights, the data order, dropout and sampling. With prepare, it seeds the split."
user_column: "The column of user ids, if it is not recognised."
item_column: "The column of item ids, if it is not recognised."
rating_column: "The column of ratings, if it is not recognised."
text_column: "The column of review text, if it is not recognised."
feature_column: "A column that names each row's feature, in place of extraction."
time_column: "The column of dates or timestamps."
split_column: "A column of train, valid and test, to keep a split of your own."
item_propensity_column: "A column of logged p(item | user)."
feature_propensity_column: "A column of logged p(feature | user, item)."
attribute_columns: "Columns to carry along, comma-separated. Default: those with few distinct values."
encoding: "The file's text encoding, if it is not recognised."
separator: "The file's field separator, if it is not recognised."
fold: "Which index folder of NETE or PETER data to use."
max_input_gb: "Refuse input that is larger than this once decompressed."
sample_reviews: "About how many training reviews the synthetic sample has."
split_method: "auto keeps the source's own split, and otherwise makes the paper's."
holdout_share: "The share of non-training reviews that the paper's split draws for validation and test."
split_seed: "Seeds the split, so that runs with different seeds share their test rows."
k_core: "Keep users and items with at least this many reviews. 0 keeps all."
features_path: "A text file with one feature per line: your own list for prepare, each row's feature for score."
min_feature_count: "Mentions that a feature needs. 0 follows the size of the data."
max_features: "Keep at most this many features. 0 keeps all."
language_check: "Refuse text that is not English."
seq_max_len: "Tokens in a sentence, at the most."
vocab_size: "How many of the commonest training words to keep."
workers: "Processes for extraction. 0 uses every core."
cache_path: "Where train keeps prepared data. Default: $FAIRTELL_CACHE or ~/.cache/fairtell."
model: "The backbone."
emsize: "Width of word embeddings, and of PETER."
id_emsize: "Width of user and item embeddings and of the confounders. 0 uses emsize."
rnn_dim: "Width of the recurrent state."
hidden_size: "Width of the rating MLP, the confounders and their heads."
nlayers: "Hidden layers of the rating MLP after its input layer."
peter_layers: "PETER's transformer layers."
peter_heads: "PETER's attention heads."
peter_ffn: "PETER's feed-forward width."
dropout_prob: "The share of units that is dropped."
mean_rating: "Ratings from here up count as positive. Default: the middle of the data's scale."
copy_token: "Predict one shared token in place of the feature, so that rare features learn from common ones."
all_sentences: "Train on every sentence of a review that names a feature, not one per review."
text_average: "Divide a sentence's loss by all positions, by its own length, or by the batch's mean length."
gate_min: "The least share of NETE's state that comes from the feature."
gate_max: "The largest share of NETE's state that comes from the feature."
tie_embeddings: "Share the input and output word embeddings."
steady_context: "Bound the context vectors, and give a recurrent decoder them, the ids and the feature at every word."
unigram_start: "Start the output bias at the words' log frequencies."
id_dropout: "The share of training ids replaced by a learnt unknown user or item."
word_dropout: "Dropout on a recurrent decoder's input and output."
rating_head: "biased is mean + user and item biases + a small MLP; backbone is the backbone's own head."
sentiment_source: "What marks a training sentence as critical: a lexicon and a low rating (sentence), the same ranked by what the data's words say of ratings (words), or a rating alone. At inference it is always the predicted rating."
debias: "user is the whole method; ips, snips and dr use fixed propensities and no confounders. All are tempered by weight_power and weight_clip."
ablate: "Leave out of USER: T the adversary, L the confounders, I item weights, F feature weights."
estimator: "How weights and losses combine under --debias user."
propensity: "The initial propensities. auto takes logged ones if the data has them, else frequencies."
propensity_shrink: "Mix this share of plain popularity into the initial propensities."
time_windows: "How many periods --propensity time counts in."
emsize_mf: "Width of the softmax factorisations of --propensity mf."
weight_power: "Raise the weights to this power. 1 is the paper's; 0 is no weighting."
weight_clip: "Clip the weights at this percentile of the initial training weights. 100 does not clip."
weight_scale: "paper also divides the weights by the numbers of users, items and features."
weight_target: "Which losses are weighted."
weight_from_epoch: "Train unweighted before this epoch."
weight_gradient: "Let the min step's gradient flow through the weights into the confounders."
divide_by_features: "Divide an example's text weight by the number of examples in its review."
adversary_bound: "Hold the adversary's log propensity within this of the initial one. 0 leaves it free."
reuse_forward: "Run the max steps after the min step, on its losses, and save a forward pass."
feature_head: "Whether the third treatment head spans the features or the whole vocabulary."
treat_reg: "Weight of the three treatment heads' cross-entropies."
pui_reg: "Weight of the adversary's distance from the initial propensities."
alternate_num: "Max steps for each min step."
max_lr: "The adversary's learning rate."
t: "Temperature of the adversary's softmax."
protect_num: "Added to the denominator of each weight."
fairness: "coffee is the whole method; attribute, adversarial and balanced are its baselines."
attribute: "The protected attribute columns, comma-separated."
max_groups: "Keep this many of an attribute's commonest values; the rest count as missing. 0 keeps all."
quality: "Q: length, coverage, sum, or module:function from a list of sentences to their scores."
removal_reg: "Weight of confusing the discriminator that reads the attribute off the embeddings. Default: 0.02 for coffee, 0.1 for adversarial."
fairness_reg: "Lambda: the weight in fine-tuning of the gap in Q, counted in standard deviations of Q."
raise_share: "Eta: the share of the correction that raises the worse side, rather than lowers the better."
fairness_steps: "Steps of fine-tuning. Default: 15% of pre-training's, 400 at the most. 0 only pre-trains."
fairness_lr: "The learning rate of fine-tuning."
attribute_lr: "The learning rate of the attributes' embeddings in fine-tuning."
fairness_batch: "Examples of each batch whose attribute is swapped in fine-tuning."
fairness_samples: "Sentences sampled on each side of a swap in fine-tuning."
audit_rows: "Audit at most this many rows. 0 audits all."
audit_samples: "Sentences that audit samples for each row and value."
epochs: "Passes over the training data, at the most."
batch_size: "Examples in a step."
optimizer: "The min step's optimiser."
lr: "The min step's learning rate."
lr_decay: "Multiply lr by this after an epoch without gain."
lr_anneal: "Lower lr linearly to zero over the epochs."
clip: "Largest gradient norm of the min step."
endure_times: "Stop after this many epochs without gain."
select_by: "apart keeps the best rating part and the best text part; sum goes by MSE + text loss."
rating_reg: "Weight of the rating loss."
text_reg: "Weight of the text loss."
context_reg: "Weight of the bag-of-words task of PETER and NRT."
l2_reg: "Weight decay of the min step."
factor_reg: "Regularisation of MF and SVD++."
pack_batches: "Give every batch the same mix of sentence lengths, so that padding is skipped."
logged_rows: "Validation rows whose sentences are written and scored for the log, each epoch. 0 saves that time."
decoding: "How sentences are searched for."
ban_unk: "Never write <unk>."
ban_repeats: "Never repeat a pair of words, or any word but a function word."
min_words: "Do not end a sentence before this many words."
force_feature: "Make every sentence name its feature."
shortlist: "Write only this many of the commonest words, and the feature, which is faster. 0 allows all."
beam_size: "Sentences kept by beam search."
length_penalty: "Beam search ranks by log-probability over length to this power."
top_k: "Sample among this many likeliest words."
top_p: "Of those, sample among the fewest that hold this much probability."
temperature: "Temperature of sampling."
split: "The rows to evaluate on."
generated_file_path: "Where eval writes the sentences. A relative path is inside the run folder."
file_name: "Export writes NAME.mindir and NAME.json. Default: model, in the run folder."
file_format: "The export format."
mindir: "An exported X.mindir, with its X.json beside it."
user: "A user id, as in your data."
item: "An item id, as in your data."
feature: "The feature to write about. Default: the likeliest one."
input_path: "For explain, a table of user, item and optionally feature; for score, a generated.txt."
json: "Print JSON."
recommend: "Explain this many of the user's best unreviewed items, in place of --item."
host: "The address to listen on."
port: "The port to listen on. 0 picks a free one."
max_body_kb: "Refuse a request body larger than this."
max_request_rows: "Refuse a request with more rows than this."

---
device_target: [CPU, GPU, Ascend]
split_method: [auto, paper, random, time]
model: [nete, peter, nrt, att2seq, mf, svdpp]
text_average: [positions, sentence, tokens]
rating_head: [biased, backbone]
sentiment_source: [words, sentence, rating, predicted, none]
debias: [user, none, ips, snips, dr]
ablate: ["", T, L, I, F]
estimator: [ips, snips, dr]
propensity: [auto, frequency, mf, time, logged]
weight_scale: [release, paper]
weight_target: [both, rating, text]
feature_head: [features, vocabulary]
fairness: [none, attribute, adversarial, balanced, coffee]
optimizer: [adam, sgd]
select_by: [apart, sum]
decoding: [greedy, beam, sample]
split: [test, valid]
file_format: [MINDIR]
