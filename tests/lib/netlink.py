# SPDX-License-Identifier: GPL-2.0
"""Generic netlink, for the tests that no installed program can serve."""

import errno
import socket
import struct

NETLINK_GENERIC, SOL_NETLINK, CAP_ACK, EXT_ACK = 16, 270, 10, 11
REQUEST_AND_ACK, REQUEST_DUMP, ERROR, DONE = 5, 0x301, 2, 3
CONTROLLER, GET_FAMILY = 16, 3

link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
link.setsockopt(SOL_NETLINK, CAP_ACK, 1)
link.setsockopt(SOL_NETLINK, EXT_ACK, 1)


def pack(kind, data):
    padding = bytes(-len(data) % 4)
    return struct.pack("HH", 4 + len(data), kind) + data + padding


def unpack(data):
    found = {}
    while data:
        length, kind = struct.unpack_from("HH", data)
        found[kind] = data[4:length]
        data = data[length + -length % 4:]
    return found


def send(family, flags, command, body):
    link.send(struct.pack("IHHIIBBH", 20 + len(body), family, flags,
                          0, 0, command, 1, 0) + body)


def ask(family, command, body):
    """Returns the error's name, its words, and the reply's attributes."""
    send(family, REQUEST_AND_ACK, command, body)
    reply = {}
    while struct.unpack_from("H", message := link.recv(65536), 4)[0] != ERROR:
        reply = unpack(message[20:])
    error = errno.errorcode.get(-struct.unpack_from("i", message, 16)[0], "OK")
    return error, unpack(message[36:]).get(1, b"")[:-1].decode(), reply


def dump(family, command, body):
    """Yields each object's attributes."""
    send(family, REQUEST_DUMP, command, body)
    data = b""
    while True:
        data = data or link.recv(65536)
        length, kind = struct.unpack_from("IH", data)
        if kind in (DONE, ERROR):
            return
        yield unpack(data[20:length])
        data = data[length:]


def family_number(name):
    reply = ask(CONTROLLER, GET_FAMILY, pack(2, name.encode() + b"\0"))[2]
    return struct.unpack("H", reply[1])[0]
