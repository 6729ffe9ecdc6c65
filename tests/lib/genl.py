#!/usr/bin/python3 -SB
# SPDX-License-Identifier: GPL-2.0
"""Sends the driver netlink requests that ipoibctl never would, about ib0.

    genl.py <REQUESTS    prints the answer to each line
    genl.py COUNT        sends that many at random, and prints the errors met

A request is a command and its attributes, named as in the uapi header:

    BINDING_ADD VLAN=H:5 ENTRY.IP=c0000201 ENTRY.PREFIX_LEN=B:24

A value is hexadecimal bytes, or a number after its letter in "struct".
"""

import random
import re
import socket
import struct
import sys

from netlink import ask, family_number, pack

NESTED = 0x8000

with open(f"{sys.path[0]}/../../include/uapi/ipoib_eth.h") as file:
    HEADER = file.read()
COMMANDS = re.findall(r"^\tIPOIB_CMD_(\w+),", HEADER, re.M)
TYPES = re.findall(r"^\tIPOIB_A_(\w+),", HEADER, re.M)

FAMILY = family_number("ipoib_eth")
IB0 = pack(TYPES.index("IFINDEX"),
           struct.pack("I", socket.if_nametoindex("ib0")))


def request(command, *words):
    body, entry = IB0, b""
    for word in words:
        inside, name, letter, value = re.fullmatch(
            r"(ENTRY\.)?(\w+)=(?:(\w):)?(\w*)", word).groups()
        attribute = pack(TYPES.index(name),
                         struct.pack(letter, int(value, 0)) if letter
                         else bytes.fromhex(value))
        if inside:
            entry += attribute
        else:
            body += attribute
    if entry:
        body += pack(TYPES.index("ENTRY") | NESTED, entry)
    return ask(FAMILY, COMMANDS.index(command), body)[:2]


def random_words(chance, prefix):
    """Mostly of the right lengths, so that the policy lets them through."""
    for name, lengths in {"IP": (4, 16), "VIA": (4, 16), "MAC": (6,),
                          "PREFIX_LEN": (1,), "VLAN": (2,)}.items():
        if chance.random() < (0.9 if name == "IP" else 0.35):
            length = chance.choice(lengths * 12 + (0, 3, 17))
            value = bytes(chance.choices((0, 0, 0, 2, 32, 255), k=length))
            yield f"{prefix}{name}={value.hex()}"


def random_request(chance):
    command = chance.choice(("BINDING_ADD", "BINDING_DEL", "RESOLVE"))
    prefix = "ENTRY." if command == "BINDING_ADD" else ""
    return request(command, *random_words(chance, prefix))[0]


if sys.argv[1:]:
    seeded = random.Random(1)
    print(*sorted({random_request(seeded) for _ in range(int(sys.argv[1]))}))
else:
    for line in sys.stdin:
        print(*request(*line.split()))
