#!/usr/bin/env bash
# Train, evaluate and export on the synthetic sample, then print explanations. Arguments go to train.py.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"

run=outputs/quickstart
names_folder='^--(output[-_]path|checkpoint)$'
previous=''
short=(--epochs 4) # for the sample: other data may have nothing to train in epochs
if [[ ${1:--} != -* ]]; then short=(); fi
for argument in "$@"; do
    if [[ $argument == -h || $argument == --help ]]; then exec_python "$ROOT/train.py" --help; fi
    if [[ ${argument%%=*} =~ $names_folder ]]; then run=${argument#*=}; fi
    if [[ $previous =~ $names_folder ]]; then run=$argument; fi
    if [[ $argument == --data* ]]; then short=(); fi
    previous=$argument
done
# Only the quickstart's own folder is replaced without being asked.
overwrite=false
if [[ $run == outputs/quickstart ]]; then overwrite=true; fi

run_python "$ROOT/train.py" --output_path "$run" --overwrite "$overwrite" ${short[@]+"${short[@]}"} --logged_rows 0 "$@"
run_python "$ROOT/eval.py" --ckpt "$run"
catalogue=()
if grep -qs '"synthetic": true' "$run/run.json"; then catalogue=(--items_path "$ROOT/scripts/quickstart_items.csv"); fi
run_python "$ROOT/export.py" --ckpt "$run" --file_name "$run/model" ${catalogue[@]+"${catalogue[@]}"}
printf '\nExplanations from the exported model (user, item, predicted rating, sentence, name):\n'
run_python -m fairtell explain --mindir "$run/model.mindir" --input_path "$ROOT/scripts/quickstart_questions.csv"
