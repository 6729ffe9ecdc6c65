#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Installs the driver in each of the ways that a user of Debian can, from a clone
# of the last commit. "make test-install" runs this, on the host.

# shellcheck source=tests/install/chroot.sh
. "${0%/*}/chroot.sh"

VERSION_H=include/generated/uapi/linux/version.h

setup()
{
	root_up
	inside make deb
}

packages_have_no_lintian_errors()
{
	inside sh -c 'lintian --allow-root --fail-on error,warning build/deb/*.changes'
}

tools_package_has_manual_and_completion()
{
	local files

	files=$(dpkg-deb --contents "$ROOT"/home/clone/build/deb/ipoib-eth-tools_*.deb)
	expect_match "$files" /usr/share/man/man8/ipoibctl.8.gz
	expect_match "$files" /usr/share/bash-completion/completions/ipoibctl
	expect_match "$files" /udev/rules.d/90-ipoib_eth.rules
}

# A dpkg database that holds one package stands in for a Proxmox host.
proxmox_headers_satisfy_the_dependency()
{
	local wanted name

	wanted=$(dpkg-deb --show --showformat "\${Depends},\${Recommends}" \
		"$ROOT"/home/clone/build/deb/ipoib-eth-dkms_*.deb | tr , '\n' | grep headers)
	for name in proxmox-default-headers pve-headers unrelated; do
		printf '%s\n' "Package: $name" 'Status: install ok installed' 'Version: 1' \
			'Architecture: all' | inside tee /tmp/status
		if inside dpkg-checkbuilddeps --admindir=/tmp -I -d "$wanted"; then
			expect_ne "$name" unrelated "the package that satisfied it"
		else
			expect_eq "$name" unrelated "the package that did not satisfy it"
		fi
	done
}

packages_install_work_and_purge()
{
	defer inside dpkg --purge "${PACKAGES[@]}"
	inside sh -c 'dpkg --install build/deb/ipoib-eth-dkms_*.deb build/deb/ipoib-eth-tools_*.deb'
	expect_built "$VERSION"
	expect_first_steps_work
	inside dpkg --purge "${PACKAGES[@]}"
	expect_eq "$(traces)" '' "what is left"
}

# Headers that say they are Enterprise Linux 9's.
older_kernel_is_refused_with_one_message()
{
	local said

	sed -E 's/(_MAJOR) .*/\1 5/; s/(_PATCHLEVEL) .*/\1 14/' "$KERNEL_DIR/build/$VERSION_H" |
		inside tee /tmp/version.h
	said=$(inside sh -c "mount --bind /tmp/version.h $KDIR/$VERSION_H &&
		make KDIR=$KDIR 2>&1") && fail "it was built"
	expect_match "$(grep error: <<<"$said")" $'^[^\n]*needs Linux 6.1 or later[^\n]*$'
}

make_install_works_and_uninstalls()
{
	defer inside make uninstall KDIR="$KDIR"
	inside make -j"$(nproc)" install KDIR="$KDIR"
	expect_match "$(traces)" /usr/local/sbin/ipoibctl "what is installed"
	expect_first_steps_work
	inside make uninstall KDIR="$KDIR"
	expect_eq "$(traces)" '' "what is left"
}

make_install_dkms_builds_and_uninstalls()
{
	defer inside make uninstall-dkms
	inside make install-dkms KDIR="$KDIR"
	expect_match "$(inside modinfo -k "$RELEASE" -n ipoib_eth)" /updates/dkms/
	inside make uninstall-dkms
	expect_eq "$(traces)" '' "what is left"
}

edited_settings_survive_reinstalling_and_removal()
{
	defer inside rm -f /etc/ipoib_eth.conf
	inside sh -c 'echo "set ageing 77" >/etc/ipoib_eth.conf'
	inside make install-tools
	inside make uninstall-tools
	expect_eq "$(traces)" /etc/ipoib_eth.conf "what is left"
	expect_eq "$(<"$ROOT/etc/ipoib_eth.conf")" "set ageing 77"
}

ktap_run \
	packages_have_no_lintian_errors \
	tools_package_has_manual_and_completion \
	proxmox_headers_satisfy_the_dependency \
	packages_install_work_and_purge \
	older_kernel_is_refused_with_one_message \
	make_install_works_and_uninstalls \
	make_install_dkms_builds_and_uninstalls \
	edited_settings_survive_reinstalling_and_removal
