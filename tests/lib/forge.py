#!/usr/bin/python3 -S
# SPDX-License-Identifier: GPL-2.0
"""Sends one frame on ib0, as a guest could.

    forge.py arp SOURCE_MAC SENDER_MAC SENDER_IP
    forge.py disguised-advert SOURCE_MAC IP
"""

import socket
import struct
import sys

SOL_PACKET, PACKET_VNET_HDR = 263, 15
ICMP6_OFFSET = 14 + 40


def mac(text):
    return bytes.fromhex(text.replace(":", ""))


def word_sum(data):
    return sum(struct.unpack(f"!{len(data) // 2}H", data)) % 0xffff


def vnet_header(csum_start=0):
    return struct.pack("=BBHHHH", bool(csum_start), 0, 0, 0, csum_start, 0)


def arp(source, sender_mac, sender_ip):
    return (vnet_header() + b"\xff" * 6 + mac(source) +
            bytes.fromhex("0806 0001080006040001") +
            mac(sender_mac) + socket.inet_aton(sender_ip) +
            bytes(6) + socket.inet_aton("192.0.2.254"))


def disguised_advert(source, ip):
    """An NA only once the offloaded checksum has overwritten its type."""
    target = socket.inet_pton(socket.AF_INET6, ip)
    addresses = target + socket.inet_pton(socket.AF_INET6, "ff02::1")
    body = b"\x20\0\0\0" + target + b"\x02\x01" + mac(source)
    length = 4 + len(body)
    advert = 136 << 8

    check = -(word_sum(addresses + body) + length + 58 + advert) % 0xffff
    disguise = -(advert + check + word_sum(body)) % 0xffff
    assert not 130 <= disguise >> 8 <= 143

    return (vnet_header(ICMP6_OFFSET) + mac("333300000001") + mac(source) +
            struct.pack("!HIHBB", 0x86dd, 6 << 28, length, 58, 255) +
            addresses + struct.pack("!HH", disguise, check) + body)


FRAMES = {"arp": arp, "disguised-advert": disguised_advert}

with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
    link.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    link.bind(("ib0", 0))
    link.send(FRAMES[sys.argv[1]](*sys.argv[2:]))
