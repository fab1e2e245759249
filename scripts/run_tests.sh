#!/usr/bin/env bash
# Lint, type-check and test. Arguments go to pytest, which runs in the project's root.
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
cd "$ROOT"
run_python --extra test -m ruff check .
run_python --extra test -m ruff format --check .
run_python --extra test -m mypy
exec_python --extra test -m pytest -n 2 --dist loadgroup --no-loadscope-reorder "$@"
