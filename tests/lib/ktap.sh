# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs shell functions as test cases and prints KTAP. A test file ends with
#
#	ktap_run \
#		first_case \
#		"case_with_an_argument "{datagram,connected}
#
# A case runs in a subshell, and fails at its first failing command. What it
# printed is shown only then. Three functions are called if the file has them:
#
#	setup		once, before the cases, which inherit its variables
#	before_each	at the start of every case
#	on_failure	when a case has failed, before its clean-up
#
# KTAP_CASES holds globs of the cases to run. KTAP_SLOWDOWN stretches deadlines.

: "${KTAP_SLOWDOWN:=1}"
KSFT_SKIP=4
ktap_deferred=()

# defer COMMAND...: run it when this case ends or, from setup, when the file does.
# The last one deferred runs first, and its failure is ignored.
defer()
{
	ktap_deferred+=("${*@Q}")
}

# scoped COMMAND...: what it defers is run as soon as it returns.
scoped()
{
	(
		ktap_open_scope
		"$@"
	)
}

# In a subshell. A local list would hide the caller's, if a failure here ends the caller too.
ktap_open_scope()
{
	ktap_deferred=()
	trap ktap_clean_up EXIT
}

fail()
{
	echo "FAIL: $*" >&2
	exit 1
}

# For a machine that lacks something. The project's own lab counts it as a failure.
skip()
{
	echo "$*" >"${KTAP_TMP:?$*}/skip"
	exit $KSFT_SKIP
}

# note TEXT: a diagnostic line that is shown even if the case passes.
note()
{
	local text="# $*"

	echo "${text//$'\n'/$'\n'# }" >&"$ktap_out"
}

# expect_kernel_report REGEX: this case provokes a kernel warning on purpose.
# REGEX must match the report's first line, or the line before it.
expect_kernel_report()
{
	ktap_kmsg "expect report $1"
}

ktap_kmsg()
{
	echo "ktap: $*" 2>/dev/null >/dev/kmsg || :
}

ktap_strict()
{
	set -eEu
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR
}

ktap_clean_up()
{
	local i

	set +eu
	trap - ERR
	for ((i = ${#ktap_deferred[@]} - 1; i >= 0; i--)); do
		eval "${ktap_deferred[i]}"
	done
}

ktap_call()
{
	if declare -F "$1" >/dev/null; then "$1"; fi
}

ktap_show_log()
{
	tail -n 200 "$KTAP_TMP/log" | sed 's/^/# /' >&"$ktap_out"
}

ktap_end_case()
{
	local status=$?

	set +eu
	trap - ERR
	((status == 0 || status == KSFT_SKIP)) || ktap_call on_failure
	ktap_clean_up
	exit $status
}

ktap_case()
{
	local -a ktap_words

	ktap_deferred=()
	trap ktap_end_case EXIT
	read -ra ktap_words <<<"$1"
	ktap_strict
	ktap_call before_each
	"${ktap_words[@]}"
}

# An exit before the last case means that setup failed or time ran out.
ktap_end_file()
{
	local status=$?

	set +eu
	if [[ -e $KTAP_TMP/skip ]]; then
		echo "1..0 # SKIP $(<"$KTAP_TMP/skip")" >&"$ktap_out"
	elif [[ $ktap_stage ]]; then
		ktap_show_log
		echo "Bail out! Stopped in $ktap_stage" >&"$ktap_out"
		status=1
	fi
	ktap_clean_up >/dev/null 2>&1
	rm -rf "$KTAP_TMP"
	exit $status
}

ktap_is_chosen()
{
	local -a globs
	local glob

	read -ra globs <<<"${KTAP_CASES:-*}"
	for glob in "${globs[@]}"; do
		# shellcheck disable=SC2053 # it is a glob
		[[ ${1%% *} == $glob || ${1// /,} == $glob ]] && return
	done
	return 1
}

ktap_run()
{
	local ktap_name ktap_start ktap_n=0 ktap_failed=0
	local -a ktap_chosen=()

	for ktap_name; do
		if ktap_is_chosen "$ktap_name"; then ktap_chosen+=("$ktap_name"); fi
	done

	KTAP_TMP=$(mktemp -d -p /run ktap.XXXXXX 2>/dev/null || mktemp -d)
	exec {ktap_out}>&1
	trap ktap_end_file EXIT
	trap 'exit 1' INT TERM
	echo "KTAP version 1"

	ktap_stage=setup
	ktap_kmsg "case ${0##*/} setup"
	ktap_strict
	ktap_call setup >"$KTAP_TMP/log" 2>&1
	set +eE
	trap - ERR

	echo "1..${#ktap_chosen[@]}"
	for ktap_name in "${ktap_chosen[@]}"; do
		ktap_stage=${ktap_name// /,}
		ktap_n=$((ktap_n + 1))
		ktap_start=$SECONDS
		ktap_kmsg "case $ktap_stage"
		# A new file, so that a daemon started by setup writes to the old one.
		rm -f "$KTAP_TMP/log"
		ktap_case "$ktap_name" >>"$KTAP_TMP/log" 2>&1 &
		if wait $!; then
			echo "ok $ktap_n $ktap_stage # $((SECONDS - ktap_start)) s"
		elif [[ -e $KTAP_TMP/skip ]]; then
			echo "ok $ktap_n $ktap_stage # SKIP $(<"$KTAP_TMP/skip")"
			rm "$KTAP_TMP/skip"
		else
			ktap_show_log
			echo "not ok $ktap_n $ktap_stage"
			ktap_failed=1
		fi
	done
	ktap_stage=
	ktap_kmsg "case ${0##*/} clean-up"
	return $ktap_failed
}
