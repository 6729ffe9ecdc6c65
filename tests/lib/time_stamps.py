#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Fails unless a ping and its answer get hardware time stamps.

Usage: time_stamps.py INTERFACE PEER
"""
import ctypes
import fcntl
import select
import socket
import struct
import sys

SIOCSHWTSTAMP = 0x89b0
SO_TIMESTAMPING = 37
TX_HARDWARE, RX_HARDWARE, RAW_HARDWARE = 1, 4, 64
TX_ON, FILTER_ALL = 1, 1
ECHO_REQUEST = bytes.fromhex("0800f7ff00000000")


def configure(sock, tx, rx):
    config = (ctypes.c_int * 3)(0, tx, rx)
    request = struct.pack("16sP16x", sys.argv[1].encode(),
                          ctypes.addressof(config))
    fcntl.ioctl(sock, SIOCSHWTSTAMP, request)


def hardware_stamp(sock, event, flags):
    poll = select.poll()
    poll.register(sock, event)
    assert poll.poll(20000), "nothing came"
    for level, kind, data in sock.recvmsg(256, 512, flags)[1]:
        if (level, kind) == (socket.SOL_SOCKET, SO_TIMESTAMPING):
            return any(struct.unpack("6q", data)[4:])
    return False


with socket.socket(socket.AF_INET, socket.SOCK_RAW,
                   socket.IPPROTO_ICMP) as icmp:
    configure(icmp, TX_ON, FILTER_ALL)
    icmp.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING,
                    TX_HARDWARE | RX_HARDWARE | RAW_HARDWARE)
    icmp.sendto(ECHO_REQUEST, (sys.argv[2], 0))
    assert hardware_stamp(icmp, select.POLLERR, socket.MSG_ERRQUEUE), \
        "none for the request"
    assert hardware_stamp(icmp, select.POLLIN, 0), "none for the answer"
    configure(icmp, 0, 0)
