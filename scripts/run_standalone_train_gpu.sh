#!/usr/bin/env bash
# Train on GPU: [DEVICE_ID] [DATASET_PATH] [--key value ...]. Without data it uses the synthetic sample.
# Untested on GPU hardware. Without a usable device it says why and runs on CPU, unless --strict_device true.
# With an NVIDIA driver but no CUDA 11, it first installs the `gpu` extra into .venv.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_on_device train GPU "$@"
