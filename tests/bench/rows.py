# SPDX-License-Identifier: GPL-2.0
"""What the benchmark compares.

A measurement is a command of its guest's script. bench.py also takes the
TABLES of every file rows_*.py here.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

STOCK = ("stock",)
FACES = (("fair", "ours"), ("fair-face", "ib"))
FAMILIES = (4, 6)
# The guest's clock then advances a nanosecond for each instruction.
COUNTING = ("--cpus", "1", "--qemu", "-cpu qemu64 -icount shift=0,sleep=off")


@dataclass(frozen=True)
class Guest:
    """Runs "SCRIPT SAMPLES MEASUREMENT...": see measure_each in traffic.sh."""

    script: str
    options: tuple[str, ...] = COUNTING  # for lab.py
    pair: bool = False


class Judge(Enum):
    MEDIANS = auto()  # the target is for the ratio of ours to the other's
    WORST_SAMPLE = auto()  # it is for ours alone, and the other is only shown
    LEAST_RATIO = auto()  # it is for the ratio of each figure
    COSTS = auto()  # it is for the other's cost over ours, with both ends
    COUNTS = auto()  # there is none: ours are only shown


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
    noise: float = 0  # figures under it count as equal
    limit: float = float("inf")  # for every sample of ours
    judge: Judge = Judge.MEDIANS
    guest: Guest = Guest("subnet.sh")


def cost_rows(face: str, family: int) -> list[Row]:
    def row(name: str, load: str, ends: str, ib: float, eth: float) -> Row:
        return Row(f"{face}-{name}-v{family}",
                   f"cost {load} {family} {ends.format(face)}",
                   [f"cost {load} {family} stock stock"],
                   ib if face == "ib" else eth)

    ours = "{0} {0}"
    small = {"request-100": "request 100", "request-3000": "request 3000",
             "connect": "connect 1", "udp-64": "udp 64",
             "udp-1400": "udp 1400"}
    rows = [row("tcp", "write -", ours, 2.4, 2.2),
            row("sendfile", "sendfile -", ours, 2.4, 2.2),
            row("request-32k", "request 32768", ours, 1.8, 1.8),
            row("to-stock", "write -", "{} stock", 0.97,
                0.9 if family == 4 else 0.75),
            row("from-stock", "write -", "stock {}", 0.97, 0.9),
            *(row(name, load, ours, 1, 0.95) for name, load in small.items())]
    if face == "eth":
        rows.append(Row(f"eth-guests-v{family}", f"guests {family} eth",
                        [f"guests {family} stock"], 5))
    return rows


def other_settings() -> list[Row]:
    stream = "cost write - 4"
    rows = [Row(f"mtu-4092-{name}", f"large_mtu {stream} {ends}",
                [f"large_mtu {stream} stock stock"])
            for name, ends in (("ib", "ib ib"), ("eth", "eth eth"),
                               ("ib-to-stock", "ib stock"),
                               ("ib-from-stock", "stock ib"))]
    rows += [Row(f"big-stock-{face}", f"{stream} {face} {face}",
                 ["big_tcp 4 stock"]) for face in ("ib", "eth")]
    return rows + [
        Row(f"veth-{name}", f"cost {load} 4 veth veth",
            [f"cost {load} 4 stock stock"])
        for name, load in (("tcp", "write -"), ("sendfile", "sendfile -"),
                           ("request-32k", "request 32768"))]


def costs() -> list[Table]:
    guest = Guest("cost.sh")
    table = partial(Table, judge=Judge.COSTS, guest=guest)
    unit = "thousands of instructions"
    return [
        *(table(f"The {name} face: {unit}",
                [row for family in FAMILIES
                 for row in cost_rows(face, family)])
          for face, name in (("ib", "InfiniBand"), ("eth", "Ethernet"))),
        table(f"Other settings, over IPv4: {unit}", other_settings()),
        Table("What both adapters are asked to do for each MiB of TCP",
              [Row(f"counts-{sender}-to-{receiver}",
                   f"counts 4 {sender} {receiver}", [])
               for sender, receiver in map(str.split, (
                   "stock stock", "ib ib", "eth eth", "ib stock", "stock ib",
                   "eth stock", "stock eth"))],
              judge=Judge.COUNTS, guest=guest),
        Table("The busiest of four queues: percent of 64 flows",
              [Row(f"spread-{name}-v{family}",
                   f"spread {family} {ends}: {end}",
                   [f"spread {family} stock stock: {end}"], 40)
               for family in FAMILIES
               for name, ends, end in (("to-stock", "ib stock", "a"),
                                       ("from-stock", "stock ib", "b"))],
              more_is_better=False, judge=Judge.WORST_SAMPLE,
              guest=Guest("cost.sh", ("--cpus", "4")))]


def silences() -> list[Row]:
    events = {"manager": "new_manager", "own-lid": "new_lid 0",
              "peer-lid": "new_lid 1", "own-flap": "flap 0",
              "peer-flap": "flap 1", "reboot": "reboot 0",
              "slow-reboot": "reboot 15"}
    return [Row(f"silence-{name}-{peer}", f"silence ours {peer} {event}",
                [f"silence stock stock {event}"], 1)
            for name, event in events.items() for peer in ("ours", "stock")]


def fair(name: str, command: str, figure: str, target: float,
         stock: tuple[str, ...] = STOCK) -> list[Row]:
    """A row for each face. The command has {} in place of the node."""
    return [Row(f"{prefix}-{name}", f"{command.format(node)}: {figure}",
                [f"{command.format(mode)}: {figure}" for mode in stock],
                target)
            for prefix, node in FACES
            if node == "ours" or "bridged" not in command]


def beside_streams(name: str, target: float) -> list[Row]:
    return [row for path in ("local", "routed", "bridged")
            for row in fair(f"{name}-{path}", f"beside_streams {path} {{}}",
                            name, target)]


def one_socket(figure: str, target: float) -> list[Row]:
    faults = {"slow": "take_kbits 120000 80000 20000 1000 10",
              "held": "hold_interrupts 5 20 70 300", "frozen": "withhold 1"}
    return [row for name, fault in faults.items()
            for row in fair(f"{figure}-{name}", f"one_socket {{}} {fault}",
                            figure, target)]


def slow_peers() -> list[Row]:
    """Large sends at the default MTU, and whole packets at the largest."""
    commands = {"frozen": "slow_peers {} 1400 1",
                "slow": "slow_peers {} 1400 200",
                "65520": "slow_peers {}:connected:65520 0 200"}
    return [row for name, command in commands.items()
            for row in fair(f"memory-{name}", command, "held", 64, ())]


def socket_holds() -> list[Row]:
    """The sizes lie on both sides of each step in either driver's charge."""
    sizes = ("1 200 230 480 600 1400 2016 2100 2600 4000 4200 6000 8200 12400 "
             "14400 16400 20600 24600 28800 30800 37000 47200 53400 65000")

    def row(name: str, ours: str, *stock: str) -> Row:
        return Row(name, f"socket_holds {ours} {sizes}",
                   [f"socket_holds {mode} {sizes}" for mode in stock], 0.8)

    big = ":connected:65520"
    rows = [row("fair-fit-datagram", "ours:datagram", *STOCK)]
    for prefix, node in FACES:
        rows += [row(f"{prefix}-fit", node, *STOCK),
                 row(f"{prefix}-fit-65520", node + big,
                     "stock", "stock" + big)]
    return rows


def full_cable() -> list[Table]:
    bounds = partial(Table, judge=Judge.WORST_SAMPLE)
    flows, peers = "many_flows routed {}", "many_peers {}"
    return [
        Table("A ping beside 16 streams on a full cable: ms",
              beside_streams("ping", 1), more_is_better=False),
        bounds("The cable meanwhile: percent full",
               beside_streams("cable", 95)),
        bounds("A guest's TCP beside a flood: percent of the cable",
               fair("tcp-routed", "beside_flood routed {}", "tcp", 40)
               + fair("tcp-bridged", "beside_flood bridged {}", "tcp", 40)),
        bounds("The poorest of 2,000 flows or 64 peers: percent of the mean",
               fair("flows", flows, "of-mean", 1)
               + fair("peers", peers, "of-mean", 25)),
        Table("The longest ping beside them: ms",
              fair("flows-ping", flows, "longest", 2)
              + fair("peers-ping", peers, "longest", 2), more_is_better=False),
        bounds("A healthy peer on a slow one's socket: datagrams lost",
               one_socket("lost", 0), more_is_better=False),
        bounds("The same: its longest wait in ms",
               one_socket("wait", 10), more_is_better=False),
        bounds("512 slow peers, flooded with 64 KiB packets: MiB held",
               slow_peers(), more_is_better=False),
        bounds("Six senders into a slow receiver: slowest, percent of fastest",
               fair("senders", "six_senders {} 20 70 300", "of-richest", 50)),
        Table("Datagrams that a default socket holds, at the worst size",
              socket_holds(), judge=Judge.LEAST_RATIO)]


TABLES = [
    *costs(),
    *full_cable(),
    Table("Longest silence once the fabric is usable again: ms",
          silences(), more_is_better=False, noise=150, limit=1000),
    Table("Silence after a restart, with connections and slow firmware: ms",
          [Row(f"restart-{count}", f"restart {count}", [], 1000)
           for count in (250, 2000)],
          more_is_better=False),
    Table("A full subnet: KiB for all that were heard, bytes for a peer",
          [Row("crowd-heard", "overheard 48000", [], 2048),
           Row("crowd-peer", "peer_memory 48000", [], 1024)],
          more_is_better=False),
    Table("Full tables against small ones: instructions for each item",
          [Row("crowd-list", "listing 500000", ["listing 50000"], 1.1),
           Row("crowd-packet", "crowded 48000 100000: sum",
               ["crowded 10 10: sum"], 1.1)],
          more_is_better=False),
    Table("Memory of one interface: KiB",
          [Row(f"memory-{state}", f"memory ours {state}",
               [f"memory stock {state}"], target)
           for state, target in (("idle", 1), ("talking", None))],
          more_is_better=False),
    Table("TCP, soft-RoCE between two guests: Mbit/s by the wall clock",
          [Row(f"rxe-{mode}-{mtu}", f"rxe {mode} {mtu}", ["ethernet"])
           for mode in ("connected", "datagram") for mtu in (1500, 9000)],
          guest=Guest("rxe.sh", (), pair=True)),
]
