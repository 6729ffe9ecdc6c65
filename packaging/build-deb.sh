#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Builds the Debian packages in build/deb. It works on a copy, because
# dpkg-buildpackage writes into the tree and into the folder above it.

# shellcheck source=scripts/lib.sh
. "${0%/*}/../scripts/lib.sh"
cd "$TOP"

if ! dpkg-checkbuilddeps 2>/dev/null; then
	say "Installing the packages that debian/control asks for"
	apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
	as_root "${apt[@]}" update || say "Going on with the package lists at hand"
	as_root "${apt[@]}" build-dep -y --no-install-recommends ./ >/dev/null
fi

rm -rf build/deb
mkdir -p build/deb/source
tar -c --anchored --exclude=./{build,.git,tests} . | tar -x -C build/deb/source
(cd build/deb/source && dpkg-buildpackage --build=binary --no-sign)
rm -rf build/deb/source
say "The packages are ready:"
ls build/deb/*.deb
