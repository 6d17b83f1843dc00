#!/usr/bin/env bash
# Hold the Arm kernels equal to the reference, under emulation.  bash scripts/test_arm.sh [PYTEST'S ARGUMENTS]
# It needs Debian with qemu-user. It unpacks an Arm Python and its libraries into NMT_ARM_HOME, once, without root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
home=${NMT_ARM_HOME:-${NMT_CACHE:-$HOME/.cache/nmt}/arm}
host_python=${PYTHON:-.venv/bin/python}
[ $# -gt 0 ] || set -- tests/test_kernels.py tests/test_backends.py tests/test_layers.py \
  -k 'test_kernels or int8_training or int8_scores and (odd or flan-t5 or narrow)'

unpack_python() {
  local apt=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::Cache=$home/apt"
    -o "Dir::State=$home/apt" -o "Dir::State::status=$home/apt/status")
  mkdir -p "$home"/apt/{lists,archives}/partial
  touch "$home/apt/status"
  apt-get "${apt[@]}" update
  apt-get "${apt[@]}" install --download-only --no-install-recommends python3 libstdc++6
  for package in "$home"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$home/root"; done
  [ -e "$home/root/lib" ] || ln -s usr/lib "$home/root/lib"

  # -0 makes this file sys.executable, so that the processes which Python starts are emulated too.
  cat >"$home/python" <<END
#!/bin/sh
export PYTHONHOME="$home/root/usr" PYTHONPATH="\$PYTHONPATH:$home/site"
exec qemu-aarch64 -cpu "\${ARM_CPU:-neoverse-n1}" -L "$home/root" -0 "\$0" "$home/root/usr/bin/python3" "\$@"
END
  chmod +x "$home/python"
}

install_libraries() {
  local version pip
  version=$("$home/python" -c 'import platform; print(platform.python_version())')
  pip=("$host_python" -m pip install --quiet --target "$home/site" --python-version "$version" --only-binary :all:
    --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 --no-warn-conflicts)
  "$host_python" - <<'END' >"$home/requirements.txt"
import tomllib
for needed in tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"]:
    if not needed.startswith(("torch", "pycld2")):
        print(needed.partition(";")[0])
END
  "${pip[@]}" --requirement "$home/requirements.txt" pytest fsspec networkx sympy

  # A build without CUDA. Of what nmt needs, it lacks only the report of the processor's features.
  "${pip[@]}" --no-deps torch==2.10.0
  cat >>"$home/site/torch/cpu/__init__.py" <<'END'

def get_capabilities():
    from numpy._core._multiarray_umath import __cpu_features__
    return {"dot": __cpu_features__["ASIMDDP"]}
END
  # pycld2 has no wheel for Arm Linux. This one knows no language, so it is never asked.
  echo 'LANGUAGES = DETECTED_LANGUAGES = ()' >"$home/site/pycld2.py"
}

if [ ! -e "$home/ready" ]; then
  rm -rf "$home"/{apt,root,site}
  unpack_python
  install_libraries
  touch "$home/ready"
fi

export PYTHONPATH=$PWD
"$host_python" scripts/same_bits.py write "$home/translations.pt"
"$home/python" scripts/same_bits.py compare "$home/translations.pt"
"$home/python" -m pytest -q -p no:cacheprovider "$@"
