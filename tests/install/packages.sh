#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The packages as this checkout builds them, installed elsewhere: the Debian ones over
# the last release's, and the RPMs. "make test-packages" runs this, on the host.

# shellcheck source=tests/install/chroot.sh
. "${0%/*}/chroot.sh"

# Enterprise Linux 8.9's.
OLD_KERNEL=4.18.0-513.24.1.el8_9.x86_64
NEEDS='needs Linux 5.10 or later, or Enterprise Linux 8.10 or later'

setup()
{
	root_up
	make -C "$TOP" deb rpm
	mkdir "$ROOT/home/clone/here"
	cp "$TOP"/build/{deb/*.deb,rpm/*.rpm} "$ROOT/home/clone/here"
}

# RPM's database knows nothing of what the chroot has from Debian.
rpm_install()
{
	defer inside rpm --erase "${PACKAGES[@]}"
	inside sh -c "rpm --upgrade --nodeps $* here/*.rpm"
}

old_kernel_add()
{
	inside mkdir -p "/lib/modules/$OLD_KERNEL"/{kernel,build}
	defer inside rm -r "/lib/modules/$OLD_KERNEL"
}

# hide PATH: in the chroot, until this case ends.
hide()
{
	inside mv "$1" /hidden
	defer inside mv /hidden "$1"
}

debian_packages_upgrade_the_last_release()
{
	local commit

	commit=$(sed 's/\s*#.*//; /^$/d' "$TOP/tests/release/commits" | tail -1)
	mkdir "$ROOT/home/clone/release"
	git -C "$TOP" archive "$commit" | tar -x -C "$ROOT/home/clone/release"
	defer inside dpkg --purge "${PACKAGES[@]}"
	inside sh -ec 'make -C release deb; dpkg --install release/build/deb/*.deb'
	expect_built "$(inside dpkg-query --show --showformat "\${Version}" ipoib-eth-dkms)"
	not prints "/$VERSION," inside dkms status
	inside sh -c 'echo "set ageing 77" >/etc/ipoib_eth.conf'
	inside cp "$(inside modinfo -k "$RELEASE" -n ipoib_eth)" /usr/sbin/ipoibctl release
	# DKMS compresses it if the kernel's own modules are.
	inside sh -c 'test -e release/ipoib_eth.ko || unxz release/ipoib_eth.ko.xz'

	inside sh -c 'dpkg --install --force-confold here/*.deb'
	expect_built "$VERSION"
	expect_ib_ipoib_from /kernel/
	expect_eq "$(<"$ROOT/etc/ipoib_eth.conf")" "set ageing 77"
	expect_first_steps_work
	"$TOP/tests/lab/lab.py" --kernel 6.12 test --folder "$TOP/tests/release" \
		--env "RELEASE=$ROOT/home/clone/release" --env "INSTALLED=$ROOT" ib_upgrade
	expect_switch_and_back infiniband dracut
	inside dpkg --purge "${PACKAGES[@]}"
	expect_eq "$(traces)" '' "what is left"
}

rpms_install_beside_an_old_kernel_work_and_erase()
{
	old_kernel_add
	rpm_install 2>"$KTAP_TMP/said"
	expect_match "$(<"$KTAP_TMP/said")" "not built for $OLD_KERNEL: it $NEEDS"
	expect_built "$VERSION"
	inside rpm --verify --nodeps "${PACKAGES[@]}"
	expect_ib_ipoib_from /kernel/
	expect_first_steps_work
	expect_switch_and_back infiniband initramfs-tools
	inside rpm --erase "${PACKAGES[@]}"
	expect_eq "$(traces)" '' "what is left"
}

rpm_is_refused_if_every_kernel_is_too_old()
{
	old_kernel_add
	hide "/lib/modules/$RELEASE"
	expect_refusal "$NEEDS. This machine has: $OLD_KERNEL\\." \
		inside sh -c 'rpm --install --nodeps here/ipoib-eth-dkms-*.rpm'
	expect_eq "$(traces)" '' "what is left"
}

# The headers come last, so that the module is compiled only once.
rpms_from_a_clone_replace_these_and_keep_the_settings()
{
	hide "$KDIR"
	defer inside rm -f /etc/ipoib_eth.conf.rpmsave
	rpm_install 2>"$KTAP_TMP/said"
	expect_match "$(<"$KTAP_TMP/said")" "not built for ${RELEASE//+/[+]}: install its headers"
	inside sh -c 'echo "set ageing 77" >/etc/ipoib_eth.conf'

	inside sh -c 'echo "%dist .next" >/root/.rpmmacros'
	defer inside rm /root/.rpmmacros
	inside sh -ec 'make rpm; rpm --upgrade --nodeps build/rpm/*.rpm'
	expect_eq "$(inside rpm --query ipoib-eth-dkms)" "ipoib-eth-dkms-$VERSION-1.next.noarch"
	expect_eq "$(inside dkms status)" "ipoib-eth/$VERSION: added" "DKMS's status"
	expect_eq "$(<"$ROOT/etc/ipoib_eth.conf")" "set ageing 77"

	inside ln -s "$KERNEL_DIR/build" "$KDIR"
	defer inside rm "$KDIR"
	inside dkms autoinstall -k "$RELEASE"
	expect_built "$VERSION"
	expect_first_steps_work
}

rpms_name_what_they_need()
{
	local needs

	needs=$(inside sh -c 'rpm --query --package --requires here/*.rpm')
	expect_match "$needs" 'dkms >= 3'
	expect_match "$needs" 'libjson-c\.so\.5'
	expect_match "$needs" 'libmnl\.so\.0'
	expect_match "$needs" /usr/bin/python3
}

ktap_run \
	rpms_name_what_they_need \
	rpm_is_refused_if_every_kernel_is_too_old \
	rpms_install_beside_an_old_kernel_work_and_erase \
	rpms_from_a_clone_replace_these_and_keep_the_settings \
	debian_packages_upgrade_the_last_release
