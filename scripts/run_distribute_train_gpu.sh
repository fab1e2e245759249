#!/usr/bin/env bash
# Data-parallel training on GPU: [WORKERS] [DATASET_PATH] [--key value ...]. --batch_size is the global batch.
# Untested on GPU hardware. Worker r takes card --device_id + r.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
extra=gpu
if [[ ${1-} == -h || ${1-} == --help ]]; then extra=''; fi
exec_python --extra "$extra" -m fairtell distribute --device_target GPU "$@"
