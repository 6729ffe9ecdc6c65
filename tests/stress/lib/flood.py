# SPDX-License-Identifier: GPL-2.0
"""Sends packets of one kind from a guest's eth0, or from the test subnet to
ib0. Numbered kinds make a new address, group or sender from each number."""

import argparse
import array
import fcntl
import itertools
import os
import random
import socket
import struct
import sys
import time
from collections import namedtuple

import malformed
import packets as p

Node = namedtuple("Node", "lid gid qpn")

SLOWDOWN = int(os.environ["KTAP_SLOWDOWN"])
BATCH = 64
QKEY, MANAGEMENT_QKEY = 0x0b1b, 0x80010000
UNUSED_LID = 0x4000
NOISY_MAC = bytes.fromhex("02000000bad0")
GUEST_MACS = bytes.fromhex("020100000000")
NOBODY = p.ip("2001:db8:bad::")
GUESTS, REMOTE = p.ip("2001:db8:1::"), p.ip("2001:db8:2::")
GROUPS = p.ip("ff3e::db8:0:0")
DATA = p.ipv6(NOBODY, NOBODY, p.UDP, p.udp(b""))
VICTIM_V4, VICTIM_V6 = p.ip("192.0.2.11"), p.ip("2001:db8::11")


def data_from(source, dest=NOBODY):
    return DATA[:8] + source + dest + DATA[40:]


class Guest:
    """Each kind of packet is a method, which makes one frame."""

    def __init__(self, args, rng):
        self.rng = rng
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.bind(("eth0", 0))
        self._broken = itertools.cycle(
            self._frame(*packet)
            for packet in malformed.broken(rng, NOISY_MAC))
        self._mutated = malformed.mutated(rng, NOISY_MAC)

    def send(self, frames):
        for frame in frames:
            self.socket.send(frame)

    def _frame(self, kind, packet, dest=malformed.MAC, source=NOISY_MAC):
        return p.ethernet(dest, source, kind, packet)

    def broken(self, number):
        return next(self._broken)

    def mutated(self, number):
        return self._frame(*next(self._mutated),
                           self.rng.choice((p.BROADCAST, malformed.MAC)))

    def addresses(self, number):
        """It is addressed to its sender, so it is learnt from but not sent."""
        return self._frame(p.IPV6, data_from(p.numbered(GUESTS, number)),
                           NOISY_MAC)

    def guests(self, number):
        """All are addressed to the first, so that no other host learns."""
        return self._frame(p.IPV6, data_from(p.numbered(GUESTS, number)),
                           p.numbered(GUEST_MACS, 1),
                           p.numbered(GUEST_MACS, number))

    def claimed_addresses(self, number):
        """By broadcast, so that other hosts learn it too."""
        return self._frame(p.IPV6, p.advertisement(
            NOISY_MAC, p.numbered(GUESTS, number)), b"\x33\x33\0\0\0\1")

    def everything(self, number):
        """A MAC claims an address, which needs a group of its own."""
        mac = p.numbered(GUEST_MACS, number)
        return self._frame(p.IPV6, p.advertisement(
            mac, p.numbered(GUESTS, number)), b"\x33\x33\0\0\0\1", mac)

    def listeners(self, number):
        report = p.mld_report(NOBODY, [p.numbered(GROUPS, number)])
        return self._frame(p.IPV6, report, b"\x33\x33\0\0\0\x16")

    def senders(self, number):
        group = p.numbered(GROUPS, number)
        return self._frame(p.IPV6, data_from(NOBODY, group),
                           b"\x33\x33" + group[-4:])

    def takeovers(self, number):
        """Three of every four are claims. The fourth only uses the address."""
        return self._frame(*[
            (p.ARP, p.arp(NOISY_MAC, VICTIM_V4, VICTIM_V4)),
            (p.ARP, p.arp(NOISY_MAC, VICTIM_V4, VICTIM_V4, operation=2)),
            (p.IPV6, p.advertisement(NOISY_MAC, VICTIM_V6)),
            (p.IPV4, p.ipv4(VICTIM_V4, b"\xff" * 4, p.UDP, p.udp(b""))),
        ][number % 4], p.BROADCAST)


class Counter:
    """One of ib0's counters, read without starting ethtool."""

    SIOCETHTOOL, GSTRINGS, GSTATS, MOST = 0x8946, 0x1b, 0x1d, 256

    def __init__(self, name):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        names = self._ask(struct.pack("III", self.GSTRINGS, 1, 0))
        self.index = names.index(name.encode() + b"\0") // 32

    def _ask(self, request):
        buffer = array.array("B", request + bytes(32 * self.MOST))
        fcntl.ioctl(self.socket, self.SIOCETHTOOL,
                    struct.pack("16sP16x", b"ib0", buffer.buffer_info()[0]))
        return buffer.tobytes()[len(request):]

    def read(self):
        values = self._ask(struct.pack("II", self.GSTATS, 0))
        return struct.unpack_from("Q", values, 8 * self.index)[0]


def stranger(number):
    gid = p.numbered(p.ip("fe80::5eef:2000:0:0"), number)
    return Node(UNUSED_LID + number % UNUSED_LID, gid, 0x99)


class Fabric:
    """Each kind of packet is a method, which makes one line to inject."""

    def __init__(self, args, rng):
        self.target = Node(args.lid, p.ip(args.gid), args.qpn)
        self.gid = args.gid
        self.port = open(f"{args.port}/inject", "wb", buffering=0)
        self.received = Counter("rx_ud_packets") if args.paced else None
        self.noisy = stranger(0)
        hardware = p.hardware_address(self.noisy.qpn, self.noisy.gid)
        self._broken = itertools.cycle(
            self._line(self.noisy, *packet, grh=rng.randrange(2))
            for packet in malformed.broken(rng, hardware))
        self._mutated = malformed.mutated(rng, hardware)

    def send(self, lines):
        """If paced, waits for the driver, so that its ring loses nothing."""
        data = "".join(lines).encode()
        if not self.received:
            self.port.write(data)
            return
        goal = self.received.read() + len(lines)
        deadline = time.monotonic() + 30 * SLOWDOWN
        self.port.write(data)
        while self.received.read() < goal:
            if time.monotonic() > deadline:
                raise SystemExit("the driver has stopped receiving")
            time.sleep(0.002)

    def _line(self, source, kind, packet, grh=True):
        gids = f"{source.gid.hex(':', 2)} {self.gid}" if grh else "- -"
        return (f"{source.lid} {source.qpn} {self.target.qpn} 0xffff {QKEY} "
                f"{gids} {p.encapsulate(kind, packet).hex()}\n")

    def broken(self, number):
        return next(self._broken)

    def mutated(self, number):
        return self._line(self.noisy, *next(self._mutated))

    def addresses(self, number):
        return self._line(self.noisy, p.IPV6,
                          data_from(p.numbered(REMOTE, number)))

    def peers(self, number):
        return self._line(stranger(number), p.IPV6, data_from(bytes(16)))

    def strangers(self, number):
        """Without a GRH, the subnet administrator is asked who each one is."""
        return self._line(stranger(number), p.IPV6, data_from(bytes(16)),
                          grh=False)

    def requests(self, number):
        source = stranger(number)
        request = p.connection_request(number, source, self.target)
        return (f"{source.lid} 1 1 0xffff {MANAGEMENT_QKEY} - - "
                f"{request.hex()}\n")


def main(words):
    sides = {"guest": Guest, "fabric": Fabric}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=sides)
    parser.add_argument("kind")
    parser.add_argument("count", type=int)
    parser.add_argument("first", type=int, nargs="?", default=1)
    parser.add_argument("--port", help="its folder in debugfs")
    parser.add_argument("--lid", type=int)
    parser.add_argument("--gid")
    parser.add_argument("--qpn", type=int)
    parser.add_argument("--unpaced", dest="paced", action="store_false")
    args = parser.parse_args(words)

    rng = random.Random(f"{os.environ['SEED']} {args.first}")
    side = sides[args.side](args, rng)
    make = getattr(side, args.kind)
    numbers = range(args.first, args.first + args.count)
    for start in range(0, args.count, BATCH):
        side.send([make(number) for number in numbers[start:start + BATCH]])


if __name__ == "__main__":
    main(sys.argv[1:])
