# SPDX-License-Identifier: GPL-2.0
ccflags-y := -I$(src) -I$(src)/include

obj-m := ipoib_eth.o ib_ipoib.o

# The tool and the packages take the version from there too.
CFLAGS_ipoib_main.o = -DIPOIB_VERSION='$(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)'
$(obj)/ipoib_main.o: $(src)/dkms.conf

# From the bottom up. "make lint" lets a file call only its own layer and those before it.
layers := wire verbs fabric core eth ib ctl main

in = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/$(1)/*.c)))
wire := ipoib_arp.o $(call in,wire)
verbs := $(call in,verbs)
fabric := $(call in,fabric)
core := ipoib_cm.o ipoib_neigh.o ipoib_ud.o $(call in,core)
switch := $(call in,eth/switch)
gateway := ipoib_mac_fixup.o $(call in,eth/gateway)
eth := $(switch) $(gateway) $(call in,eth)
ib := $(call in,ib)
ctl := $(call in,ctl)
main := ipoib_main.o

ipoib_eth-y := $(foreach layer,$(layers),$($(layer)))

top := $(src)
objects := $(ipoib_eth-y) ib_ipoib.o
include $(top)/compat/Kbuild.include
