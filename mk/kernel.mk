# SPDX-License-Identifier: GPL-2.0
#
# make test-kernel [T='router tc:*,tc_flower'] [CONTROL=if-needed]
#
# Linux's forwarding and driver selftests, from Debian's source package: see Documentation/testing.md.

.PHONY: test-kernel

test-kernel: lab
	@source=$$(scripts/kernel.sh source) && $(LAB) test --folder tests/kernel \
		--env SELFTESTS=$$source/tools/testing/selftests --env CONTROL=$(CONTROL) $(TEST_ARGS)
