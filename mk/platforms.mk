# SPDX-License-Identifier: GPL-2.0
#
# make test-platforms [T=tests]
#
# Runs the recipes of Documentation/platforms.md with the real software. "make test-all"
# runs them too, and no other target installs their packages.

.PHONY: test-platforms platform-packages

platform-packages: packages
	@scripts/packages.sh extra/platforms
	@scripts/unpack.sh ifupdown2 >/dev/null

test-all test-platforms: platform-packages

test-platforms: lab
	@$(LAB) test --part platforms $(TEST_ARGS)
