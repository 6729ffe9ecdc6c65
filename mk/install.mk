# SPDX-License-Identifier: GPL-2.0
#
# make install | uninstall		the module for one kernel, and the tool
# make install-dkms | uninstall-dkms	the module for every kernel, and the tool
# make deb				Debian packages, in build/deb
# make rpm				RPMs, in build/rpm
# make test-install			try the first three in a chroot and a guest
# make test-packages			the same for the RPMs, and an upgrade from the release

PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
# Holds udev/ and systemd/.
SYSLIBDIR ?= $(PREFIX)/lib
# Older versions of modprobe do not look under /usr/local.
MODPROBEDIR ?= /lib/modprobe.d

VERSION = $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
DKMS_MODULE = ipoib-eth/$(VERSION)
DKMS_SOURCE = $(DESTDIR)/usr/src/ipoib-eth-$(VERSION)
MODULE_FOLDERS = include $(wildcard $(shell sed -n 's/^layers := //p' Kbuild))
MODULE_SOURCES = Kbuild ib_ipoib.c $(shell find compat -type f) \
	$(filter-out %.mod.c,$(wildcard ipoib_*.c) $(shell find $(MODULE_FOLDERS) -name '*.[ch]'))

# Debian's kernel.release is not what uname says, so ask the header that is.
RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
MODULE_DIR = $(DESTDIR)/lib/modules/$(or $(RELEASE),$(error No kernel headers in $(KDIR)))/updates
DEPMOD = $(if $(DESTDIR),,tools/ipoib-switch refresh && depmod $(RELEASE))
BLACKLIST = $(DESTDIR)$(MODPROBEDIR)/ipoib_eth_standin.conf
# It stays while any kernel has the module.
REMOVE_BLACKLIST = find $(DESTDIR)/lib/modules/ -name 'ipoib_eth_standin.ko*' | grep -q . || \
	rm -f $(BLACKLIST)

TOOL = $(DESTDIR)$(SBINDIR)/ipoibctl
MANUAL = $(DESTDIR)$(DATADIR)/man/man8/ipoibctl.8
RELOAD = $(DESTDIR)$(SBINDIR)/ipoib-reload
RELOAD_MANUAL = $(DESTDIR)$(DATADIR)/man/man8/ipoib-reload.8
SWITCH = $(DESTDIR)$(SBINDIR)/ipoib-switch
SWITCH_MANUAL = $(DESTDIR)$(DATADIR)/man/man8/ipoib-switch.8
COMPLETION = $(DESTDIR)$(DATADIR)/bash-completion/completions/ipoibctl
UDEV_RULE = $(DESTDIR)$(SYSLIBDIR)/udev/rules.d/90-ipoib_eth.rules
LINK_FILE = $(DESTDIR)$(SYSLIBDIR)/systemd/network/80-ipoib_eth.link
SETTINGS = $(DESTDIR)/etc/ipoib_eth.conf

.PHONY: install install-module install-tools install-source install-dkms
.PHONY: uninstall uninstall-module uninstall-tools uninstall-dkms
.PHONY: deb rpm test-install test-packages

install: install-module install-tools

uninstall: uninstall-module uninstall-tools

# A plain copy, so that a signature made after the build survives.
install-module: all
	install -Dm644 ipoib_eth.ko $(MODULE_DIR)/ipoib_eth.ko
	install -Dm644 ib_ipoib.ko $(MODULE_DIR)/ipoib_eth_standin.ko
	install -Dm644 packaging/ipoib_eth_standin.conf $(BLACKLIST)
	$(DEPMOD)

uninstall-module:
	rm -f $(MODULE_DIR)/ipoib_eth.ko $(MODULE_DIR)/ipoib_eth_standin.ko
	$(REMOVE_BLACKLIST)
	test ! -d $(MODULE_DIR) || rmdir --ignore-fail-on-non-empty $(MODULE_DIR)
	$(DEPMOD)

install-tools: tools
	install -Dm755 tools/ipoibctl $(TOOL)
	install -Dm644 tools/ipoibctl.8 $(MANUAL)
	install -Dm755 tools/ipoib-reload $(RELOAD)
	install -Dm644 tools/ipoib-reload.8 $(RELOAD_MANUAL)
	install -Dm755 tools/ipoib-switch $(SWITCH)
	install -Dm644 tools/ipoib-switch.8 $(SWITCH_MANUAL)
	install -Dm644 tools/completion.bash $(COMPLETION)
	install -Dm644 packaging/80-ipoib_eth.link $(LINK_FILE)
	install -Dm644 packaging/90-ipoib_eth.rules.in $(UDEV_RULE)
	sed -i 's|@SBINDIR@|$(SBINDIR)|' $(UDEV_RULE)
	test -e $(SETTINGS) || install -Dm644 packaging/ipoib_eth.conf $(SETTINGS)

# Settings that were edited are kept.
uninstall-tools:
	rm -f $(TOOL) $(MANUAL) $(RELOAD) $(RELOAD_MANUAL) $(SWITCH) $(SWITCH_MANUAL)
	rm -f $(COMPLETION) $(UDEV_RULE) $(LINK_FILE)
	! cmp -s packaging/ipoib_eth.conf $(SETTINGS) || rm $(SETTINGS)

install-source:
	@for file in dkms.conf $(MODULE_SOURCES); do \
		install -Dm644 $$file $(DKMS_SOURCE)/$$file || exit; \
	done
	install -Dm755 tools/ipoib-switch $(DKMS_SOURCE)/tools/ipoib-switch
	install -Dm644 packaging/ipoib_eth_standin.conf $(BLACKLIST)

# DKMS would keep an earlier build of the same version.
install-dkms: install-source install-tools
	test -z "$$(dkms status $(DKMS_MODULE))" || dkms remove $(DKMS_MODULE) --all
	dkms install $(DKMS_MODULE) -k $(RELEASE)

uninstall-dkms: uninstall-tools
	test -z "$$(dkms status $(DKMS_MODULE))" || dkms remove $(DKMS_MODULE) --all
	rm -rf $(DKMS_SOURCE)
	$(REMOVE_BLACKLIST)

deb:
	@packaging/build-deb.sh

rpm:
	@packaging/build-rpm.sh

test-install: packages
	@scripts/build.sh 6.12
	@MODULES=tests/swib scripts/build.sh ofed KCFLAGS=-g0
	@KTAP_CASES='$(T)' tests/install/run.sh

test-packages: packages
	@MODULES=tests/swib scripts/build.sh 6.12
	@KTAP_CASES='$(T)' tests/install/packages.sh
