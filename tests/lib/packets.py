# SPDX-License-Identifier: GPL-2.0
"""Builds packets for all tests, in their Ethernet and IPoIB forms."""

import socket
import struct

IPV4, ARP, RARP, IPV6, EXTENSION = 0x0800, 0x0806, 0x8035, 0x86dd, 0x88b6
CTAG, STAG = 0x8100, 0x88a8
IGMP, TCP, UDP, ICMPV6 = 2, 6, 17, 58
SOLICITATION, ADVERTISEMENT, MLD_REPORT = 135, 136, 143
PIECE, FRAME, CLAIM, HANDOVER = 1, 2, 3, 4
BROADCAST = b"\xff" * 6
DONT_FRAGMENT = 0x4000
ROUTER_ALERT = bytes([ICMPV6, 0, 5, 2, 0, 0, 1, 0])


def ip(text):
    family = socket.AF_INET6 if ":" in text else socket.AF_INET
    return socket.inet_pton(family, text)


ALL_NODES = ip("ff02::1")


def link_address(text):
    return bytes.fromhex(text.replace(":", ""))


def solicited_group(address):
    return ip("ff02::1:ff00:0")[:13] + address[13:]


def numbered(prefix, number):
    return prefix[:-4] + number.to_bytes(4)


def checksum(data):
    data += bytes(len(data) % 2)
    return (0xffff - int.from_bytes(data) % 0xffff).to_bytes(2)


def patch(data, offset, new):
    return data[:offset] + new + data[offset + len(new):]


def sealed(data, offset, pseudo=b""):
    """With its checksum filled in."""
    return patch(data, offset, checksum(pseudo + data))


def pseudo_header(source, dest, protocol, body):
    return source + dest + struct.pack("!HH", protocol, len(body))


def ipv4(source, dest, protocol, payload, hops=64, flags=0, identifier=0):
    # BIG TCP gives no length.
    length = 20 + len(payload) if 20 + len(payload) < 1 << 16 else 0
    header = struct.pack("!BxHHHBB2x4s4s", 0x45, length, identifier,
                         flags, hops, protocol, source, dest)
    return sealed(header, 10) + payload


def ipv6(source, dest, protocol, payload, hops=64):
    return struct.pack("!IHBB16s16s", 6 << 28, len(payload), protocol, hops,
                       source, dest) + payload


def udp(payload, source=9, dest=9):
    return struct.pack("!HHH2x", source, dest, 8 + len(payload)) + payload


def tcp(payload, window=0):
    return struct.pack("!HH8xBBH4x", 9, 9, 5 << 4, 0x10, window) + payload


def icmpv6(source, dest, kind, body, hops=255, code=0, hop_by_hop=b""):
    message = bytes([kind, code, 0, 0]) + body
    message = sealed(message, 2, pseudo_header(source, dest, ICMPV6, message))
    return ipv6(source, dest, 0 if hop_by_hop else ICMPV6,
                hop_by_hop + message, hops)


def hardware_address(qpn, gid):
    return qpn.to_bytes(4) + gid


def arp(hardware, sender, target, operation=1, target_hardware=None):
    """HARDWARE is a MAC or an IPoIB address, here and below."""
    size = len(hardware)
    header = struct.pack("!HHBBH", 1 if size == 6 else 32, IPV4, size, 4,
                         operation)
    return (header + hardware + sender + (target_hardware or bytes(size)) +
            target)


def address_option(kind, hardware):
    if len(hardware) == 6:
        return bytes([kind, 1]) + hardware
    return bytes([kind, 3, 0, 0]) + hardware


def advertisement(hardware, address, extra=b"", **header):
    override = b"\x20\0\0\0"
    return icmpv6(address, ALL_NODES, ADVERTISEMENT, override + address +
                  address_option(2, hardware) + extra, **header)


def mld_report(source, groups, change=4, **header):
    """By default, the source joins them."""
    records = b"".join(bytes([change, 0, 0, 0]) + group for group in groups)
    return icmpv6(source, ip("ff02::16"), MLD_REPORT,
                  len(groups).to_bytes(4) + records, hops=1, **header)


def igmp_report(source, group):
    message = b"\x22\0\0\0\0\0\0\1\4\0\0\0" + group
    return ipv4(source, ip("224.0.0.22"), IGMP, sealed(message, 2))


def dhcp_discover(hardware):
    kind = b"\1\6" if len(hardware) == 6 else b"\x20\0"
    fixed = (b"\1" + kind).ljust(28, b"\0") + hardware[:kind[1]]
    options = b"\x63\x82\x53\x63\x35\1\1\x3d\7\1" + hardware[-6:] + b"\xff"
    return ipv4(bytes(4), b"\xff" * 4, UDP,
                udp(fixed.ljust(236, b"\0") + options, 68, 67))


def ethernet(dest, source, kind, packet, tags=()):
    """A tag is a pair of its EtherType and its control information."""
    return (dest + source + b"".join(struct.pack("!HH", *t) for t in tags) +
            kind.to_bytes(2) + packet)


def encapsulate(kind, packet):
    flags = b"\x49\1" if kind == EXTENSION else bytes(2)
    return kind.to_bytes(2) + flags + packet


def extended_frame(frame, flags=0, gso=0, mss=0, start=0, offset=0):
    return struct.pack("!BBBBHHH", 1, FRAME, flags, gso, mss, start,
                       offset) + frame


def piece(identifier, offset, total, data):
    return struct.pack("!BBHHH", 1, PIECE, identifier, offset, total) + data


def connection_request(number, source, dest):
    """A management datagram. SOURCE and DEST each have a lid, gid and qpn."""
    connection_class, send, request = 7, 3, 0x10
    patience = 22 << 3  # 17 s: longer than the driver's own
    header = struct.pack("!BBBB4xQH6x", 1, connection_class, 2, send, number,
                         request)
    body = struct.pack("!I4xQ8s8xI4xIIHBB", number, 1 << 60 | dest.qpn,
                       source.gid[8:], number << 8, patience, patience,
                       0xffff, 4 << 4, 3 << 4)
    path = struct.pack("!HH16s16sI2xBB", source.lid, dest.lid, source.gid,
                       dest.gid, 3, 1 << 3, 14 << 3)
    private = struct.pack("!II", source.qpn, 65524)
    return (header + body + path + bytes(44) + private).ljust(256, b"\0")
