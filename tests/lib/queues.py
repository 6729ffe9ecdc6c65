#!/usr/bin/python3 -SB
# SPDX-License-Identifier: GPL-2.0
"""Prints the packets of each of ib0's queues, as Linux's netdev family tells.

    queues.py rx|tx
"""

import socket
import struct
import sys

from netlink import dump, family_number, pack

QSTATS_GET, IFINDEX, QUEUE_TYPE, SCOPE, BY_QUEUE = 12, 1, 2, 4, 1
DIRECTION, PACKETS = {"rx": (0, 8), "tx": (1, 10)}[sys.argv[1]]

request = (pack(IFINDEX, struct.pack("I", socket.if_nametoindex("ib0")))
           + pack(SCOPE, struct.pack("I", BY_QUEUE)))
for queue in dump(family_number("netdev"), QSTATS_GET, request):
    if queue[QUEUE_TYPE] == struct.pack("I", DIRECTION):
        print(int.from_bytes(queue[PACKETS], sys.byteorder))
