#!/usr/bin/env bash
# Evaluate on CPU: [DEVICE_ID] CKPT [--key value ...]. CKPT is a checkpoint or a run folder.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_on_device eval CPU "$@"
