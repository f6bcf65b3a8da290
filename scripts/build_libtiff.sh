#!/usr/bin/env bash
# Builds the distribution's libtiff from its source package without JBIG, and installs it under PREFIX. The packaged
# library links libjbig, which is under the GPL and so cannot go into the wheel.
#
#   scripts/build_libtiff.sh PREFIX
set -euo pipefail

prefix=$(realpath -m "$1")
version=$(dpkg-query -W -f='${source:Version}' libtiff-dev)
[[ $(cat "$prefix/version" 2>/dev/null) == "$version" ]] && exit

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# The sources come from wherever this host gets its packages. Apt's own lists are left alone.
mkdir -p lists/partial
# shellcheck disable=SC2016
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' 'Component: main' |
  sort -u >sources.list
apt=(apt-get -qq -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
  -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source tiff >/dev/null

cmake -S tiff-*/ -B build -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$prefix" \
  -DCMAKE_INSTALL_LIBDIR=lib -Djbig=OFF -Dcxx=OFF -Dtiff-{tools,tests,contrib,docs}=OFF >/dev/null
cmake --build build --target install >/dev/null
echo "$version" >"$prefix/version"
