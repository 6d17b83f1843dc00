#!/usr/bin/env bash
# Make .venv and install nmt into it, unless that is done already.  bash scripts/setup.sh
# EXTRAS=dev adds optional dependencies, and PYTHON=python3.12 picks the interpreter.
(
  set -euo pipefail
  cd "$(dirname "${BASH_SOURCE[0]}")/.."
  python=${PYTHON:-python3}
  stamp=".venv/installed-${EXTRAS:-core}"
  wanted="$PWD $(cksum <pyproject.toml)"
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && exit

  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Error: nmt needs Python 3.11 or later. Name one with PYTHON=/path/to/python." >&2
    exit 2
  fi
  echo "Installing into $PWD/.venv; the first time, this takes a few minutes." >&2
  [ -x .venv/bin/pip ] || "$python" -m venv .venv
  .venv/bin/python -m pip install torch==2.13.0 --editable ".${EXTRAS:+[$EXTRAS]}" >&2
  echo "$wanted" >"$stamp"
)
