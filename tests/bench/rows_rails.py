# SPDX-License-Identifier: GPL-2.0
"""What rails gain and what they cost. The measurements are in rails.sh."""

from rows import Guest, Row, Table

GUEST = Guest("rails.sh")
FACES = (("eth", "ours"), ("ib", "ib"))
CABLES = {"own-active": "0/1", "own-backup": "0/2",
          "peer-active": "1/1", "peer-backup": "1/2"}

TABLES = [
    Table("16 streams on a bond of 100 Mbit/s cables: Mbit/s",
          [*(Row(f"rails-{ports}-{face}", f"streams {driver} {ports}",
                 [f"streams stock {ports}"], target)
             for ports, target in ((2, 1.9), (4, 3.6))
             for face, driver in FACES),
           Row("rails-guests", "guests 2", ["guests 1"], 1.9)],
          guest=GUEST),
    Table("The longest silence of any stream when a cable is pulled: ms",
          [Row(f"rails-pull-{name}-{face}", f"silence {driver} {port}", [],
               1000)
           for face, driver in FACES for name, port in CABLES.items()],
          more_is_better=False, guest=GUEST),
    Table("A bond of two against a port alone: instructions at both ends",
          [Row(f"rails-{name}-{face}", f"cost {driver} 2 {load}: sum",
               [f"cost {driver} 0 {load}: sum"], 1.05)
           for face, driver in FACES
           for name, load in (("tcp", f"write {8 << 20}"),
                              ("echo", "request 100"))],
          more_is_better=False, guest=GUEST),
]
