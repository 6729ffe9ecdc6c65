# SPDX-License-Identifier: GPL-2.0
#
# For the kernel's own runner, on a machine where modules may be loaded:
#
#	make -C tests KSRC=<kernel source> run_tests
#
# "make test" in the top folder needs none of this.

KSRC ?= /lib/modules/$(shell uname -r)/source

TEST_PROGS := $(wildcard cases/*.sh cases/*/*.sh)
TEST_FILES := lib

# The runner finds "settings" by itself only inside the kernel's tree.
export kselftest_override_timeout := $(subst timeout=,,$(file <settings))

include $(KSRC)/tools/testing/selftests/lib.mk
