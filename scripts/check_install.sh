#!/usr/bin/env bash
# Installs pixlane in every supported way, outside the checkout and with a clean environment, and checks that each
# finds the same edges in a photo as the program in the build folder. `make check-install` builds what this needs.
#
#   scripts/check_install.sh [wheel] [source] [cmake] [subdirectory]
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
readonly root build=$root/build/release edges='gray | filter(gauss159) | canny(50, 150)'
photo=$(realpath -m "${IMAGE:-${PIXLANE_TESTDATA:-$root/../shared/testdata}/photos/astronaut.png}")
[[ -f $photo ]] || { echo "no photo at $photo: give one as IMAGE=photo.jpg" >&2; exit 2; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH LD_LIBRARY_PATH CMAKE_PREFIX_PATH PKG_CONFIG_PATH
cp "$root/examples/edges.cpp" "$root/examples/python/edges.py" .
"$build/bin/pixlane" run "$edges" "$photo" -o expected.npy

# Runs a command that writes result.npy.
check() {
  local name=$1
  shift
  "$@" >/dev/null
  cmp result.npy expected.npy
  rm result.npy
  echo "ok: $name"
}

check_python() {
  "$root/build/venv/bin/python" -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
  check "$1: the module" "$1/bin/python" edges.py "$photo" result.npy
  check "$1: the command" "$1/bin/pixlane" run "$edges" "$photo" -o result.npy
  if "$1/bin/pixlane" info | grep 'CPU only'; then exit 1; fi
}

# A project that gets pixlane by the CMake command $2.
check_project() {
  mkdir "$1"
  cat >"$1/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(user CXX)
$2
add_executable(edges ../edges.cpp)
target_link_libraries(edges PRIVATE pixlane::pixlane)
END
  cmake -S "$1" -B "$1/build" -G Ninja -DCMAKE_PREFIX_PATH="${3:-}" >/dev/null
  cmake --build "$1/build" --parallel "$(nproc)" >/dev/null
  check "$1" "$1/build/edges" "$photo" result.npy
}

check_wheel() {
  check_python wheel "$root"/build/dist/*.whl
  if compgen -G 'wheel/lib/*/site-packages/pixlane.libs/libjbig*'; then exit 1; fi
  test -s wheel/lib/*/site-packages/pixlane-*.dist-info/licenses/third-party/libtiff.txt
  # All but the C and C++ runtimes and zlib, which every manylinux host has, must come from the wheel.
  if ldd wheel/lib/*/site-packages/pixlane/_core*.so | grep '=>' | grep -vE "$scratch|lib(c|m|z|gcc_s|stdc\+\+)\.so"; then
    exit 1
  fi
}

# It installs the last commit, not the working tree.
check_source() { check_python source "git+file://$root"; }

check_cmake() {
  cmake --install "$build" --prefix installed >/dev/null
  mv installed moved
  check_project find_package 'find_package(pixlane 0.1 REQUIRED)' "$scratch/moved"

  dpkg-deb --extract "$build"/pixlane_*.deb deb
  local library flags
  library=$(find "$scratch/deb" -name libpixlane.so)
  read -ra flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs pixlane)
  g++ -std=c++20 edges.cpp "${flags[@]}" -Wl,-rpath,"${library%/*}" -o edges
  check "the .deb: pkg-config" ./edges "$photo" result.npy
  check "the .deb: the command" deb/usr/bin/pixlane run "$edges" "$photo" -o result.npy
}

check_subdirectory() { check_project add_subdirectory "add_subdirectory(\"$root\" pixlane)"; }

(($#)) || set -- wheel source cmake subdirectory
for way; do "check_$way"; done
