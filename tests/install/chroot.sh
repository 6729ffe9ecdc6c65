# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A Debian chroot with a kernel and a clone of the last commit. A guest loads the
# module from it: a compiler is too slow in an emulated guest.

# shellcheck source=scripts/lib.sh
. "${BASH_SOURCE[0]%/*}/../../scripts/lib.sh"
# shellcheck source=tests/lib/common.sh
. "$TOP/tests/lib/common.sh"

ROOT=$TOP/build/install-root
# shellcheck disable=SC2034 # for the tests
PACKAGES=(ipoib-eth-dkms ipoib-eth-tools)
VERSION=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")

bootstrap()
{
	as_root mmdebstrap --quiet --variant=buildd --aptopt='APT::Install-Recommends "false"' \
		--include=debhelper,dh-dkms,dkms,git,libelf-dev,libjson-c-dev,libmnl-dev,lintian \
		--include=iproute2,iputils-ping,pahole,pkgconf,python3,rpm \
		--include=dracut-core,dracut-network,initramfs-tools-core,nfs-common,procps \
		bookworm - "deb $(debian_mirror) bookworm main" >root.tar
}

# inside COMMAND...: in the clone, in the chroot. The mounts vanish with the command.
inside()
{
	# shellcheck disable=SC2016 # the inner shell expands these
	as_root unshare --mount sh -ec 'mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"
		mount --bind -o ro "$1" "$0$1"; shift
		exec chroot "$0" env -i -C /home/clone HOME=/root \
			PATH=/usr/local/sbin:/usr/sbin:/usr/bin "$@"' \
		"$ROOT" "$CACHE" "$@"
}

root_up()
{
	KERNEL_DIR=$("$TOP/scripts/kernel.sh" 6.12)
	RELEASE=$(<"$KERNEL_DIR/release")
	KDIR=/lib/modules/$RELEASE/build

	as_root rm -rf "$ROOT"
	defer as_root rm -rf "$ROOT"
	mkdir -p "$ROOT"
	git clone --quiet "file://$TOP" "$ROOT/home/clone"
	as_root tar -xf "$ARCHIVE/root.tar" -C "$ROOT" --exclude='./dev/*'
	as_root mkdir -p "$ROOT$CACHE" "$ROOT/usr/lib/modules"
	# With only these, depmod is quick and an initramfs is small.
	modprobe -C /dev/null -d "$KERNEL_DIR/root" -S "$RELEASE" --show-depends -a ib_ipoib nfsv3 |
		sed -n 's|^insmod .*/lib/modules/\(\S*\).*|\1|p' | sort -u |
		(cd "$KERNEL_DIR/root/lib/modules" && as_root xargs cp --parents -t "$ROOT/usr/lib/modules" \
			"$RELEASE"/modules.{order,builtin,builtin.modinfo})
	inside depmod "$RELEASE"
	inside ln -sfn "$KERNEL_DIR/build" "$KDIR"
	# DKMS builds for the kernels that it finds here.
	inside touch "/boot/vmlinuz-$RELEASE"
	inside cp "$KDIR/.config" "/boot/config-$RELEASE"
}

# Every file of ours outside the clone, and every mention in the module index.
traces()
{
	as_root find "$ROOT" \( -path "$ROOT/home/clone" -o -path "$ROOT$CACHE" \) -prune -o \
		\( -name '*ipoib[-_]eth*' -o -name 'ipoibctl*' -o -name '*ipoib-[rs]*' \) \
		-printf '/%P\n'
	grep ipoib_eth "$ROOT/usr/lib/modules/$RELEASE/modules.dep" || :
}

# expect_first_steps_work [KERNEL]
expect_first_steps_work()
{
	"$TOP/tests/lab/lab.py" --kernel "${1:-6.12}" run bash tests/install/guest.sh "$ROOT" "$VERSION"
}

# image_make initramfs-tools|dracut: /image in the chroot, as for a diskless node. It is told
# only about ib_ipoib.
image_make()
{
	if [[ $1 == dracut ]]; then
		inside dracut --quiet --force --no-hostonly --no-compress --no-early-microcode \
			--modules 'base kernel-modules network-legacy nfs' --force-drivers ib_ipoib \
			/image "$RELEASE"
	else
		inside sh -c 'printf "%s\n" ib_ipoib nfsv3 >/etc/initramfs-tools/modules
			printf "%s\n" MODULES=list COMPRESS=gzip COMPRESSLEVEL=1 RESUME=none \
				>/etc/initramfs-tools/conf.d/small'
		# Its ipconfig takes no InfiniBand interface, not even stock's.
		inside install -D /dev/stdin /etc/initramfs-tools/scripts/nfs-top/address <<-'END'
			#!/bin/sh
			[ "$1" != prereqs ] || exit 0
			/lab/busybox ip address add 192.0.2.1/24 dev ib0
			/lab/busybox ip link set ib0 up
			echo DEVICE=ib0 >/run/net-ib0.conf
		END
		inside mkinitramfs -o /image "$RELEASE"
	fi
}

# expect_boot CHOICE GENERATOR: a guest boots a new image of the chroot, with its root on NFS.
expect_boot()
{
	local folder=$KTAP_TMP/boot
	local words=(rdinit=/lab/rdinit rw root=/dev/nfs 'nfsroot=192.0.2.2:/run/rdma/export,vers=3'
		     ip=192.0.2.1::192.0.2.2:255.255.255.0::ib0:none)

	image_make "$2"
	mkdir -p "$folder/lab"
	cp /bin/busybox "$TOP/tests/install/rdinit" "$("$TOP/scripts/initramfs.sh" "$KERNEL_DIR")" \
		"$folder/lab"
	(cd "$folder" && find lab | cpio --quiet -o -H newc -R 0:0) >"$folder/image"
	inside cat /image >>"$folder/image"
	BOOT=${words[*]} "$TOP/tests/lab/lab.py" --initramfs "$folder/image" \
		run bash tests/install/diskless.sh "$1"
}

# expect_switch_and_back CHOICE GENERATOR
expect_switch_and_back()
{
	local choice

	defer inside ipoib-switch stock
	for choice in "$1" stock; do
		inside ipoib-switch "$choice"
		expect_boot "$choice" "$2"
	done
}

# expect_ib_ipoib_from REGEX: the path of the module that modprobe would load.
expect_ib_ipoib_from()
{
	expect_match "$(inside modinfo -k "$RELEASE" -n ib_ipoib)" "$1" "the path of ib_ipoib"
}

# expect_built VERSION: DKMS has installed it, and has no other.
expect_built()
{
	expect_eq "$(inside dkms status)" "ipoib-eth/$1, $RELEASE, x86_64: installed" "DKMS's status"
}

ARCHIVE=$(declare -f bootstrap | sha256sum)
ARCHIVE=$CACHE/install-root-${ARCHIVE:0:8}
cached "$ARCHIVE" bootstrap
set +o pipefail
