#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: packages.sh [LIST...]
#
# Installs what is missing from tests/lab/packages.d/LIST.list (default: all but extra/).
# A line names a package, then any services that it would start. Those are for
# the guests: they are masked, so that no subnet manager appears on the host.

# shellcheck source=scripts/lib.sh
. "${0%/*}/lib.sh"

cd "$TOP/tests/lab/packages.d"
lists=("${@/%/.list}")
(($#)) || lists=(*.list)

installed=$'\n'$(dpkg-query -Wf '${db:Status-Status}=${Package}=\n')
missing=()
services=()
while read -ra words; do
	[[ $installed == *$'\n'"installed=${words[0]}="* ]] && continue
	missing+=("${words[0]}")
	services+=("${words[@]:1}")
done < <(sed 's/#.*//; /^\s*$/d' "${lists[@]}")
((${#missing[@]})) || exit 0

say "Installing ${missing[*]}"
if ((${#services[@]})) && [[ -d /run/systemd/system ]]; then
	as_root systemctl mask "${services[@]}"
fi
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
as_root "${apt[@]}" update || say "Going on with the package lists at hand"
as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
