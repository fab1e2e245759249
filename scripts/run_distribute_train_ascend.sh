#!/usr/bin/env bash
# Data-parallel training on Ascend: [WORKERS] [DATASET_PATH] [--key value ...]. --batch_size is the global batch.
# Untested on Ascend hardware. Worker r takes card --device_id + r.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_python -m fairtell distribute --device_target Ascend "$@"
