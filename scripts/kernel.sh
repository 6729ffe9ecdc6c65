#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: kernel.sh 6.1|6.12|7.3|debug|source
#
# Puts a kernel in the cache, never on the host, and prints its folder:
#   vmlinuz, release   the image and its "uname -r"
#   root/lib/modules   its modules
#   build              its headers
#   toolchain          its compiler, where the host's is too old
# "source" is the 6.12 source tree, for checkpatch.pl and the debug kernel.

# shellcheck source=scripts/lib.sh
. "${0%/*}/lib.sh"

apt_options=(-qq -o APT::Sandbox::User=root)

# The newest version of a package. Asking apt takes seconds, so remember it.
version_of()
{
	local memo=$CACHE/versions/$1

	if [[ ! -s $memo || /var/lib/apt/lists -nt $memo ]]; then
		mkdir -p "${memo%/*}"
		apt-cache show --no-all-versions "$1" | sed -n 's/^Version: //p' | head -1 >"$memo.$$"
		mv "$memo.$$" "$memo"
	fi
	grep . "$memo" || die "apt does not know $1: this needs Debian 12 with its security updates"
}

# The kernel's own packages among those that the given ones depend on.
kernel_packages()
{
	local -a found

	(($#)) || return 0
	mapfile -t found < <(apt-cache "${apt_options[@]:1}" show --no-all-versions "$@" |
		sed -n 's/^Depends: //p' | tr , '\n' |
		grep -oP '^ *\Klinux-(image|binary|modules|base|headers|kbuild)-\d\S*' | sort -u)
	printf '%s\n' "${found[@]}"
	kernel_packages "${found[@]}"
}

# Guests have no use for hardware drivers, and unpack the rest slowly.
trim_modules()
(
	cd "$1/kernel"
	rm -rf sound drivers/infiniband/hw drivers/net/{can,ethernet,usb,wireless}
	find drivers -mindepth 1 -maxdepth 1 -regextype egrep \
		! -regex '.*/(char|infiniband|net|nvme|vhost|virtio)' -exec rm -r {} +
	find fs -mindepth 1 -maxdepth 1 -regextype egrep \
		! -regex '.*/(9p|autofs|configfs|fscache|lockd|netfs|nfs.*|overlayfs)' -exec rm -r {} +
	find . -name '*.ko.xz' -print0 | xargs -0r -n100 -P"$(nproc)" xz -d
)

unpack_kernel()
{
	local -a packages
	local deb release

	say "Downloading $1"
	mapfile -t packages < <(kernel_packages "$1" "${1/image/headers}" | grep . | sort -u)
	apt-get "${apt_options[@]}" download "${packages[@]}"
	mkdir -p root/usr/lib
	ln -s usr/lib root/lib
	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C root --keep-directory-symlink
		rm "$deb"
	done

	release=$(ls root/lib/modules)
	echo "$release" >release
	ln -s "$(find root -type f -name 'vmlinuz*' -size +1M | head -1)" vmlinuz
	ln -s "root/usr/src/linux-headers-$release" build
	sed -i "s|/usr/src/|$PWD/root&|" build/Makefile
	trim_modules "root/lib/modules/$release"
	depmod -b root "$release"
}

unpack_backport()
{
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror

	# shellcheck disable=SC2016 # apt expands this
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Codename: bookworm' |
		sort -u | head -1)
	[[ $mirror ]] || die "no Debian mirror in apt's settings"

	say "Fetching Debian 13's compiler"
	mkdir toolchain
	mmdebstrap --quiet --variant=essential --include=gcc,make,libelf-dev,libdw-dev,mawk \
		--keyring="$keyring" trixie - "deb $mirror trixie main" |
		tar -x -C toolchain ./usr ./etc/alternatives

	mkdir -p apt/partial
	echo "deb [signed-by=$keyring] $mirror trixie-backports main" >backports.list
	apt_options+=(-o "Dir::Etc::SourceList=$PWD/backports.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::Lists=$PWD/apt" -o Dir::State::status=/dev/null
		-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
	apt-get "${apt_options[@]}" update
	unpack_kernel linux-image-amd64
	[[ $(<release) == "$1".* ]] || say "trixie-backports has moved from $1 to $(<release)"
}

unpack_source()
{
	say "Downloading the kernel's source"
	apt-get "${apt_options[@]}" download linux-source-6.12
	dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/linux-source-6.12.tar.xz |
		xz -dT0 | tar -x --strip-components=1
	rm ./*.deb
}

build_debug()
{
	local source=$1 fragment=$2 missing
	local make=(make -s -C "$source" O="$PWD/build")

	say "Building the debug kernel, once (about 15 minutes on two cores)"
	"${make[@]}" KCONFIG_ALLCONFIG="$fragment" allnoconfig
	# allnoconfig cannot drop these, and they take minutes to compile.
	"$source/scripts/config" --file build/.config -e EXPERT -d BLOCK -d IO_URING -d VT -d INPUT
	"${make[@]}" olddefconfig
	missing=$(grep ^CONFIG_ "$fragment" | grep -vxFf build/.config) &&
		die "the kernel did not take these options: $missing"
	"${make[@]}" -j"$(nproc)" bzImage modules
	"${make[@]}" INSTALL_MOD_PATH="$PWD/root" modules_install
	cp build/arch/x86/boot/bzImage vmlinuz
	cp build/include/config/kernel.release release
}

# A kernel that was unpacked with fewer modules will not do.
trimmed=$(declare -f trim_modules | sha256sum)
trimmed=${trimmed:0:6}

case ${1-} in
6.1 | 6.12)
	package=linux-image-$1-amd64
	package=${package/-6.1-/-}
	dir=$CACHE/linux-$(version_of "$package")-$trimmed
	dir=${dir//\~/-}
	cached "$dir" unpack_kernel "$package"
	;;
7.3)
	dir=$CACHE/linux-$1-$trimmed
	cached "$dir" unpack_backport "$1"
	;;
source)
	version=$(version_of linux-source-6.12)
	dir=$CACHE/source-${version%%[-~]*}
	cached "$dir" unpack_source
	;;
debug)
	source=$("$0" source)
	fragment=$TOP/tests/lab/debug.config
	hash=$({ version_of linux-source-6.12; grep ^CONFIG_ "$fragment"; } | sha256sum)
	dir=$CACHE/debug-${hash:0:12}
	cached "$dir" build_debug "$source" "$fragment"
	;;
*)
	die "KERNEL is 6.1, 6.12, 7.3 or debug, not '${1-}'"
	;;
esac
echo "$dir"
