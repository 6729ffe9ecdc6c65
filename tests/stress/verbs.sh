#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab-timeout: 1200
#
# Each verb fails in turn. lib/sweep.sh has the hosts and the scenarios.

# shellcheck source=tests/stress/lib/sweep.sh
. "${0%/*}/lib/sweep.sh"

setup()
{
	sweep_setup
}

arm_verb()
{
	adapter_zero "$adapter" faults
	echo "$1 $2" >"$SWIB/swib$adapter/fail"
}

verb_failed()
{
	adapter_mend "$adapter" fail
	adapter_counter_is "$adapter" faults -gt 0
}

# sweep_verbs SCENARIO VERB...: the scenario must call each.
sweep_verbs()
{
	local -A growth=([post_recv]=8 [post_srq_recv]=8)
	local verb tally=''

	defer adapter_mend "$adapter" fail
	for verb in "${@:2}"; do
		sweep "$1" "arm_verb $verb" verb_failed "${growth[$verb]-}"
		expect_ge "$swept" 1 "the number of failures of $verb"
		tally+=" $verb $swept"
	done
	note "failures:$tally"
}

failed_verb_at_load_costs_only_that_interface()
{
	adapter=0
	defer driver_unload ours
	adapter_fault 0 fail "$1" 1
	log_mark
	driver_load ours
	not interface_find ours 0
	interface_find ours 1
	expect_eq "$(log_count 'swib0.*no interface')" 1 "the number of complaints"
}

link_comes_up_whichever_verb_fails()
{
	sweep_hosts plain
	sweep_verbs up any query_port post_recv post_mad
}

link_restarts_whichever_transition_fails()
{
	sweep_hosts plain
	sweep_verbs restart modify_qp
}

group_is_joined_whichever_verb_fails()
{
	sweep_hosts plain
	sweep_verbs join any post_mad
}

connections_open_whichever_verb_fails()
{
	local -A post=([plain]=post_srq_recv [nosrq]=post_recv)

	sweep_hosts "$1"
	sweep_verbs connect any "${post[$1]}" post_send post_mad
}

ktap_run \
	"failed_verb_at_load_costs_only_that_interface "{alloc_pd,query_port} \
	link_comes_up_whichever_verb_fails \
	link_restarts_whichever_transition_fails \
	group_is_joined_whichever_verb_fails \
	"connections_open_whichever_verb_fails "{plain,nosrq} \
	subnet_down
