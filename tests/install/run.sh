#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Installs the driver in each of the ways that a user can, from a clone of the
# last commit. It all happens in a Debian chroot, which a guest then loads the
# module from: a compiler is too slow in an emulated guest. "make test-install"
# runs this, on the host.

# shellcheck source=scripts/lib.sh
. "${0%/*}/../../scripts/lib.sh"
# shellcheck source=tests/lib/common.sh
. "$TOP/tests/lib/common.sh"

ROOT=$TOP/build/install-root
PACKAGES=(ipoib-eth-dkms ipoib-eth-tools)

bootstrap()
{
	local mirror

	# shellcheck disable=SC2016 # apt expands this
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Codename: bookworm' |
		sort -u | head -1)
	as_root mmdebstrap --quiet --variant=buildd --aptopt='APT::Install-Recommends "false"' \
		--include=debhelper,dh-dkms,dkms,git,libelf-dev,libmnl-dev,lintian,pahole,pkgconf \
		bookworm - "deb $mirror bookworm main" >root.tar
}

# inside COMMAND...: in the clone, in the chroot. The mounts vanish with the command.
inside()
{
	# shellcheck disable=SC2016 # the inner shell expands these
	as_root unshare --mount sh -ec 'mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"
		mount --bind -o ro "$1" "$0$1"; shift
		exec chroot "$0" env -i -C /home/clone HOME=/root \
			PATH=/usr/local/sbin:/usr/sbin:/usr/bin "$@"' \
		"$ROOT" "$KERNEL_DIR" "$@"
}

setup()
{
	KERNEL_DIR=$("$TOP/scripts/kernel.sh" 6.12)
	RELEASE=$(<"$KERNEL_DIR/release")
	KDIR=/lib/modules/$RELEASE/build

	as_root rm -rf "$ROOT"
	defer as_root rm -rf "$ROOT"
	mkdir -p "$ROOT"
	git clone --quiet "file://$TOP" "$ROOT/home/clone"
	as_root tar -xf "$CACHE/install-root/root.tar" -C "$ROOT" --exclude='./dev/*'
	as_root mkdir -p "$ROOT$KERNEL_DIR" "$ROOT/usr/lib/modules"
	as_root cp -r "$KERNEL_DIR/root/lib/modules/$RELEASE" "$ROOT/usr/lib/modules"
	inside ln -sfn "$KERNEL_DIR/build" "$KDIR"
	# DKMS builds for the kernels that it finds here.
	inside touch "/boot/vmlinuz-$RELEASE"
	inside make deb
}

# Every file of ours outside the clone, and every mention in the module index.
traces()
{
	as_root find "$ROOT" \( -path "$ROOT/home/clone" -o -path "$ROOT$CACHE" \) -prune -o \
		\( -name '*ipoib[-_]eth*' -o -name 'ipoibctl*' -o -name 'ipoib-reload*' \) \
		-printf '/%P\n'
	grep ipoib_eth "$ROOT/usr/lib/modules/$RELEASE/modules.dep" || :
}

expect_modprobe_and_ping()
{
	"$TOP/tests/lab/lab.py" --kernel 6.12 run bash tests/install/guest.sh "$ROOT"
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
	expect_match "$(inside dkms status)" "ipoib-eth/.*, ${RELEASE//+/[+]}, .*: installed"
	expect_modprobe_and_ping
	inside dpkg --purge "${PACKAGES[@]}"
	expect_eq "$(traces)" '' "what is left"
}

make_install_works_and_uninstalls()
{
	defer inside make uninstall KDIR="$KDIR"
	inside make -j"$(nproc)" install KDIR="$KDIR"
	expect_match "$(traces)" /usr/local/sbin/ipoibctl "what is installed"
	expect_modprobe_and_ping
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

cached "$CACHE/install-root" bootstrap
set +o pipefail

ktap_run \
	packages_have_no_lintian_errors \
	tools_package_has_manual_and_completion \
	proxmox_headers_satisfy_the_dependency \
	packages_install_work_and_purge \
	make_install_works_and_uninstalls \
	make_install_dkms_builds_and_uninstalls \
	edited_settings_survive_reinstalling_and_removal
