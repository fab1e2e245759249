# What each part of the default recipe is worth: the default model, with one part off in turn.
# Add --model peter for PETER; the rows of the gate and the steady context then do not apply.
title: Each part of the recipe, left out in turn
reference: full recipe

rows:
  full recipe: {}
  no copy token: {like: full recipe, copy_token: false}
  one sentence per review: {like: full recipe, all_sentences: false}
  loss per sentence: {like: full recipe, text_average: sentence}
  free gate: {like: full recipe, gate_min: 0, gate_max: 1}
  context at the start only: {like: full recipe, steady_context: false}
  no unigram start: {like: full recipe, unigram_start: false}
  untied embeddings: {like: full recipe, tie_embeddings: false}
  no id dropout: {like: full recipe, id_dropout: 0}
  no word dropout: {like: full recipe, word_dropout: 0}
  backbone's rating head: {like: full recipe, rating_head: backbone, select_by: sum}
  tone from the predicted rating: {like: full recipe, sentiment_source: predicted}
  no annealing: {like: full recipe, lr_anneal: false}
  no debiasing: {like: full recipe, debias: none}
  # Decoding alone differs, so this row is scored on the first row's model.
  no decoding rules: {like: full recipe, ban_unk: false, ban_repeats: false}
