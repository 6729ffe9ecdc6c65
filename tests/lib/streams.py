#!/usr/bin/python3 -S
# SPDX-License-Identifier: GPL-2.0
"""Endless TCP streams between two namespaces, of which every byte is checked.

    streams.py FROM TO ADDRESS COUNT [IDLE]

IDLE connections that send nothing are opened before each stream. SIGUSR1
prints what has arrived since the last one: the bytes of all streams and of the
slowest, the longest time in milliseconds that any was silent, and the number
of damaged reads. The first line comes as soon as all streams are open.
"""

import select
import signal
import socket
import struct
import sys
import time

from namespace import enter

PORT = 5500
PERIOD = 65521
CHUNK = 65536
PATTERN = (bytes(range(251)) * 262)[:PERIOD] * 3


class Stream:
    def __init__(self, sender, receiver):
        self.sender, self.receiver = sender, receiver
        self.sent = self.received = self.reported = self.damaged = 0
        self.heard, self.silence = time.monotonic(), 0.0
        sender.setblocking(False)

    def send(self):
        start = self.sent % PERIOD
        self.sent += self.sender.send(PATTERN[start:start + CHUNK])

    def receive(self):
        data = self.receiver.recv(CHUNK)
        if not data:
            sys.exit("a stream has ended")
        self.damaged += not PATTERN.startswith(data, self.received % PERIOD)
        self.received += len(data)
        self.note_silence()

    def note_silence(self):
        now = time.monotonic()
        self.silence = max(self.silence, now - self.heard)
        self.heard = now


def report(streams):
    now = time.monotonic()
    amounts = [s.received - s.reported for s in streams]
    silence = max(max(s.silence, now - s.heard) for s in streams)
    print(f"bytes={sum(amounts)} least={min(amounts)}",
          f"silence={silence * 1000:.0f}",
          f"damaged={sum(s.damaged for s in streams)}", flush=True)
    for stream in streams:
        stream.reported, stream.silence = stream.received, 0.0


def main(source, sink, address, count, idle="0"):
    enter(sink)
    listener = socket.create_server(("", PORT))
    enter(source)

    def connect():
        pair = socket.create_connection((address, PORT)), listener.accept()[0]
        # Both ends close with a reset. An orphan would outlive its link by
        # minutes, and keep the pages of what came out of order.
        for end in pair:
            end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                           struct.pack("ii", 1, 0))
        return pair

    pairs = [connect() for _ in range(int(count) * (int(idle) + 1))]
    streams = [Stream(*pair) for pair in pairs[int(idle)::int(idle) + 1]]
    poller, actions = select.epoll(), {}
    for stream in streams:
        poller.register(stream.sender, select.EPOLLOUT)
        poller.register(stream.receiver, select.EPOLLIN)
        actions[stream.sender.fileno()] = stream.send
        actions[stream.receiver.fileno()] = stream.receive

    signal.signal(signal.SIGUSR1, lambda *_: report(streams))
    report(streams)
    while True:
        for fd, _ in poller.poll():
            actions[fd]()


if __name__ == "__main__":
    main(*sys.argv[1:])
