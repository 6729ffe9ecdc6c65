#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: alias_guid.py DEVICE GUID

Asks the subnet administrator to make GUID the second of the device's first
port, as the host of a virtual function does. A GUID of 0 takes it back.
"""

import fcntl
import os
import struct
import sys
from pathlib import Path

REGISTER_AGENT = 0xc01c1b01
SA_CLASS, SA_VERSION, SET, DELETE, GUID_INFO_RECORD = 3, 2, 0x02, 0x15, 0x30
# The record's LID, its block, and the second GUID of that block.
COMPONENTS = 1 << 0 | 1 << 1 | 1 << 5

device, guid = sys.argv[1], int(sys.argv[2], 0)
port = Path("/sys/class/infiniband", device, "ports/1")
lid, sm_lid = (int((port / name).read_text(), 0) for name in ("lid", "sm_lid"))
name = next(path.name for path
            in Path("/sys/class/infiniband_mad").glob("umad*")
            if (path / "ibdev").read_text().strip() == device
            and int((path / "port").read_text()) == 1)

umad = os.open(f"/dev/infiniband/{name}", os.O_RDWR)
agent = bytearray(struct.pack("=I16xBBB5x", 0, 1, SA_CLASS, SA_VERSION))
fcntl.ioctl(umad, REGISTER_AGENT, agent)

header = (agent[:4] + struct.pack("=IIII", 0, 5000, 5, 0) +
          struct.pack(">IIH", 1, 0x80010000, sm_lid)).ljust(56, b"\0")
request = (struct.pack(">BBBB4xQH6x", 1, SA_CLASS, SA_VERSION,
                       SET if guid else DELETE, 1, GUID_INFO_RECORD) +
           struct.pack(">24xQ", COMPONENTS) +
           struct.pack(">H6x8xQ", lid, guid)).ljust(256, b"\0")
os.write(umad, header + request)
answer = os.read(umad, 4096)
if any(answer[4:8]) or any(answer[60:62]):
    sys.exit(f"no answer, or a refusal: {answer.hex()}")
