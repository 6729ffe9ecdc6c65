#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: unpack.sh PACKAGE
#
# Unpacks a Debian package that cannot be installed beside the others into the
# cache, and prints its folder. A guest copies the files over its own.

# shellcheck source=scripts/lib.sh
. "${0%/*}/lib.sh"

unpack()
{
	say "Downloading $1"
	apt-get -qq -o APT::Sandbox::User=root download "$1"
	dpkg-deb --extract ./*.deb root
	rm ./*.deb
}

(($# == 1)) || die "usage: unpack.sh PACKAGE"
cached "$CACHE/package-$1" unpack "$1"
echo "$CACHE/package-$1/root"
