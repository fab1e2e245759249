# What each part of the default recipe is worth: a short, unweighted NETE, with one part off in turn.
# Add --model peter for PETER; the rows of the gate and the steady context then do not apply.
title: Each part of the recipe, left out in turn
settings: {debias: none, epochs: 3, logged_rows: 0}
reference: full recipe

rows:
  full recipe: {}
  no copy token: {like: full recipe, copy_token: false}
  # Twice the epochs, for about as many steps.
  one sentence per review: {like: full recipe, all_sentences: false, epochs: 6}
  loss per sentence: {like: full recipe, text_average: sentence}
  free gate: {like: full recipe, gate_min: 0, gate_max: 1}
  context at the start only: {like: full recipe, steady_context: false}
  no unigram start: {like: full recipe, unigram_start: false}
  untied embeddings: {like: full recipe, tie_embeddings: false}
  no id dropout: {like: full recipe, id_dropout: 0}
  backbone's rating head: {like: full recipe, rating_head: backbone, select_by: sum}
  # Decoding alone differs, so this row is scored on the first row's model.
  no decoding rules: {like: full recipe, ban_unk: false, ban_repeats: false}
