# SPDX-License-Identifier: GPL-2.0
# "make rpm" puts the macros module_version and accepted_kernels, from dkms.conf, above this.

Name:		ipoib-eth
Version:	%{module_version}
Release:	1%{?dist}
Summary:	Ethernet interface that speaks IPoIB
License:	GPL-2.0-only
Source0:	%{name}-%{version}.tar.gz
BuildRequires:	gcc
BuildRequires:	make
BuildRequires:	pkgconfig(json-c) >= 0.13
BuildRequires:	pkgconfig(libmnl)

%global debug_package %{nil}
%global module %{name}/%{version}
%global is_new_enough() echo "%1" | grep -qE '%{accepted_kernels}'
%global needs needs Linux 5.10 or later, or Enterprise Linux 8.10 or later

%description
An InfiniBand or RoCE port gets an interface that is ordinary Ethernet to Linux
and a standard IP-over-InfiniBand node to the fabric, so it can carry bridges,
virtual machines and containers.

%package dkms
Summary:	Ethernet interface that speaks IPoIB - kernel module source
BuildArch:	noarch
Requires:	dkms >= 3.0.10
Requires(pre):	coreutils
Requires(pre):	grep
Requires(preun): dkms
Recommends:	%{name}-tools = %{version}-%{release}

%description dkms
DKMS builds the ipoib_eth module from this package for each kernel whose headers
are installed. It %{needs}.

%package tools
Summary:	Ethernet interface that speaks IPoIB - administration tools
Recommends:	iproute
Recommends:	iproute-tc
Recommends:	kmod

%description tools
The programs that diagnose and configure ipoib_eth's interfaces and replace the
module under running guests, and the udev rule that applies the settings file.

%prep
%setup -q

%build
%make_build tools CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags} -s"

%install
make install-source install-tools DESTDIR=%{buildroot} PREFIX=%{_prefix} SBINDIR=%{_sbindir} \
	MODPROBEDIR=%{_prefix}/lib/modprobe.d

%pre dkms
for folder in /lib/modules/*/kernel; do
	kernel=$(basename "${folder%%/kernel}")
	[ -d "$folder" ] || continue
	%{is_new_enough $kernel} && exit 0
	found="$found $kernel"
done
echo "ipoib_eth %{needs}. This machine has:${found:- no kernel}." >&2
echo "Install a newer kernel and its headers, and then this package." >&2
exit 1

%preun dkms
[ -z "$(dkms status %{module})" ] || dkms remove %{module} --all || :

# Last, because an upgrade removes the old package after it has installed the new one.
%posttrans dkms
[ -z "$(dkms status %{module})" ] || dkms remove %{module} --all
dkms add %{module} || exit
status=0
for folder in /lib/modules/*/kernel; do
	kernel=$(basename "${folder%%/kernel}")
	if ! %{is_new_enough $kernel}; then
		echo "ipoib_eth is not built for $kernel: it %{needs}." >&2
	elif [ ! -d "/lib/modules/$kernel/build" ]; then
		echo "ipoib_eth is not built for $kernel: install its headers (kernel-devel)," \
			"and run \"dkms autoinstall -k $kernel\"." >&2
	else
		dkms install %{module} -k "$kernel" || status=1
	fi
done
exit $status

%files dkms
%license LICENSE
%{_usrsrc}/%{name}-%{version}
%{_prefix}/lib/modprobe.d/*

%files tools
%license LICENSE
%doc README.md Documentation
%config(noreplace) %{_sysconfdir}/ipoib_eth.conf
%{_sbindir}/*
%{_mandir}/man8/*
%{_datadir}/bash-completion/completions/*
%{_prefix}/lib/udev/rules.d/*
%{_prefix}/lib/systemd/network/*
