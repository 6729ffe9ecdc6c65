# SPDX-License-Identifier: GPL-2.0
#
# make stress [SEED=n] [EVENTS=1000] [T=parts] [KERNEL=debug]
#
# Storms, failures, floods and scale: see Documentation/limits.md.

.PHONY: stress

stress: lab
	@PYTHONPATH=tests/lab tests/stress/run.py --kernel $(KERNEL) $(if $(SEED),--seed $(SEED)) \
		$(if $(EVENTS),--events $(EVENTS)) $(TEST_ARGS)
