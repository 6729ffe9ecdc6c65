# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The start-up file of "make shell".

# shellcheck source=tests/lib/rxe.sh
. tests/lib/rxe.sh

(ktap_strict; rxe_setup; both start_driver; both wait_for_link)
PS1='node1 \W# '
cat <<TEXT
ib0 is 192.0.2.1 and 2001:db8::1 here, and .2 and ::2 in the other guest.
"peer COMMAND" runs a command there. "exit" ends both guests.
TEXT
