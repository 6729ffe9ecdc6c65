# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The kernel's own users of RDMA CM, on the hosts of a test subnet.

# shellcheck source=tests/lib/ctl.sh
. "${BASH_SOURCE[0]%/*}/ctl.sh"

RDMA_DIR=/run/rdma
RDMA_MIB=2
NFS_PORT=20049
MOUNTD_PORT=20048

rdma_setup()
{
	require_commands rpcbind rpc.mountd rpc.nfsd exportfs
	modprobe -a nfsd nfsv3 rpcrdma
	mkdir -p $RDMA_DIR/{export,mount} /run/rpcbind
	defer rm -rf $RDMA_DIR
	head -c ${RDMA_MIB}M /dev/urandom >$RDMA_DIR/random
}

# nfs_serve HOST: by RDMA, until this case ends. One host at a time.
nfs_serve()
{
	in_host "$1" mount -t nfsd nfsd /proc/fs/nfsd
	defer umount /proc/fs/nfsd
	spawn_in "$1" rpcbind -f
	wait_for 20 is_listening -n "$1" 111
	in_host "$1" exportfs -i -o rw,insecure,no_root_squash,no_subtree_check,fsid=1 \
		"*:$RDMA_DIR/export"
	defer in_host "$1" exportfs -ua
	spawn_in "$1" rpc.mountd --foreground --port $MOUNTD_PORT
	in_host "$1" rpc.nfsd --no-nfs-version 4 --rdma=$NFS_PORT 2
	defer in_host "$1" rpc.nfsd 0
	wait_for 20 is_listening -n "$1" $MOUNTD_PORT
}

# nfs_mount HOST ADDRESS: until this case ends.
nfs_mount()
{
	local six='' name=$2 options

	[[ $2 != *:* ]] || six=6 name=[$2]
	options=vers=3,nolock,soft,timeo=$((100 * KTAP_SLOWDOWN)),addr=$2,mountaddr=$2
	options+=,proto=rdma$six,port=$NFS_PORT,mountproto=tcp$six,mountport=$MOUNTD_PORT
	in_host "$1" timeout $((30 * KTAP_SLOWDOWN)) \
		mount --internal-only -t nfs -o "$options" "$name:$RDMA_DIR/export" $RDMA_DIR/mount
	defer umount --internal-only $RDMA_DIR/mount
}

# expect_stored ADAPTER PATH FILE: what is written to PATH reaches FILE and comes back. The
# far end must fetch it from the memory of ADAPTER, and put it there, by RDMA.
expect_stored()
{
	local bytes=$((RDMA_MIB << 20))

	adapter_zero "$1" bytes_read bytes_written
	dd if=$RDMA_DIR/random of="$2" bs=256K oflag=direct conv=notrunc status=none
	cmp $RDMA_DIR/random "$3"
	dd if="$2" bs=256K iflag=direct status=none | cmp $RDMA_DIR/random
	expect_ge "$(adapter_counter "$1" bytes_read)" $bytes "the bytes read by RDMA"
	expect_ge "$(adapter_counter "$1" bytes_written)" $bytes "the bytes written by RDMA"
}

nfs_round_trip()
{
	rm -f $RDMA_DIR/export/file
	nfs_mount "$1" "$3"
	expect_stored "$2" $RDMA_DIR/mount/file $RDMA_DIR/export/file
}

# expect_nfs HOST ITS_ADAPTER SERVER_ADDRESS
expect_nfs()
{
	wait_for 20 reaches "$1" "$3"
	scoped nfs_round_trip "$@"
}

# nvme_serve ADDRESS: NVMe-oF knows only the first network namespace.
nvme_serve()
{
	local top=/sys/kernel/config/nvmet
	local disks=$top/subsystems/disks port=$top/ports/1

	modprobe -a nvmet-rdma nvme-rdma
	[[ -d $top ]] || mount -t configfs configfs "${top%/*}"
	rm -f $RDMA_DIR/disk
	truncate --size ${RDMA_MIB}M $RDMA_DIR/disk
	mkdir $disks $disks/namespaces/1 $port
	defer rmdir $port $disks/namespaces/1 $disks
	echo 1 >$disks/attr_allow_any_host
	echo 1 >$disks/namespaces/1/buffered_io
	printf %s $RDMA_DIR/disk >$disks/namespaces/1/device_path
	echo 1 >$disks/namespaces/1/enable
	echo rdma >$port/addr_trtype
	if [[ $1 == *:* ]]; then echo ipv6; else echo ipv4; fi >$port/addr_adrfam
	echo "$1" >$port/addr_traddr
	echo 4420 >$port/addr_trsvcid
	ln -s $disks $port/subsystems/
	defer rm $port/subsystems/disks
}

nvme_disconnect()
{
	echo 1 >/sys/class/nvme/nvme0/delete_controller
	wait_for 20 test ! -e /sys/class/nvme/nvme0
}

# expect_nvme ADAPTER ITS_ADDRESS SERVER_ADDRESS
expect_nvme()
{
	nvme_serve "$3"
	printf %s "transport=rdma,nqn=disks,host_traddr=$2,traddr=$3,trsvcid=4420" >/dev/nvme-fabrics
	defer nvme_disconnect
	wait_for 20 test -b /dev/nvme0n1
	expect_stored "$1" /dev/nvme0n1 $RDMA_DIR/disk
}
