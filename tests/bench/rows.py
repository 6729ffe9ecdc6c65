# SPDX-License-Identifier: GPL-2.0
"""What the benchmark compares. A measurement is a command of subnet.sh."""

from dataclasses import dataclass


@dataclass
class Row:
    name: str
    ours: str
    against: list[str]  # the best of them counts
    target: float | None = None  # with nothing against it, for every sample


@dataclass
class Table:
    title: str
    rows: list[Row]
    more_is_better: bool = True


def throughput(adapter: str) -> list[Row]:
    def tcp(sender: str, receiver: str = "") -> str:
        return f"tcp {adapter} {sender} {receiver or sender}"

    rows = [
        Row("tcp-1500", tcp("ours::1500"),
            [tcp("stock:datagram:1500"), tcp("stock:connected:1500")], 4),
        Row("tcp-guests", f"bridged {adapter} ours::1500",
            [f"vxlan {adapter} stock",
             f"vxlan {adapter} stock:connected:65520"], 4),
        Row("tcp-65520", tcp("ours:connected:65520"),
            [tcp("stock:connected:65520")], 1.4)]
    for name, ours, stock in (
            ("datagram", "ours:datagram:2044", "stock"),
            ("connected", "ours:connected:65520", "stock:connected:65520"),
            ("default", "ours", "stock")):
        rows += [Row(f"to-stock-{name}", tcp(ours, stock), [tcp(stock)], 1),
                 Row(f"from-stock-{name}", tcp(stock, ours), [tcp(stock)], 1)]
    return rows


def packet_costs(adapter: str) -> list[Row]:
    return [Row(f"{kind}-{mode}", f"cost {kind} {adapter} ours:{mode}",
                [f"cost {kind} {adapter} stock:{mode}"], 1.05)
            for kind in ("ping", "udp") for mode in ("datagram", "connected")]


def stalls() -> list[Row]:
    return [Row(f"stall-{trouble}{suffix}", f"stall {trouble} {node}", [], 100)
            for trouble in ("small-ring", "held-interrupts")
            for suffix, node in (("", "ours"), ("-65520", "ours::65520"))]


def with_offloads(rows: list[Row]) -> list[Row]:
    """They change nothing on a connection, and have no targets."""
    return [Row(f"offload-{row.name}", row.ours, row.against) for row in rows
            if not row.name.endswith(("connected", "65520", "default"))]


TABLES = [
    Table("TCP, plain adapter: Mbit per 10^9 instructions",
          throughput("plain")
          + [Row("veth", "tcp plain ours::1500 ours::1500", ["veth"])]),
    Table("Small packets, plain adapter: instructions each",
          packet_costs("plain")
          + [Row("tables", "crowded 1000 10000", ["crowded 10 10"], 1.1)],
          more_is_better=False),
    Table("Longest gap in a ping beside a transfer to stock: ms",
          stalls(), more_is_better=False),
    Table("Memory of one interface: KiB",
          [Row(f"memory-{state}", f"memory ours:connected {state}",
               [f"memory stock:connected {state}"], target)
           for state, target in (("idle", 1), ("talking", None))],
          more_is_better=False),
    Table("TCP, adapter with UD offloads: Mbit per 10^9 instructions",
          with_offloads(throughput("offload"))),
    Table("Small packets, adapter with UD offloads: instructions each",
          with_offloads(packet_costs("offload")), more_is_better=False),
]

# Commands of rxe.sh.
WALL_CLOCK = Table(
    "TCP, soft-RoCE between two guests: Mbit/s by the wall clock",
    [Row(f"rxe-{mode}-{mtu}", f"rxe {mode} {mtu}", ["ethernet"])
     for mode in ("connected", "datagram") for mtu in (1500, 9000)])
