#!/usr/bin/env bash
# Installs wheels into FOLDER for the Python that scripts/toolchain.sh has fetched for a platform.
#
#   scripts/pip_for.sh win-64 FOLDER numpy
set -euo pipefail

case $1 in
  win-64) tags=(win_amd64) ;;
  linux-64) tags=(manylinux{2010,2014,_2_{24..28}}_x86_64) ;;
  linux-aarch64) tags=(manylinux{2014,_2_{24..28}}_aarch64) ;;
esac
exec "$(dirname "$0")/../build/venv/bin/pip" install --quiet --disable-pip-version-check --root-user-action=ignore \
  --no-compile --only-binary=:all: --python-version=3.12 "${tags[@]/#/--platform=}" --target "${@:2}"
