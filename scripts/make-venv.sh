#!/bin/sh
# Makes .venv, with uv in it, from the given Python or else the first one that will do.
set -eu

candidate=$(sh "$(dirname "$0")/find-python.sh" "$1")
echo "Making a Python environment in .venv with $candidate ..."
export PIP_DISABLE_PIP_VERSION_CHECK=1
if "$candidate" -c 'import ensurepip' 2>/dev/null; then
    "$candidate" -m venv .venv
    .venv/bin/python -m pip install -qq uv
    exit
fi

# Debian and Ubuntu ship Python without the part that puts pip into a new environment.
"$candidate" -m venv --without-pip .venv
if command -v uv >/dev/null; then
    uv pip install --quiet --python .venv/bin/python uv
elif ! "$candidate" -m pip --python .venv/bin/python install -qq uv; then
    echo "This Python has no pip to install with. On Debian or Ubuntu: sudo apt install python3-venv" >&2
    exit 1
fi
