# Sourced by each script here.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
if [ -d ../shared/data ]; then
  export BOXSCORE_REFERENCE_DATA="${BOXSCORE_REFERENCE_DATA:-$(realpath ../shared/data)}"
fi
export PIP_DISABLE_PIP_VERSION_CHECK=1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The oldest Clang whose libc++ has the algorithms of std::ranges.
llvm=16
clang_packages=(clang-$llvm libclang-rt-$llvm-dev libc++-$llvm-dev libc++abi-$llvm-dev llvm-$llvm)

step() { printf '\n== %s (at %ss)\n' "$1" "$SECONDS"; }

# Installs the Debian packages that are missing.
need() {
  local package missing=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Enters a new virtual environment: new_venv NAME [CONDA_PACKAGE]
# With a package, such as python=3.10, the interpreter comes from conda-forge.
new_venv() {
  local python=python3
  if [ $# -gt 1 ]; then
    micromamba create -q -y -p "$work/$1-python" -c conda-forge "$2" >/dev/null
    python=$work/$1-python/bin/python
  fi
  "$python" -m venv "$work/$1"
  unset PYTHONPATH
  . "$work/$1/bin/activate"
}

# xtcocotools cannot be built for Python 3.13 or later. The tests replace its compiled module, so
# the wheel for an older Python serves.
install_xtcocotools() {
  pip install -q --no-deps --only-binary :all: --python-version 3.11 xtcocotools==1.14.3 \
    --target "$(python -c 'import site; print(site.getsitepackages()[0])')"
}

# Enters a new virtual environment with what build_core needs.
new_build_venv() {
  new_venv build
  pip install -q --no-compile cmake ninja pysimdjson==8.0.0
}

# Builds the core without Python's bindings in build/NAME: build_core NAME CMAKE_OPTION...
build_core() {
  # The cache of an earlier run names tools in a virtual environment that is gone.
  cmake --fresh -S . -B "build/$1" -G Ninja -DBOXSCORE_WERROR=ON -DCMAKE_UNITY_BUILD=ON \
    -DPython_EXECUTABLE="$(command -v python)" "${@:2}" >/dev/null
  cmake --build "build/$1" --parallel "$(nproc)" -- --quiet
}
