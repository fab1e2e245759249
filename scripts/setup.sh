#!/usr/bin/env bash
# Only set up: build .venv unless the active Python has the requirements. The other scripts do this themselves.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
exec_python -c 'import sys; print("Ready:", sys.executable)'
