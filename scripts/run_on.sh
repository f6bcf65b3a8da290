#!/usr/bin/env bash
# Runs a program that was built for a platform of scripts/toolchain.sh: under Wine, under qemu, or as it is. The program
# `python` is that platform's. Nothing tells it where the image libraries are, so a package must bring its own.
#
#   scripts/run_on.sh win-64 build/win-64/bin/pixlane.exe info
set -euo pipefail

own=$(realpath "$(dirname "$0")/..")/build/toolchains/$1
readonly platform=$1 own
program=$2
shift 2

if [[ $platform == win-64 ]]; then
  [[ $program != python ]] || program=$own/python/python.exe
  # NumPy needs Microsoft's C runtime, which lies beside Python. Python's queries of wbemprox crash Wine, and the
  # rest would open windows or ask for downloads.
  export WINEPREFIX=$own/wine WINEDEBUG=${WINEDEBUG:--all} LC_ALL=C.UTF-8
  export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe,wbemprox=;ucrtbase=n,b'
  # The first program starts Wine's services, which would hold its pipes open for as long as any other runs.
  { wineserver -p3 || true; wine cmd /c exit; } </dev/null &>/dev/null
  # Under Wine, Python does not start if its output is one of the host's files.
  { wine "$program" "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat
  exit
fi
[[ $program != python ]] || program=$own/python/bin/python
[[ $platform == linux-64 ]] && exec "$program" "$@"
compiler=$own/compiler
# The compiler has the libgcc_s that a system would.
libgcc=("$compiler"/lib/gcc/aarch64-*/*/libgcc_s.so.1)
exec qemu-aarch64 -cpu cortex-a72 -L "$compiler/aarch64-conda-linux-gnu/sysroot" -E LD_LIBRARY_PATH="${libgcc[0]%/*}" \
  "$program" "$@"
