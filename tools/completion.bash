# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for ipoibctl(8).

_ipoibctl_interfaces()
{
	ipoibctl set 2>/dev/null | sed -n 's/^\([^ ]*\):$/\1/p'
}

_ipoibctl_options()
{
	echo --help --json --vlan
	case $1 in
	'') echo --version ;;
	'guest list'* | 'guest flush'*) echo --all ;;
	'guest add'*) echo --hint --strict ;;
	'guest load'*) echo --check --hint --strict --ip-column --mac-column --vlan-column ;;
	apply*) echo --check --replace --syslog ;;
	metrics*) echo --count --interval --limit --output --traffic ;;
	save*) echo --hint ;;
	top*) echo --count --interval ;;
	selftest*) echo --timeout ;;
	resolve*) echo --gid --ip --timeout ;;
	esac
}

# _ipoibctl_words COMMAND_SO_FAR: what may come next.
_ipoibctl_words()
{
	local keys='mode extension rails learning restore vlans max-bindings ageing idle-timeout'

	keys+=' service-level gid traffic-class gid-interface pkey'
	case $1 in
	'')
		echo status selftest peers groups connections guest set vlan resolve trace monitor top \
			metrics save apply
		;;
	guest) echo list add del flush load ;;
	set*' mode') echo connected datagram ;;
	set*' extension' | set*' learning' | set*' restore') echo on off ;;
	set*' rails') echo auto off ;;
	set*' vlans') echo auto partition carried ;;
	set*' gid') echo auto ipv6 ipv4 ;;
	set*' gid-interface') echo auto && command ls /sys/class/net ;;
	set*' traffic-class') ;;
	set*' max-bindings' | set*' ageing' | set*' idle-timeout' | set*' service-level') ;;
	vlan*' pkey') echo own default ;;
	*' pkey') echo default ;;
	set) echo "$keys" && _ipoibctl_interfaces ;;
	set*) echo "$keys" ;;
	vlan*' pkey '*) ;;
	vlan*' '[0-9]*) echo pkey ;;
	'guest add'*/*[0-9]) echo via ;;
	'guest '*' '*) ;;
	'guest '*) _ipoibctl_interfaces ;;
	*' '*) ;;
	*) _ipoibctl_interfaces ;;
	esac
}

_ipoibctl()
{
	local current=${COMP_WORDS[COMP_CWORD]} so_far='' choices i

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--vlan | --timeout | --interval | --count | --limit | --output | --*-column)
			((++i < COMP_CWORD)) || return 0
			;;
		-*) ;;
		*) so_far+=${so_far:+ }${COMP_WORDS[i]} ;;
		esac
	done

	if [[ $current == -* ]]; then
		choices=$(_ipoibctl_options "$so_far")
	else
		choices=$(_ipoibctl_words "$so_far")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
	if [[ $so_far == 'guest load'* || $so_far == 'apply '* ]]; then
		compopt -o filenames 2>/dev/null || :
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
	fi
}

complete -F _ipoibctl ipoibctl
