# SPDX-License-Identifier: GPL-2.0
"""Sends one large TCP frame from a tap, and prints how many bytes arrive.

Usage: large_send.py FROM TO ADDRESS MAC SEGMENT_SIZE SIZE

The tap joins br0 in the namespace FROM. TO has the IPv4 address and the MAC.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

import packets as p
from namespace import enter

TUNSETIFF = 0x400454ca
TAP_WITH_VIRTIO_HEADER = 0x5002
SO_RCVBUFFORCE = 33


def frame(address, mac, segment_size, size):
    # It needs a checksum, and is TCP over IPv4.
    virtio = struct.pack("<BBHHHH", 1, 1, 54, segment_size, 34, 16)
    packet = p.ipv4(p.ip("192.0.2.210"), p.ip(address), p.TCP,
                    p.tcp(bytes(size), window=999), flags=p.DONT_FRAGMENT)
    return virtio + p.ethernet(p.link_address(mac),
                               p.link_address("525400000101"), p.IPV4, packet)


def main(sender, receiver, address, mac, segment_size, size):
    enter(receiver)
    listener = socket.socket(socket.AF_INET, socket.SOCK_RAW,
                             socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 26)
    listener.settimeout(3 * int(os.environ["KTAP_SLOWDOWN"]))

    enter(sender)
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF,
                struct.pack("16sH22x", b"tap0", TAP_WITH_VIRTIO_HEADER))
    subprocess.run("ip link set tap0 master br0 up; until bridge link show "
                   "dev tap0 | grep -q forwarding; do :; done",
                   shell=True, check=True, timeout=60)
    os.write(tap, frame(address, mac, int(segment_size), int(size)))

    arrived = 0
    try:
        while arrived < int(size):
            arrived += len(listener.recv(1 << 18)) - 40
    except TimeoutError:
        pass
    print(arrived)


if __name__ == "__main__":
    main(*sys.argv[1:])
