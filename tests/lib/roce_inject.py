# SPDX-License-Identifier: GPL-2.0
"""Sends hand-made RoCE v2 messages from node 2 to node 1 of tests/lib/rxe.sh.

Usage: roce_inject.py ud QPN Q_KEY HEX...
       roce_inject.py rc QPN FIRST_PSN HEX...
"""

import socket
import struct
import sys
import zlib

ROCE_PORT = 4791
RC_SEND_ONLY = 0x04
UD_SEND_ONLY = 0x64
SOURCE_QPN = 0x4242
ETHERNET = bytes.fromhex("525400000001 525400000002 86dd")
ADDRESSES = b"".join(
    socket.inet_pton(socket.AF_INET6, f"fe80::5054:ff:fe00:{node}")
    for node in (2, 1))


def invariant_crc(packet):
    """A CRC in which the fields that routers may change are all ones."""
    masked = bytearray(packet)
    masked[0:4] = b"\x6f\xff\xff\xff"
    for offset in (7, 46, 47, 52):
        masked[offset] = 0xff
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


def build(opcode, qpn, psn, extension, message):
    pad = -len(message) % 4
    body = struct.pack(">BBHII", opcode, pad << 4, 0xffff, qpn, psn)
    body += extension + message + bytes(pad)
    length = 8 + len(body) + 4
    packet = struct.pack(">IHBB", 6 << 28, length, socket.IPPROTO_UDP, 64)
    packet += ADDRESSES + struct.pack(">4H", 49152, ROCE_PORT, length, 0)
    packet += body
    return ETHERNET + packet + invariant_crc(packet)


def main(transport, qpn, key, *messages):
    qpn, key = int(qpn, 0), int(key, 0)
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as port:
        port.bind(("eth0", 0))
        for i, message in enumerate(map(bytes.fromhex, messages)):
            if transport == "ud":
                deth = struct.pack(">II", key, SOURCE_QPN)
                port.send(build(UD_SEND_ONLY, qpn, i, deth, message))
            else:
                psn = (key + i) & 0xffffff
                port.send(build(RC_SEND_ONLY, qpn, psn, b"", message))


if __name__ == "__main__":
    main(*sys.argv[1:])
