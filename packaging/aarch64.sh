#!/usr/bin/env bash
# aarch64.sh DIRECTORY PACKAGE...: unpacks Debian's arm64 packages, with the libraries that they
# depend on, as a sysroot for aarch64.cmake. The machine's own package database is not touched.
set -euo pipefail
root=$(realpath -m "$1")
[[ ! -e $root/usr ]] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists,archives}/partial "$work/root" "$(dirname "$root")"

apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$work"
    -o Dir::State::status=/dev/null -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends "${@:2}"
for package in "$work"/archives/{lib*,*-dev_*,zlib*}.deb; do
    dpkg-deb --extract "$package" "$work/root"
done
find "$work/root" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$work/root$(readlink "$link")" "$link"
done
mv -T "$work/root" "$root"
