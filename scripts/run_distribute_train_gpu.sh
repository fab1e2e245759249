#!/usr/bin/env bash
# Data-parallel training on GPU: [WORKERS] [DATASET_PATH] [--key value ...]. --batch_size is the global batch.
# For several hosts, run it on each with --local_worker_num, --node_rank and --master_addr (see --help).
# Untested on GPU hardware. Worker r takes card --device_id + r.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
extra=gpu
if [[ ${1-} == -h || ${1-} == --help ]]; then extra=''; fi
exec_python --extra "$extra" -m fairtell distribute --device_target GPU "$@"
