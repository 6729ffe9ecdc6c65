#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What users type after "make" still works.

# shellcheck source=tests/lib/common.sh
. "${0%/*}/../lib/common.sh"

: "${RELEASE:?run this with \"make test-release\"}"

# targets FOLDER: the phony targets that have a recipe or a prerequisite, from make's database.
targets()
{
	{ make -C "$1" -pqRr .DEFAULT 2>/dev/null || :; } | awk -v RS= '
		/\n#  Phony target/ && match("\n" $0, /\n[a-z][^ :]*:( [^=\n]*)?\n/) {
			split(substr("\n" $0, RSTART + 1, RLENGTH - 2), rule, ":")
			if (rule[2] != "" || /\n#  recipe to execute/)
				print rule[1]
		}' | sort
}

released_make_targets_remain()
{
	local released

	released=$(targets "$RELEASE/source")
	expect_match "${released//$'\n'/ }" '^all .* demo .* install .* test '
	expect_eq "$(comm -23 - <(targets "$TESTS_DIR/..") <<<"$released")" '' "what the Makefile lacks"
}

ktap_run released_make_targets_remain
