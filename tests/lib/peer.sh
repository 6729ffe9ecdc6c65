# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs commands in the second guest of a pair, over the descriptor LAB_PEER_FD.
# That is a serial port, so it works whatever a test does to the network.
# Only one command may be under way at a time.

# shellcheck source=tests/lib/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

# The last byte of this guest's addresses, and of the other's.
export NODE=1
export PEER=2

# A message is "TAG STATUS LENGTH", a newline, and LENGTH bytes.
peer_write()
{
	local LC_ALL=C

	printf '%s %d %d\n%s' "$1" "$2" "${#3}" "$3" >&"$LAB_PEER_FD"
}

peer_read()
{
	local LC_ALL=C length

	read -r -u "$LAB_PEER_FD" peer_tag peer_status length || return
	peer_text=
	((length == 0)) || read -r -N "$length" -u "$LAB_PEER_FD" peer_text
}

peer_serve()
{
	NODE=2
	PEER=1
	while :; do
		peer_read || { nap 0.1; continue; }
		if [[ $peer_tag == define ]]; then
			eval "$peer_text"
			continue
		fi
		(ktap_strict; eval "$peer_text") >/run/peer.out 2>&1 </dev/null
		peer_status=$?
		IFS= read -rd '' peer_text </run/peer.out
		peer_write "$peer_tag" "$peer_status" "$peer_text"
	done
}

# Gives the peer this shell's functions, but not its variables.
peer_connect()
{
	[[ ${LAB_PEER_FD-} ]] || skip "needs a second machine: run it with \"make test\""
	peer_write define 0 "$(declare -f)"
}

peer_start()
{
	peer_awaited=$EPOCHREALTIME
	peer_write "$peer_awaited" 0 "${*@Q}"
}

# Answers that a failed case never collected have other tags.
peer_finish()
{
	peer_tag=
	until [[ $peer_tag == "$peer_awaited" ]]; do
		peer_read
	done
	if ((peer_status)); then
		[[ ! $peer_text ]] || printf 'peer: %s' "$peer_text" >&2
	else
		printf %s "$peer_text"
	fi
	return "$peer_status"
}

# peer COMMAND...: a program or a function, in a subshell of the other guest.
peer()
{
	peer_start "$@"
	peer_finish
}

# both COMMAND...: in both guests at the same time.
both()
{
	local status=0

	peer_start "$@"
	"$@"
	status=$?
	peer_finish && return $status
}

detach()
{
	"$@" >/dev/null 2>&1 &
	echo $!
}

kill_and_wait()
{
	kill -KILL "$1" 2>/dev/null || :
	wait_for 10 test ! -e "/proc/$1"
}

# peer_spawn COMMAND...: as spawn, in the other guest. Its output is dropped.
peer_spawn()
{
	local pid

	pid=$(peer detach "$@")
	defer peer kill_and_wait "$pid"
}
