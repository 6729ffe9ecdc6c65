#!/usr/bin/python3 -SB
# SPDX-License-Identifier: GPL-2.0
"""Sets both families' gso_max_size. Debian 12's "ip" knows only IPv6's.

    big_tcp.py INTERFACE BYTES [gro]

With "gro", it sets gro_max_size instead.
"""

import socket
import struct
import sys

from netlink import pack

SET_LINK, REQUEST_AND_ACK = 19, 5
MAX_SIZE, IPV4_MAX_SIZE = (58, 64) if sys.argv[3:] == ["gro"] else (41, 63)

size = struct.pack("I", int(sys.argv[2]))
body = (struct.pack("4xi8x", socket.if_nametoindex(sys.argv[1]))
        + pack(MAX_SIZE, size) + pack(IPV4_MAX_SIZE, size))
link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
link.send(struct.pack("IHH8x", 16 + len(body), SET_LINK, REQUEST_AND_ACK)
          + body)
sys.exit(-struct.unpack_from("i", link.recv(4096), 16)[0])
