#!/usr/bin/env bash
# Gradescope runs this once, as it builds the image. Its stock Python, 3.10, is too old.
set -euo pipefail
source_folder=$(cd "$(dirname "$0")" && pwd)
venv=$source_folder/../venv

python=python3
if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    apt-get install -y software-properties-common
    add-apt-repository -y ppa:deadsnakes/ppa
    apt-get install -y python3.13 python3.13-venv
    python=python3.13
fi
"$python" -m venv "$venv"
"$venv/bin/pip" install "$source_folder"/harness/*.whl
