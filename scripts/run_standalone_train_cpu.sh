#!/usr/bin/env bash
# Train on CPU: [DEVICE_ID] [DATASET_PATH] [--key value ...]. Without data it uses the synthetic sample.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_on_device train CPU "$@"
