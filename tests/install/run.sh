#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Installs the driver in each of the ways that a user of Debian can, from a clone
# of the last commit. "make test-install" runs this, on the host.

# shellcheck source=tests/install/chroot.sh
. "${0%/*}/chroot.sh"

setup()
{
	root_up
	OFED=$("$TOP/scripts/kernel.sh" ofed)
	inside make deb
}

# expect_build_refused REGEX COMMAND...: with that error, and no other.
expect_build_refused()
{
	local said

	said=$(inside "${@:2}" 2>&1) && fail "it was built: ${*:2}"
	said=$(grep error: <<<"$said") || fail "no reason was given for: ${*:2}"
	expect_match "$said" "^ipoib_eth: error: .*$1"
	expect_eq "$(wc -l <<<"$said")" 1 "the number of errors"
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

packages_install_work_switch_and_purge()
{
	defer inside dpkg --purge "${PACKAGES[@]}"
	inside sh -c 'dpkg --install build/deb/ipoib-eth-dkms_*.deb build/deb/ipoib-eth-tools_*.deb'
	expect_built "$VERSION"
	expect_ib_ipoib_from /kernel/
	expect_first_steps_work

	# DKMS carries the choice over to a kernel that it builds for later.
	inside ipoib-switch both
	inside dkms uninstall "ipoib-eth/$VERSION" -k "$RELEASE"
	expect_ib_ipoib_from /kernel/
	inside dkms install "ipoib-eth/$VERSION" -k "$RELEASE"
	expect_boot both dracut
	expect_switch_and_back infiniband initramfs-tools

	inside dpkg --purge "${PACKAGES[@]}"
	expect_eq "$(traces)" '' "what is left"
}

# Headers of 6.12 from which two essentials have been taken.
kernel_that_lacks_something_is_refused_with_one_message()
{
	local config=$KDIR/include/generated/autoconf.h

	expect_build_refused 'it lacks CONFIG_INFINIBAND, CONFIG_PAGE_POOL.*needs Linux 5.10' sh -c "
		grep -vE 'CONFIG_(INFINIBAND_MODULE|PAGE_POOL) ' $config >/tmp/autoconf.h &&
		mount --bind /tmp/autoconf.h $config && make KDIR=$KDIR"
}

probes_follow_a_header_that_changes_in_place()
{
	local probe="make -C $KDIR M=/home/clone wire/addr.o"

	defer inside make clean
	inside sh -ec "$probe; grep 'HAS_TSO_MAX_SIZE 1' ipoib_features.h"
	not prints PROBE inside sh -c "$probe"
	inside sh -ec "header=\$(ls $KERNEL_DIR/root/usr/src/*-common/include/linux/netdevice.h)
		sed /netif_set_tso_max_size/d \$header >/tmp/netdevice.h
		mount --bind /tmp/netdevice.h \$header
		$probe; grep 'HAS_TSO_MAX_SIZE 0' ipoib_features.h"
}

dkms_takes_the_kernels_of_the_manual()
{
	local accepted release

	accepted=$(sed -n 's/^BUILD_EXCLUSIVE_KERNEL="\(.*\)"/\1/p' "$ROOT/home/clone/dkms.conf")
	for release in 4.18.0-553.{el8_10,66.1.el8_10}.x86_64 5.14.0-70.13.1.el9_0.aarch64 \
		5.10.0-32-amd64 5.15.0-185-generic 6.8.12-4-pve 7.3.0+deb13-amd64 10.0.0; do
		expect_match "$release" "$accepted"
	done
	for release in 3.10.0-1160.el7.x86_64 4.18.0-513.24.1.el8_9.x86_64 4.19.0-27-amd64 \
		5.4.0-216-generic 5.9.16; do
		[[ ! $release =~ $accepted ]] || fail "$release is accepted"
	done
}

make_install_works_and_uninstalls()
{
	defer inside make uninstall KDIR="$KDIR"
	inside make -j"$(nproc)" install KDIR="$KDIR"
	expect_match "$(traces)" /usr/local/sbin/ipoibctl "what is installed"
	expect_ib_ipoib_from /kernel/
	expect_first_steps_work
	inside ipoib-switch infiniband
	expect_ib_ipoib_from /ipoib-switch/
	inside make uninstall-module KDIR="$KDIR"
	expect_ib_ipoib_from /kernel/
	inside ipoib-switch stock
	inside make uninstall KDIR="$KDIR"
	expect_eq "$(traces)" '' "what is left"
}

ofed_that_is_not_whole_is_refused()
{
	local make=(make KDIR="$KDIR") half=/tmp/half

	defer inside rm -rf $half
	inside cp -r "$OFED/ofed" $half
	expect_build_refused 'symbol versions of another RDMA stack.*set OFED_DIR' \
		"${make[@]}" KBUILD_EXTRA_SYMBOLS=$half/Module.symvers
	expect_build_refused 'symbol versions of another RDMA stack' \
		"${make[@]}" KBUILD_EXTRA_SYMBOLS=$half/Module.symvers OFED_DIR="$OFED/ofed"
	expect_build_refused "compiler takes $half/include/rdma/ib_verbs.h" \
		"${make[@]}" NOSTDINC_FLAGS="-nostdinc -I$half/include"
	expect_build_refused "Module.symvers was replaced by OFED's" sh -c \
		"mount --bind $half/Module.symvers $KDIR/Module.symvers && make KDIR=$KDIR"

	inside sed -i /imitation/d $half/include/rdma/ib_verbs.h
	expect_build_refused 'do not match its Module.symvers' "${make[@]}" OFED_DIR=$half

	inside sed -i /ib_core/d $half/Module.symvers
	expect_build_refused 'does not list ib_core' "${make[@]}" OFED_DIR=$half
	inside cp "$OFED/ofed/Module.symvers" $half
	inside rm -r $half/include/rdma
	expect_build_refused 'has no include/rdma/ib_verbs.h' "${make[@]}" OFED_DIR=$half
}

# Enterprise Linux 8 leaves such a file after a build with OFED.
symbols_of_an_earlier_ofed_are_forgotten()
{
	defer inside make clean
	inside make clean
	inside cp "$OFED/ofed/Module.symvers" .
	inside make -C "$KDIR" M=/home/clone wire/addr.o
	not inside grep -qs ib_register_client Module.symvers
}

# The imitation's modules, as a DKMS package.
ofed_add_to_dkms()
{
	local source=/usr/src/mlnx-ofed-kernel-1 forced=/usr/share/dkms/modules_to_force_install

	defer inside rm -rf $source $forced
	# OFED's package does this too, or DKMS would keep the kernel's modules.
	inside sh -c "mkdir -p $forced; echo mlnx-ofed-kernel >$forced/ofed"
	inside cp -r "$OFED/root/lib/modules/$RELEASE/updates" $source
	inside tee $source/dkms.conf <<-END
		PACKAGE_NAME=mlnx-ofed-kernel PACKAGE_VERSION=1 AUTOINSTALL=yes CLEAN=true MAKE=true
		BUILT_MODULE_NAME=(mlx_compat ib_core ib_cm)
		DEST_MODULE_LOCATION=(/updates /updates /updates)
	END
	inside dkms add mlnx-ofed-kernel/1
	defer inside dkms remove mlnx-ofed-kernel/1 --all
}

dkms_builds_after_ofed_and_only_with_its_headers()
{
	local missing="is OFED's, but its headers are not in.*Install mlnx-ofa_kernel-devel"

	ofed_add_to_dkms
	defer inside make uninstall-dkms
	inside make install-source
	inside dkms add "ipoib-eth/$VERSION"
	# As for a new kernel. If DKMS went by their names, ours would be built first, without OFED.
	expect_refusal 'Bad return status for module build' inside dkms autoinstall -k "$RELEASE"
	expect_match "$(<"$ROOT/var/lib/dkms/ipoib-eth/$VERSION/build/make.log")" "$missing"
	expect_build_refused "$missing" make KDIR="$KDIR"

	defer inside rm -r /usr/src/ofa_kernel
	inside mkdir -p /usr/src/ofa_kernel/x86_64
	inside cp -r "$OFED/ofed" "/usr/src/ofa_kernel/x86_64/$RELEASE"
	inside make install-dkms KDIR="$KDIR"
	expect_match "$(inside modinfo -k "$RELEASE" -n ipoib_eth)" /updates/dkms/
	expect_match "$(inside modinfo -k "$RELEASE" -F depends ipoib_eth)" mlx_compat
	expect_first_steps_work ofed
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
	packages_install_work_switch_and_purge \
	kernel_that_lacks_something_is_refused_with_one_message \
	probes_follow_a_header_that_changes_in_place \
	dkms_takes_the_kernels_of_the_manual \
	make_install_works_and_uninstalls \
	ofed_that_is_not_whole_is_refused \
	symbols_of_an_earlier_ofed_are_forgotten \
	dkms_builds_after_ofed_and_only_with_its_headers \
	edited_settings_survive_reinstalling_and_removal
