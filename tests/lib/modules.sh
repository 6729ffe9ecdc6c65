# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A module tree that can be written to, for the tests of ipoib-switch. Only for the lab's guests.

MODULES=/lib/modules/$(uname -r)

# A small one, which depmod reads quickly. It lasts until this case or this file ends.
modules_copy()
{
	local real

	real=$(realpath "$MODULES")
	defer ln -sfn "$(readlink "$MODULES")" "$MODULES"
	rm "$MODULES"
	defer rm -rf "$MODULES" /etc/modprobe.d /etc/depmod.d
	mkdir -p "$MODULES"/{kernel/drivers/infiniband/{core,ulp},updates/dkms} /etc/{modprobe,depmod}.d
	cp "$real"/modules.{order,builtin,builtin.modinfo} "$MODULES"
	cp "$real"/kernel/drivers/infiniband/core/ib_c{ore,m}.ko* "$MODULES/kernel/drivers/infiniband/core"
	cp -r "$real/kernel/drivers/infiniband/ulp/ipoib" "$MODULES/kernel/drivers/infiniband/ulp"
}

# Ours join it, as DKMS would install them.
modules_install()
{
	objcopy --strip-debug "$IPOIB_KO" "$MODULES/updates/dkms/ipoib_eth.ko"
	objcopy --strip-debug "${IPOIB_KO%/*}/ib_ipoib.ko" "$MODULES/updates/dkms/ipoib_eth_standin.ko"
	cp "$TESTS_DIR/../packaging/ipoib_eth_standin.conf" /etc/modprobe.d
	ipoib-switch refresh
	depmod
}

modules_uninstall()
{
	rm "$MODULES"/updates/dkms/ipoib_eth{,_standin}.ko
	ipoib-switch refresh
	depmod
}

# Unloads stock, or both of ours.
modules_unload()
{
	[[ ! -d /sys/module/ib_ipoib ]] || rmmod ib_ipoib
	unload_driver
}
