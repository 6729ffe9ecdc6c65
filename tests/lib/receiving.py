#!/usr/bin/python3 -SB
# SPDX-License-Identifier: GPL-2.0
"""Looks at how a host's ib0 receives. FROM and TO are network namespaces.

    receiving.py hashes FROM TO ADDRESS
        For each of 8 flows, prints the low byte of two datagrams' hashes.
    receiving.py busy FROM TO ADDRESS COUNT
        Receives COUNT datagrams by busy polling, each before the next is sent.
    receiving.py segments PREFIX SOURCE ADDRESS
        Prints six TCP segments for port_inject. The fourth is damaged.
    receiving.py xdp BYTES
        Until it is ended, an XDP program drops the frames that are longer.
"""

import ctypes
import os
import signal
import socket
import struct
import sys
import time

import packets

libc = ctypes.CDLL(None, use_errno=True)
SO_ATTACH_FILTER, SO_BUSY_POLL, SO_PREFER_BUSY_POLL = 26, 46, 69
SYS_BPF, PROG_LOAD, LINK_CREATE = 321, 5, 28
PROG_TYPE_XDP, ATTACH_XDP = 6, 37


def socket_in(namespace, address):
    with open("/run/netns/" + namespace) as file:
        assert libc.setns(file.fileno(), 0) == 0
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return socket.socket(family, socket.SOCK_DGRAM)


def flow(source, target, address):
    receiver = socket_in(target, address)
    receiver.bind((address, 0))
    sender = socket_in(source, address)
    sender.connect(receiver.getsockname())
    receiver.connect(sender.getsockname())
    return sender, receiver


def hashes(source, target, address):
    # The filter cuts a datagram down to as many bytes as that byte says.
    load_hash, mask, add_header, accept = 0x20, 0x54, 0x04, 0x16
    code = ctypes.create_string_buffer(b"".join(
        struct.pack("HBBi", operation, 0, 0, value) for operation, value in
        [(load_hash, -0x1000 + 32), (mask, 255), (add_header, 8),
         (accept, 0)]))
    for _ in range(8):
        sender, receiver = flow(source, target, address)
        receiver.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER,
                            struct.pack("HP", 4, ctypes.addressof(code)))
        receiver.settimeout(20)
        sender.send(bytes(300))
        sender.send(bytes(1300))
        print(len(receiver.recv(2000)), len(receiver.recv(2000)))


def busy(source, target, address, count):
    sender, receiver = flow(source, target, address)
    receiver.setsockopt(socket.SOL_SOCKET, SO_BUSY_POLL, 50)
    receiver.setsockopt(socket.SOL_SOCKET, SO_PREFER_BUSY_POLL, 1)
    receiver.setblocking(False)
    for number in range(int(count)):
        sender.send(b"%d" % number)
        while True:
            try:
                assert receiver.recv(100) == b"%d" % number
                break
            except BlockingIOError:
                time.sleep(0.001)


def segments(prefix, source, dest):
    source, dest = packets.ip(source), packets.ip(dest)
    for number in range(6):
        segment = packets.patch(packets.tcp(os.urandom(1000)), 4,
                                (1000 * number).to_bytes(4))
        segment = packets.sealed(segment, 16, packets.pseudo_header(
            source, dest, socket.IPPROTO_TCP, segment))
        if number == 3:
            segment = packets.patch(segment, 500, bytes([segment[500] ^ 1]))
        if len(dest) == 4:
            message = b"\x08\0\0\0" + packets.ipv4(
                source, dest, socket.IPPROTO_TCP, segment, identifier=number)
        else:
            message = b"\x86\xdd\0\0" + packets.ipv6(
                source, dest, socket.IPPROTO_TCP, segment)
        print(prefix, message.hex())


def bpf(command, layout, *values):
    attributes = struct.pack(layout, *values)
    descriptor = libc.syscall(SYS_BPF, command, attributes, len(attributes))
    assert descriptor >= 0, os.strerror(ctypes.get_errno())
    return descriptor


def xdp(limit):
    steps = [(0x61, 2, 1, 0, 0),             # r2 = the frame's start
             (0x61, 3, 1, 4, 0),             # r3 = its end
             (0x07, 2, 0, 0, int(limit) + 1),
             (0xb7, 0, 0, 0, 2),             # r0 = XDP_PASS
             (0x2d, 2, 3, 1, 0),             # skip the next if r2 > r3
             (0xb7, 0, 0, 0, 1),             # r0 = XDP_DROP
             (0x95, 0, 0, 0, 0)]
    code = ctypes.create_string_buffer(b"".join(
        struct.pack("BBhi", operation, target | source << 4, offset, value)
        for operation, target, source, offset, value in steps))
    licence = ctypes.create_string_buffer(b"GPL")
    program = bpf(PROG_LOAD, "IIQQ", PROG_TYPE_XDP, len(steps),
                  ctypes.addressof(code), ctypes.addressof(licence))
    bpf(LINK_CREATE, "III", program, socket.if_nametoindex("ib0"), ATTACH_XDP)
    signal.pause()


COMMANDS = {"hashes": hashes, "busy": busy, "segments": segments, "xdp": xdp}
COMMANDS[sys.argv[1]](*sys.argv[2:])
