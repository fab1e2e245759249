#!/usr/bin/env bash
# Data-parallel training on GPU: [WORKERS] [DATASET_PATH] [--key value ...]. --batch_size is the global batch.
# Untested on GPU hardware. Worker r takes card --device_id + r.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_python --extra gpu -m fairtell distribute --device_target GPU "$@"
