# SPDX-License-Identifier: GPL-2.0
"""Usage: echoes.py SECONDS ADDRESS...

Pings IPv4 addresses, a few at a time, until each has answered once.
"""

import socket
import sys
import time

AT_ONCE = 4
ECHO_REQUEST = bytes.fromhex("0800f7ff00000000")


def main(seconds, *addresses):
    deadline = time.monotonic() + int(seconds)
    silent = list(addresses)
    sock = socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_ICMP)
    sock.settimeout(1)
    while silent:
        if time.monotonic() > deadline:
            sys.exit(f"no answer from {' '.join(silent[:AT_ONCE])}")
        asked = set(silent[:AT_ONCE])
        for address in asked:
            sock.sendto(ECHO_REQUEST, (address, 0))
        try:
            while asked:
                packet, (address, _) = sock.recvfrom(2048)
                if packet[20] == 0 and address in asked:
                    asked.remove(address)
                    silent.remove(address)
        except TimeoutError:
            pass


if __name__ == "__main__":
    main(*sys.argv[1:])
