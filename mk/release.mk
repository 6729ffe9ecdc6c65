# SPDX-License-Identifier: GPL-2.0
#
# make test-release [KERNEL=6.12] [T=tests]
#
# Tests this tree against every released commit: see Documentation/testing.md.

.PHONY: test-release

test-release: lab
	@scripts/release.sh $(KERNEL) $(TEST_ARGS)
