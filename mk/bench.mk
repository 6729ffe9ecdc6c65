# SPDX-License-Identifier: GPL-2.0
#
# make bench [ROWS='ib-tcp-v4 fair-*'] [SAMPLES=3] [PROFILE=1] [PAGE=1]
#
# See Documentation/performance.md.

SAMPLES ?= 3

.PHONY: bench

bench: lab build/bench/load build/bench/workload
	@tests/bench/bench.py --kernel $(KERNEL) --samples $(SAMPLES) $(if $(PROFILE),--profile) \
		$(if $(PAGE),--page) $(foreach row,$(ROWS),'$(row)')

build/bench/%: tests/bench/%.c | packages
	@mkdir -p $(@D)
	@$(CC) -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -o $@ $<
