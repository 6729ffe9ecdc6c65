# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the scripts that run on the host.

set -euo pipefail

TOP=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ipoib_eth
# Debian's own programs first: a private Python lacks the packages that we install.
PATH=/usr/sbin:/usr/bin:$PATH
export TOP CACHE
# A calling make's variables and job server mean nothing to the kernel's.
unset MAKEFLAGS MFLAGS MAKELEVEL

say()
{
	echo "== $*" >&2
}

die()
{
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root()
{
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# cached DIR COMMAND...: fill DIR by running COMMAND in it, unless that has been
# done. Other checkouts wait for it, and an interrupted attempt starts afresh.
cached()
{
	local dir=$1
	shift

	[[ -e $dir/.done ]] && return
	mkdir -p "${dir%/*}"
	(
		flock 9
		[[ -e $dir/.done ]] && exit
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir"
		"$@" >&2 9>&-
		touch .done
	) 9>"$dir.lock"
}
