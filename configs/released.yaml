# The authors' PyTorch NETE-USER (JingsenZhang/USER, commit c52325b): its architecture, weights, loss
# averaging, schedule and defaults, without its defects. With --model peter, the same objective on PETER.
emsize: 200
id_emsize: 0
rnn_dim: 256
hidden_size: 256
nlayers: 4
dropout_prob: 0.2
mean_rating: 3

copy_token: false
output_words: 0
all_sentences: false
all_ratings: false
text_average: positions
gate_min: 0.0
gate_max: 1.0
tie_embeddings: false
steady_context: false
unigram_start: false
id_dropout: 0.0
word_dropout: 0.0
rating_head: backbone
sentiment_source: predicted

debias: user
estimator: ips
propensity: mf
weight_power: 1.0
weight_clip: 100
weight_gradient: true
adversary_bound: 0.0
reuse_forward: false
feature_head: vocabulary
treat_reg: 1.0
max_lr: 0.1
protect_num: 1.0e-7

epochs: 100
lr: 0.001
lr_anneal: false
endure_times: 3
select_by: sum
pack_batches: false

grounding: none
ban_unk: false
ban_repeats: false

per_model:
  peter: {sentiment_source: none, peter_ffn: 2048, context_reg: 1.0}
