#!/usr/bin/env bash
# Data-parallel training on CPU: [WORKERS] [DATASET_PATH] [--key value ...]. --batch_size is the global batch.
# For several hosts, run it on each with --local_worker_num, --node_rank and --master_addr (see --help).
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_python -m fairtell distribute --device_target CPU "$@"
