#!/usr/bin/env bash
# Evaluate on GPU: [DEVICE_ID] CKPT [--key value ...]. CKPT is a checkpoint or a run folder.
# Untested on GPU hardware. Without a usable device it says why and runs on CPU, unless --strict_device true.
# With an NVIDIA driver but no CUDA 11, it first installs the `gpu` extra into .venv.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_on_device eval GPU "$@"
