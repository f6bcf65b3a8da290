#!/usr/bin/env bash
# Installs pixlane in the ways that are named, outside the checkout and with a clean environment, and checks that each
# finds the same edges in a picture as the program REFERENCE. `make dist` and `make check-install` build what this needs.
#
#   scripts/check_install.sh [linux-64] [linux-aarch64] [win-64] [archive] [source] [cmake] [subdirectory]
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
readonly root build=$root/build/release dist=$root/build/dist edges='gray | filter(gauss159) | canny(50, 150)'
photo=$(realpath -e "${IMAGE:-$root/docs/charts/demo.jpg}")
reference=$(realpath -e "${REFERENCE:-$build/bin/pixlane}")
version=$("$reference" --version)
readonly version=${version##* }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)}
unset PYTHONPATH LD_LIBRARY_PATH CMAKE_PREFIX_PATH PKG_CONFIG_PATH
cp "$root"/examples/{edges.c,edges.cpp,python/edges.py} .
"$reference" run "$edges" "$photo" -o expected.npy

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

# Builds in the folder $1 a project that gets pixlane by the CMake command $2. The rest are options for CMake.
build_project() {
  mkdir "$1"
  cat >"$1/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(user C CXX)
$2
add_executable(edges ../edges.cpp)
target_link_libraries(edges PRIVATE pixlane::pixlane)
add_executable(edges_c ../edges.c)
target_link_libraries(edges_c PRIVATE pixlane::c)
END
  cmake -S "$1" -B "$1/build" -G Ninja "${@:3}" >/dev/null
  cmake --build "$1/build" >/dev/null
}

check_project() {
  build_project "$@"
  check "$1" "$1/build/edges" "$photo" result.npy
}

# The wheel, and the .deb or .zip, that `make dist` has built for the platform $1. $2 ends the wheel's name, and $3 the
# other's.
check_packages() {
  local on=("$root/scripts/run_on.sh" "$1") site=$scratch/$1/site prefix=$scratch/$1/usr suffix='' program
  "$root/scripts/pip_for.sh" "$1" "$site" "$dist/pixlane-$version"-*"$2".whl
  test -s "$site"/pixlane-*.dist-info/licenses/third-party/libtiff.txt
  PYTHONPATH=$site check "$1, the wheel: the module" "${on[@]}" python edges.py "$photo" result.npy
  PYTHONPATH=$site check "$1, the wheel: the command" "${on[@]}" python -m pixlane run "$edges" "$photo" -o result.npy
  PYTHONPATH=$site "${on[@]}" python "$root/tests/packaging/print_digests.py" | tr -d '\r' >digests
  [[ -f first-digests ]] || cp digests first-digests
  diff first-digests digests
  echo "ok: $1, the wheel: $(wc -l <digests) pipelines give the first wheel's bytes"

  if [[ $1 == win-64 ]]; then
    cmake -E tar xf "$dist/pixlane-$version-$3"
    mv "pixlane-$version-${3%.zip}" "$prefix"
    suffix=.exe
  else
    dpkg-deb --extract "$dist/pixlane_${version}_$3" "$1"
  fi
  test -s "$prefix/share/doc/pixlane/third-party/libtiff.txt"
  check "$1, $3: the command" "${on[@]}" "$prefix/bin/pixlane$suffix" run "$edges" "$photo" -o result.npy
  if "${on[@]}" "$prefix/bin/pixlane$suffix" info | grep 'CPU only'; then exit 1; fi
  build_project "$1-user" 'find_package(pixlane 0.1 REQUIRED)' -Dpixlane_DIR="$prefix/lib/cmake/pixlane" \
    --toolchain "$root/cmake/cross/toolchain.cmake" -DPIXLANE_PLATFORM="$1"
  for program in edges edges_c; do
    WINEPATH=$prefix/bin check "$1, $3: $program" "${on[@]}" "$1-user/build/$program$suffix" "$photo" result.npy
  done
}

check_linux-64() { check_packages linux-64 x86_64 amd64.deb; }
check_linux-aarch64() { check_packages linux-aarch64 aarch64 arm64.deb; }
check_win-64() { check_packages win-64 win_amd64 win64.zip; }
check_archive() { check_python archive "$dist/pixlane-$version.tar.gz"; }

# It installs the last commit, not the working tree.
check_source() { check_python source "git+file://$root"; }

check_cmake() {
  cmake --install "$build" --prefix installed >/dev/null
  mv installed moved
  check_project find_package 'find_package(pixlane 0.1 REQUIRED)' -DCMAKE_PREFIX_PATH="$scratch/moved"

  dpkg-deb --extract "$build"/pixlane_*.deb deb
  local library flags
  library=$(find "$scratch/deb" -name libpixlane.so)
  read -ra flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs pixlane)
  g++ -std=c++20 edges.cpp "${flags[@]}" -Wl,-rpath,"${library%/*}" -o edges
  check "the .deb: pkg-config" ./edges "$photo" result.npy
  check "the .deb: the command" deb/usr/bin/pixlane run "$edges" "$photo" -o result.npy
}

check_subdirectory() { check_project add_subdirectory "add_subdirectory(\"$root\" pixlane)"; }

for way; do "check_$way"; done
