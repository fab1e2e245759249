#!/usr/bin/env bash
# Data-parallel training on Ascend: [WORKERS] [DATASET_PATH] [--key value ...]. --batch_size is the global batch.
# For several hosts, run it on each with --local_worker_num, --node_rank and --master_addr (see --help).
# Untested on Ascend hardware. Worker r takes card --device_id + r.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_python -m fairtell distribute --device_target Ascend "$@"
