#!/usr/bin/env bash
# Serve a very small model with llama.cpp on loopback, for tests/judges/test_llama.py.
#
#   .ci/llama.sh            install and convert what is missing, then exit
#   .ci/llama.sh PORT &     the same, then become the server, so that `kill $!` ends it
#   JUDGEKIT_TEST_LLAMA_URL=http://127.0.0.1:PORT pytest tests/judges/test_llama.py
#
# Needs micromamba, and the `dev` extra in $PYTHON (by default the clone's .venv).
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/judgekit-ci
model=$cache/smol-$(cksum <"$here/make_gguf.py" | cut -d' ' -f1).gguf
mkdir -p "$cache"

# Each step is marked done only at its end, so an interrupted run leaves nothing half made in use.
if [ ! -e "$cache/llama/.complete" ]; then
    rm -rf "$cache/llama"
    micromamba create -y -q -p "$cache/llama" -c conda-forge 'llama.cpp=*=cpu*'
    touch "$cache/llama/.complete"
fi
if [ ! -e "$model" ]; then
    "${PYTHON:-$here/../.venv/bin/python}" "$here/make_gguf.py" "$model.$$"
    mv "$model.$$" "$model"
fi

if [ $# -gt 0 ]; then
    exec "$cache/llama/bin/llama-server" -m "$model" --jinja --host 127.0.0.1 --port "$1" \
        --api-key test -c 2048 --parallel 1 --threads "${LLAMA_THREADS:-2}" --seed 0 --temp 0
fi
