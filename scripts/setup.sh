#!/usr/bin/env bash
# Installs what is missing for each named purpose on Debian or Ubuntu, and says so. The Makefile calls it.
#
#   scripts/setup.sh build test
set -euo pipefail
cd "$(dirname "$0")/.."

readonly build=build/release venv=build/venv

say() { echo "setup: $*" >&2; }

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu; going on as if their packages $* had been installed"
    return
  fi
  local missing=() package as_root=()
  for package; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

need_venv() {
  [[ -x $venv/bin/pip ]] && return
  need_packages python3 python3-dev python3-venv
  say "making a Python environment in $venv"
  python3 -m venv $venv
}

need_requirements() {
  need_venv
  local installed=$venv/$1.txt
  cmp -s "scripts/requirements/$1.txt" "$installed" && return
  say "installing with pip into $venv: scripts/requirements/$1.txt"
  $venv/bin/pip install --quiet --disable-pip-version-check -r "scripts/requirements/$1.txt"
  cp "scripts/requirements/$1.txt" "$installed"
}

has_toolkit() {
  need_packages cmake
  cmake -P cmake/cuda_headers.cmake &>/dev/null
}

# The program, the library and the Python package each look for NVRTC in the folder nvidia beside their own.
need_cuda() {
  has_toolkit || [[ -d $build/nvidia ]] && return
  need_venv
  say "no toolkit of CUDA 12 or newer: installing NVIDIA's headers and NVRTC with pip into $build/nvidia"
  $venv/bin/pip install --quiet --disable-pip-version-check --target $build \
    nvidia-cuda-runtime-cu12 nvidia-cuda-nvrtc-cu12 nvidia-nvtx-cu12
  mkdir -p $build/python
  ln -sfn ../nvidia $build/python/nvidia
}

for purpose; do
  case $purpose in
    build)
      need_packages g++ cmake ninja-build pkg-config libhwy-dev libfmt-dev libcli11-dev nlohmann-json3-dev \
        libpng-dev libjpeg-dev libtiff-dev libdeflate-dev zlib1g-dev libwebp-dev libcfitsio-dev libpugixml-dev libstb-dev
      if [[ $(uname -m) == x86_64 ]]; then need_packages libxbyak-dev; fi
      if [[ -e /dev/nvidiactl || -e /dev/dxg || -e /etc/nv_tegra_release ]]; then need_cuda; fi
      ;;
    test)
      need_packages libgtest-dev libgmock-dev librapidcheck-dev libopencv-imgproc-dev libopencv-imgcodecs-dev \
        ffmpeg netpbm time universal-ctags gstreamer1.0-plugins-good gstreamer1.0-plugins-ugly gstreamer1.0-libav
      need_requirements test
      # The kernels are compiled even where nothing can run them.
      need_cuda
      ;;
    lint)
      need_packages git clang-format-14 clang-22 clang-tidy-22
      need_requirements lint
      ;;
    gstreamer)
      need_packages libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-tools gstreamer1.0-plugins-base
      ;;
    cuda) need_cuda ;;
    sanitize) need_packages clang-22 libclang-rt-22-dev llvm-22 ;;
    package)
      need_packages git dpkg-dev file
      need_requirements package
      ;;
    *.txt) need_requirements "${purpose%.txt}" ;;
    *) need_packages "$purpose" ;;
  esac
done
