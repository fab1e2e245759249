# shellcheck shell=bash
# Shared by the scripts in this folder. Source it; it runs nothing and keeps the caller's directory.
set -euo pipefail

ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
    echo "error: $1" >&2
    exit 2
}

# exec_python [--extra NAME] ARGUMENTS...: become a Python that has the requirements, building .venv if need be.
exec_python() {
    local python
    for python in python python3 python3.12 python3.11 python3.10 "$ROOT/.venv/bin/python"; do
        if "$python" -S -c 'import sys; sys.exit(sys.version_info < (3, 8))' >/dev/null 2>&1; then
            exec "$python" "$ROOT/scripts/environment.py" "$@"
        fi
    done
    fail "MindSpore needs Python 3.10 to 3.12, and none is on the PATH; install or activate one"
}

# The same as one step of several.
run_python() {
    (exec_python "$@")
}

# exec_on_device train|eval GPU|Ascend|CPU [DEVICE_ID] [PATH] [--key value ...]
exec_on_device() {
    local command=$1 device_id='' path='' path_flag=--dataset_path path_name=DATASET_PATH
    local flags=(--device_target "$2") extra=''
    if [[ $2 == GPU ]]; then extra=gpu; fi
    shift 2
    if [[ $command == eval ]]; then path_flag=--ckpt path_name=CKPT; fi
    local usage="usage: bash $0 [DEVICE_ID] [$path_name] [--key value ...]"

    while [[ $# -gt 0 && $1 != -* ]]; do
        if [[ -z $device_id && $1 =~ ^[0-9]+$ ]]; then
            device_id=$1
            flags+=(--device_id "$1")
        elif [[ -z $path && -n $1 ]]; then
            path=$1
            flags+=("$path_flag" "$1")
        else
            fail "unexpected argument '$1'; $usage"
        fi
        shift
    done
    if [[ ${1-} == -h || ${1-} == --help ]]; then
        echo "$usage"
        extra=''
    fi
    exec_python --extra "$extra" "$ROOT/$command.py" "${flags[@]}" "$@"
}
