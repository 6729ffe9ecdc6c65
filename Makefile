# SPDX-License-Identifier: GPL-2.0
#
# make [KDIR=headers]	build ipoib_eth.ko and ib_ipoib.ko, and nothing else
# make tools		build tools/ipoibctl
# make test-unit	run the tests that need no guest
#
# These install Debian packages and boot guests (see Documentation/testing.md):
# make demo | test | test-all | shell | lint | coverage	[KERNEL=name] [T=tests]
# make run S=script [PAIR=1]
#
# Each file in mk/ describes its own targets.

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL ?= 6.12

LAB = tests/lab/lab.py --kernel $(KERNEL)
# Quoted, so that the shell leaves globs to the lab.
TEST_ARGS = $(if $(J),--jobs $(J)) $(foreach word,$(T),'$(word)')

.PHONY: all tools clean packages lab test test-slow test-all run shell demo lint coverage

all:
	@test -d $(KDIR) || { echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

tools:
	$(if $(wildcard tools/Makefile),$(MAKE) -C tools)

clean:
	rm -rf build
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name '.*.d' -o -name Module.symvers \
		-o -name modules.order -o -name 'ipoib_features.h*' \) -exec rm {} +
	$(if $(wildcard tools/Makefile),$(MAKE) -C tools clean)

packages:
	@scripts/packages.sh $(PACKAGES)

# All that a guest needs: packages, a kernel, the modules and the tool.
lab: packages
	@echo "== Building for kernel $(KERNEL)"
	@scripts/build.sh $(KERNEL)
	@$(MAKE) -s tools

test: PART = quick
test-slow: PART = slow
test-all: PART = all
test test-slow test-all: lab
	@$(if $(T)$(filter slow,$(PART)),,tests/unit/run.sh --then) \
		$(LAB) test --part $(PART) $(TEST_ARGS)

run: lab
	@$(LAB) run $(if $(PAIR),--pair) bash $(S)

shell: lab
	@$(LAB) shell

demo: PACKAGES = base $(if $(filter-out 6.1 6.12,$(KERNEL)),kernels)
demo: lab
	@echo "== Booting two guests joined by an Ethernet cable"
	@$(LAB) run --pair bash tests/lab/demo.sh
	@$(if $(wildcard tests/demo.d/*.sh),echo "== Booting a guest with an InfiniBand subnet"; \
		$(LAB) run bash -ec 'for demo in tests/demo.d/*.sh; do bash $$demo; done')

lint: packages
	@scripts/lint.sh $(L)

coverage: packages
	@$(MAKE) -s tools
	@scripts/coverage.sh $(TEST_ARGS)

include $(wildcard mk/*.mk)
