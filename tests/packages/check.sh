#!/usr/bin/env bash
# check.sh DIST [WAY...]: installs Tannin outside the checkout in each way, and reads a digit on every device.
# The ways are wheel, tarball, deb, pip_git and cmake_git. The last two build the last commit again.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../..")
dist=$(realpath "$1")
ways=("${@:2}")
[ ${#ways[@]} -gt 0 ] || ways=(wheel tarball deb pip_git cmake_git)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# With paths relative to their folder, the builds from git find in ccache what earlier ones compiled.
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch
if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
cp -r "$root/samples/digits" .

# Each device that the checkout's own build would find must be there.
devices=(CPU)
if compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null; then devices+=(GPU); fi

reads_a_digit() {
  for device in "${devices[@]}"; do "$1" digits/model.xml digits/7.png "$device" | grep 'class 7: 0.9'; done
}

runs_its_programs() {
  for device in "${devices[@]}"; do
    "$1/benchmark_app" -m digits/model.xml -d "$device" -niter 3 | grep Throughput:
  done
  "$1/query_device" --json | grep -c FULL_DEVICE_NAME
  "$1/tannin" --version
}

builds() {
  cmake -S "$here" -B "$1" --log-level=ERROR "${@:2}" >/dev/null
  cmake --build "$1" --target classify --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >/dev/null
  reads_a_digit "$1/classify"
}

serves_cpp() {
  runs_its_programs "$1/bin"
  builds "$1-user" -DCMAKE_PREFIX_PATH="$scratch/$1"
  local pc
  pc=$(find "$scratch/$1" -name tannin.pc)
  read -ra flags < <(pkg-config --cflags --libs "$pc")
  c++ -std=c++17 "$root/samples/classify.cpp" -o "$1-user/by-pkg-config" "${flags[@]}" -lstb
  reads_a_digit "$1-user/by-pkg-config"
}

# Fails if a file needs a library from the system, other than those that every system, or a GPU's driver, has.
is_self_contained() {
  ! find "$1" -type f \( -name 'libtannin*.so' -o -name '_core*.so' -o -path '*/bin/*' \) -exec ldd {} \; |
    grep '=>' | grep -vE "=> $scratch|lib(c|m|z|dl|pthread|gcc_s|stdc\+\+|OpenCL)\.so"
}

# serves_python FOLDER PIP_ARGS...
serves_python() {
  "${PYTHON:-python3}" -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}" pytest
  runs_its_programs "$1/bin"
  "$1/bin/python" -m pytest --quiet "$root"/tests/python/test_{arrays,lifetimes}.py
}

wheel() {
  serves_python env "$dist"/*.whl
  local package=(env/lib/python*/site-packages/tannin)
  is_self_contained "$scratch/${package[0]}"
  if nm -DC --defined-only "${package[0]}"/{_core*,lib/*}.so | grep -E ' [A-Za-z] ' | grep -vE 'tannin|PyInit__core'; then
    return 1
  fi
}

tarball() {
  mkdir moved
  tar -xf "$dist"/*.tar.gz -C moved --strip-components 1
  is_self_contained "$scratch/moved"
  serves_cpp moved
  du -ch moved/lib*/libtannin*.so | tail -n 1
}

deb() {
  dpkg-deb --field "$dist"/*.deb Depends
  dpkg-deb --extract "$dist"/*.deb .
  serves_cpp usr
}

pip_git() { serves_python env-from-git --config-settings build-dir=build "git+file://$root"; }

cmake_git() { builds fetched -DTANNIN_URL="file://$root"; }

for way in "${ways[@]}"; do
  printf '\n== %s\n' "$way"
  "$way"
done
