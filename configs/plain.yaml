# Each backbone as its own paper has it: no debiasing, and none of fairtell's additions.
extends: released
debias: none
text_average: tokens
pack_batches: true

per_model:
  peter:
    emsize: 512
    peter_ffn: 2048
    sentiment_source: none
    context_reg: 1.0
    rating_reg: 0.1
    optimizer: sgd
    lr: 1.0
    endure_times: 5
  nrt: {context_reg: 1.0, l2_reg: 1.0e-6}
  att2seq: {id_emsize: 64, word_dropout: 0.2, sentiment_source: none}
  mf: {id_emsize: 32, lr: 0.01}
  svdpp: {id_emsize: 32, lr: 0.01}
