#!/usr/bin/env bash
# Fetches into build/toolchains what cmake/cross/toolchain.cmake builds with, for linux-64, linux-aarch64 or win-64.
#
#   scripts/toolchain.sh win-64 [test]
#
#   PLATFORM/compiler    conda-forge's GCC, which runs here: for glibc 2.28, or for Windows with the UCRT
#   PLATFORM/libraries   conda-forge's image libraries, which the packages bundle
#   PLATFORM/python      the oldest Python that the wheel serves
#   PLATFORM/site        NumPy and NVIDIA's headers and NVRTC, from PyPI
#   PLATFORM/test-site   with `test`, what the tests in Python need
#   headers              links to Debian's header-only libraries, since the rest of /usr/include is for this host
#   sources              Debian's sources of the C++ libraries, which must be compiled by the same compiler
set -euo pipefail
cd "$(dirname "$0")/.."

readonly platform=$1 all=$PWD/build/toolchains
readonly own=$all/$platform
case $platform in
  linux-64) compiler=(gxx_linux-64=14 sysroot_linux-64=2.28) triplet=x86_64-conda-linux-gnu runner=() ;;
  linux-aarch64)
    compiler=(gxx_linux-aarch64=14 sysroot_linux-aarch64=2.28) triplet=aarch64-conda-linux-gnu runner=(qemu-user) ;;
  win-64) compiler=(gxx_win-64=15) triplet=x86_64-w64-mingw32 runner=(wine wine64) ;;
  *) echo "the platform must be linux-64, linux-aarch64 or win-64, not '$platform'" >&2; exit 2 ;;
esac
[[ $(uname -m) == x86_64 ]] || { echo "the cross compilers need an x86-64 host" >&2; exit 2; }
scripts/setup.sh build package libgtest-dev libgmock-dev "${runner[@]}"

# Runs a command unless the folder $1 is what that same command has completed.
once() {
  local folder=$1
  shift
  [[ -f $folder.done && $(<"$folder.done") == "$*" ]] && return
  echo "setup: making ${folder#"$PWD/"}" >&2
  rm -rf "$folder" "$folder.done"
  mkdir -p "${folder%/*}"
  "$1" "$folder" "${@:2}"
  echo "$*" >"$folder.done"
}

from_conda() {
  command -v micromamba >/dev/null || { echo "this needs micromamba on the PATH" >&2; exit 2; }
  # Its unpacked packages have their licences, which scripts/notices.py reads.
  export CONDA_PKGS_DIRS=$all/packages
  # With --quiet it would not say why it fails.
  CONDA_OVERRIDE_WIN=10 CONDA_OVERRIDE_GLIBC=2.28 micromamba create --yes --no-pyc --override-channels \
    --channel conda-forge --prefix "$1" --platform "${@:2}" >/dev/null
}

from_pypi() { scripts/pip_for.sh "$platform" "$@"; }

link_headers() {
  mkdir "$1"
  ln -s "${@:2}" "$1"
}

# apt gets lists of its own, so the host needs no deb-src lines.
from_debian_sources() (
  mkdir -p "$1/apt/partial"
  cd "$1"
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >apt.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$1/apt.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$1/apt"
    -o "Dir::Cache=$1/apt" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  for name in "${@:2}"; do
    "${apt[@]}" source "$name" >/dev/null
    mv "$name"-*/ "$name"
  done
)

# conda-forge's build of LERC, which libtiff uses, needs a C++ runtime that the users' systems may lack.
with_own_lerc() {
  from_conda "$1" "$platform" "${@:2}"
  local library=$1/lib/libLerc.so.4 flags=(-fPIC -static-libstdc++ "-Wl,-soname,libLerc.so.4,--exclude-libs,ALL")
  [[ $platform != win-64 ]] || library=$1/Library/bin/Lerc.dll flags=(-static)
  rm "$library" "$1"/conda-meta/lerc-*.json
  local sources=("$all"/sources/lerc/src/LercLib/{,Lerc1Decode/}*.cpp)
  "$own/compiler/bin/$triplet-g++" -O2 -w -s -shared -fvisibility=hidden -DLERC_EXPORTS "${flags[@]}" \
    "${sources[@]}" -o "$library"
}

start_wine() { scripts/run_on.sh win-64 winecfg -v win10; }

once "$all/headers" link_headers /usr/include/{CLI,hwy,nlohmann,stb,xbyak,fitsio.h,longnam.h}
once "$all/sources" from_debian_sources fmtlib lerc pugixml
once "$own/compiler" from_conda linux-64 "${compiler[@]}"
once "$own/libraries" with_own_lerc libdeflate libjpeg-turbo libpng 'libtiff>=4.7' libwebp-base zlib
once "$own/python" from_conda "$platform" python=3.12
once "$own/site" from_pypi numpy nvidia-cuda-runtime-cu12 nvidia-cuda-nvrtc-cu12 nvidia-nvtx-cu12
if [[ $platform == win-64 ]]; then once "$own/wine" start_wine; fi
if [[ ${2:-} == test ]]; then
  # The tests under Wine call these programs of the host.
  scripts/setup.sh ffmpeg netpbm time
  mapfile -t requirements <scripts/requirements/test.txt
  once "$own/test-site" from_pypi "${requirements[@]}"
fi
