# SPDX-License-Identifier: GPL-2.0
"""Broken packets. Each is an EtherType and what follows it.

Those of broken() break a rule of Documentation/wire-format.md, so every one
must be dropped. Those of mutated() may or may not still be valid.
"""

import packets as p

V4, OTHER_V4 = p.ip("203.0.113.1"), p.ip("203.0.113.2")
V6, OTHER_V6 = p.ip("2001:db8:bad::1"), p.ip("2001:db8:bad::2")
MAC = bytes.fromhex("02000000bad1")
V4_PACKET = p.ipv4(V4, OTHER_V4, p.TCP, p.tcp(bytes(400)))
V6_PACKET = p.ipv6(V6, OTHER_V6, p.UDP, p.udp(bytes(400)))
TCP_FRAME = p.ethernet(p.BROADCAST, MAC, p.IPV4, V4_PACKET)
# Making a packet costs an emulated guest far more than sending it again.
VARIETY = 5000
KINDS = 16  # of the extension's messages, with 0
OFFLOAD = dict(flags=1, gso=1, mss=100, start=34, offset=16)


def cut(rng, packet, shortest=0):
    return packet[:rng.randrange(shortest, len(packet))]


def change(rng, packet, offset):
    """Gives one byte any other value."""
    return p.patch(packet, offset,
                   bytes([packet[offset] ^ rng.randrange(1, 256)]))


def offload(**changes):
    return p.extended_frame(TCP_FRAME, **OFFLOAD | changes)


def broken_either_way(rng, hardware):
    arp = p.arp(hardware, V4, OTHER_V4)
    advert = p.advertisement(hardware, V6)
    number = rng.randrange
    return [
        (p.IPV4, lambda: cut(rng, V4_PACKET)),
        (p.IPV4, lambda: p.patch(V4_PACKET, 0, bytes([number(0x45)]))),
        (p.IPV4, lambda: p.patch(V4_PACKET, 2, number(20).to_bytes(2))),
        (p.IPV6, lambda: cut(rng, V6_PACKET)),
        (p.IPV6, lambda: p.patch(V6_PACKET, 0, bytes([number(0x60)]))),
        (p.IPV6, lambda: p.patch(V6_PACKET, 8, p.ip("::ffff:203.0.113.1"))),
        (p.ARP, lambda: cut(rng, arp)),
        (p.ARP, lambda: change(rng, arp, number(2, 7))),
        (p.IPV6, lambda: change(rng, advert, number(44, len(advert)))),
        (p.IPV6, lambda: p.advertisement(hardware, V6, code=number(1, 256))),
        (p.IPV6, lambda: p.advertisement(hardware, V6, bytes(8))),
        (p.IPV6, lambda: p.advertisement(
            hardware, V6, bytes([14, number(2, 256)]) + bytes(6))),
        (p.IPV6, lambda: p.icmpv6(V6, OTHER_V6, p.SOLICITATION,
                                  rng.randbytes(number(20)))),
    ]


def broken_extension(rng):
    number = rng.randrange
    makers = [
        lambda: bytes([number(2, 256)]) + rng.randbytes(number(300)),
        lambda: bytes([1, number(KINDS, 256)]) + rng.randbytes(number(300)),
        lambda: cut(rng, offload()),
        lambda: offload(flags=number(4, 256)),
        lambda: offload(gso=number(2, 256)),
        lambda: offload(mss=number(48)),
        lambda: offload(start=number(35, 65536)),
        lambda: offload(offset=number(17, 65536)),
        lambda: p.extended_frame(p.patch(TCP_FRAME, 6, p.BROADCAST)),
        lambda: p.piece(number(65536), 0, number(9281, 65536), bytes(99)),
        lambda: p.piece(number(65536), number(902, 65536), 1000, bytes(99)),
        lambda: p.piece(number(65536), number(4, 900), 1000, bytes(99)),
        lambda: bytes([1, p.HANDOVER]) + MAC + bytes(16 * number(9) + 1),
        lambda: bytes([1, p.CLAIM]) + p.BROADCAST,
    ]
    return [(p.EXTENSION, maker) for maker in makers]


def broken(rng, hardware):
    makers = broken_either_way(rng, hardware)
    if len(hardware) > 6:
        makers += broken_extension(rng)
    for _ in range(VARIETY):
        kind, maker = rng.choice(makers)
        yield kind, maker()


def mutated(rng, hardware):
    valid = [(p.IPV4, V4_PACKET), (p.IPV6, V6_PACKET),
             (p.ARP, p.arp(hardware, V4, OTHER_V4)),
             (p.IPV6, p.advertisement(hardware, V6)),
             (p.IPV4, p.dhcp_discover(hardware)),
             (p.IPV4, p.igmp_report(V4, p.ip("233.252.0.1"))),
             (p.IPV6, p.mld_report(V6, [p.ip("ff3e::db8:0:1")])),
             (p.EXTENSION, offload()),
             (p.EXTENSION, p.piece(1, 0, 444, b"\x08\0\0\0" + V4_PACKET)),
             (p.EXTENSION, p.piece(1, 0, 9000, bytes(99))),
             (p.IPV6, p.advertisement(hardware, V6, hops=254))]
    valid += [(p.EXTENSION, bytes([1, kind]) + MAC + V6)
              for kind in range(p.CLAIM, KINDS)]
    while True:
        kind, packet = rng.choice(valid)
        for _ in range(rng.randrange(1, 4)):
            reach = rng.choice((min(64, len(packet)), len(packet)))
            packet = change(rng, packet, rng.randrange(reach))
        yield kind, packet
