#!/usr/bin/env bash
# Builds and checks the working tree on a bare system, or with newer compilers and libraries than Debian 12's. Each
# platform lives in a folder under build, and a second run builds only what has changed.
#
#   scripts/check_platform.sh debian13   # a fresh root, where `make test` installs all it needs; needs root or sudo
#   scripts/check_platform.sh dist       # the same for `make dist` on Debian 12; needs micromamba too
#   scripts/check_platform.sh conda      # conda-forge's newest; needs micromamba
set -euo pipefail
cd "$(dirname "$0")/.."

readonly flags=${CMAKE_FLAGS:-} jobs=${JOBS:-$(nproc)}
testdata=$(realpath -m "${PIXLANE_TESTDATA:-../shared/testdata}")

# Makes the target $2 in a fresh root of Debian's release $1.
make_in_fresh_root() {
  local root=$PWD/build/$1 as_root=()
  ((EUID == 0)) || as_root=(sudo)
  scripts/setup.sh debootstrap rsync
  if [[ ! -x $root/usr/bin/make || -d $root/debootstrap ]]; then
    "${as_root[@]}" debootstrap --variant=minbase --include=make,ca-certificates "$1" "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
  fi
  "${as_root[@]}" mkdir -p "$root"/{pixlane,shared/testdata}
  "${as_root[@]}" rsync -a --delete --exclude=/.git --exclude=/build --filter=':- .gitignore' ./ "$root/pixlane/"
  # The root reaches the package registries as this host does.
  local file
  for file in /etc/hosts /etc/resolv.conf /etc/pip.conf "${PIP_CERT:-}"; do
    [[ ! -f $file ]] || "${as_root[@]}" cp -L --parents "$file" "$root"
  done
  [[ $2 != dist ]] || "${as_root[@]}" cp -L "$(command -v micromamba)" "$root/usr/local/bin"
  # The mounts are private to this namespace, and end with it.
  # shellcheck disable=SC2016
  "${as_root[@]}" unshare --mount bash -ec '
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    mount --rbind /sys "$1/sys"
    if [[ -d $2 ]]; then mount --bind -o ro "$2" "$1/shared/testdata"; else rmdir "$1/shared/testdata"; fi
    chroot "$1" env -i HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/usr/sbin "${@:3}"' \
    - "$root" "$testdata" ${PIP_CERT:+"PIP_CERT=$PIP_CERT"} make -C /pixlane "$2" JOBS="$jobs" CMAKE_FLAGS="$flags"
}

check_debian13() { make_in_fresh_root trixie test; }
check_dist() { make_in_fresh_root bookworm dist; }

check_conda() {
  local prefix=$PWD/build/conda/env build=$PWD/build/conda/release
  command -v micromamba >/dev/null || { echo "this needs micromamba on the PATH" >&2; exit 2; }
  if [[ ! -f $prefix/complete ]]; then
    # Python is one for which the tests' wheels exist.
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      gxx_linux-64 cmake ninja pkg-config libhwy xbyak fmt cli11 nlohmann_json libpng libjpeg-turbo libtiff libdeflate zlib \
      libwebp-base cfitsio pugixml gtest gmock rapidcheck python=3.14 pip
    "$prefix/bin/pip" install --quiet -r scripts/requirements/test.txt
    touch "$prefix/complete"
  fi
  # conda-forge has no stb, and the folder of Debian's holds nothing else.
  scripts/setup.sh ffmpeg netpbm time universal-ctags libstb-dev
  local inside=(micromamba run --prefix "$prefix" env PIXLANE_TESTDATA="$testdata")
  # shellcheck disable=SC2086
  "${inside[@]}" cmake --preset release -B "$build" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix" \
    -DPIXLANE_STB_INCLUDE_DIR=/usr/include/stb -DPIXLANE_WITH_GSTREAMER=OFF \
    -DCMAKE_IGNORE_PREFIX_PATH='/;/usr;/usr/local' -DPIXLANE_BUILD_PYTHON=ON -DPython_EXECUTABLE="$prefix/bin/python" $flags
  "${inside[@]}" cmake --build "$build" --parallel "$jobs"
  "${inside[@]}" ctest --test-dir "$build" --parallel "$jobs" --output-on-failure
}

for platform; do "check_$platform"; done
