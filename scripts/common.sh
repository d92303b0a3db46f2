# Shared by the scripts in this folder, which source it. Everything they make goes under build/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv=$PWD/build/venv
export PATH=$venv/bin:$PATH
export SYNTH_ASMJIT_DIR=${SYNTH_ASMJIT_DIR:-$PWD/build/asmjit}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

need_debian_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing Debian packages: ${missing[*]}"
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

need_python_packages() {
  local package missing=()
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  for package; do
    grep -qxF "$package" "$venv/packages" 2>/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing Python packages into build/venv: ${missing[*]}"
  pip install --quiet --disable-pip-version-check "${missing[@]}"
  printf '%s\n' "${missing[@]}" >>"$venv/packages"
}

need_build_tools() {
  need_debian_packages g++ cmake ninja-build libfmt-dev libisl-dev libgmp-dev pkgconf \
    libcereal-dev python3-dev python3-venv xz-utils
  need_python_packages 'numpy>=2' 'pybind11>=3'
  [[ -d $SYNTH_ASMJIT_DIR/src ]] || scripts/fetch-asmjit "$SYNTH_ASMJIT_DIR"
}

# configure FOLDER [CMAKE OPTIONS]
configure() {
  cmake -S . -B "build/$1" -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON --log-level=WARNING \
    "${@:2}" >/dev/null
}

compile() {
  echo "Building in build/$1"
  cmake --build "build/$1" --parallel "$(nproc)" ${CI:+-- --quiet}
}

# Builds build/release with the Python package, and puts that on Python's path.
build_release() {
  configure release -DSYNTH_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" "$@"
  compile release
  export PYTHONPATH=$PWD/build/release/python
}
