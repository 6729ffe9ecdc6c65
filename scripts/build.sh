#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: [OUT=DIR] [MODULES=". tests/swib"] build.sh KERNEL [KBUILD ARGUMENT...]
#
# Builds the driver and the test modules for a cached kernel. The work is done
# on a copy of the sources in build/KERNEL, so kernels keep out of each other's way.

# shellcheck source=scripts/lib.sh
. "${0%/*}/lib.sh"

kernel=$("$TOP/scripts/kernel.sh" "$1")
out=${OUT:-$TOP/build/$1}
shift

with_toolchain()
{
	if [[ ! -d $kernel/toolchain ]]; then
		"$@"
		return
	fi
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare --map-root-user --mount sh -ec 'mount --bind "$0/etc/alternatives" /etc/alternatives
		mount --bind "$0/usr" /usr; PATH=/usr/bin exec "$@"' "$kernel/toolchain" "$@"
}

if [[ ! ${MODULES-} ]]; then
	MODULES=". tests/swib"
	grep -q '^CONFIG_KUNIT=' "$kernel/build/.config" && MODULES+=" tests/unit"
fi

mkdir -p "$out"
exec 9>"$out/.lock"
flock 9
rsync -rt --delete --exclude={/results,/build,/.git,/tools,/debian,'*.mod.c'} \
	--include={'*/','*.[ch]',Kbuild} --exclude='*' "$TOP/" "$out"

for dir in $MODULES; do
	[[ -e $out/$dir/Kbuild ]] || continue
	with_toolchain make -s -j"$(nproc)" -C "$kernel/build" M="$(realpath "$out/$dir")" \
		CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_PAHOLE_VERSION=0 "$@" modules
done
