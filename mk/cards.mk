# SPDX-License-Identifier: GPL-2.0
#
# make test-cards [CARDS='connectx4 vf'] [CASES='traffic_flows,2048,*']
#
# tests/cases/ib/interop.sh on the profile of each card: see Documentation/test-subnet.md.
#
# make test-face [FACE_CARD=connectx6] [CASES=...]
#
# The same file, and that of the fabric's events, on the InfiniBand face.

CARDS ?= connectx3 connectx4 connectx6 vf e810
FACE_CARD ?= connectx6

.PHONY: test-cards test-face

test-cards: lab
	@status=0; for card in $(CARDS); do \
		echo "== $$card"; \
		$(LAB) run --timeout 1800 env CARD=$$card KTAP_CASES='$(CASES)' \
			bash tests/cases/ib/interop.sh || { echo "FAILED $$card"; status=1; }; \
	done; exit $$status

test-face: lab
	@status=0; for file in interop events; do \
		$(LAB) run --timeout 3000 env FACE=infiniband CARD=$(FACE_CARD) KTAP_CASES='$(CASES)' \
			bash tests/cases/ib/$$file.sh || { echo "FAILED $$file"; status=1; }; \
	done; exit $$status
