# SPDX-License-Identifier: GPL-2.0
"""Takes the stacks of real programs, in the form of the kernel's answer."""
import ctypes
import os
import platform
import re
import struct
import subprocess
from pathlib import Path

from harness import Background, equal, eventually

X86_64, AARCH64, I386 = 0xc000003e, 0xc00000b7, 0x40000003
FIRST_LINE = "latency_user_stacks - version: 1.0\n"
SEIZE, INTERRUPT, GETREGSET, DETACH = 0x4206, 0x4207, 0x4204, 17
WALL = 0x40000000
# The ABI, and where ptrace has ip, sp and DWARF's registers.
ABI, IP, SP, REGS = {
    "x86_64": (X86_64, 16, 19,
               (10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0)),
    "aarch64": (AARCH64, 32, 31, range(32)),
}[platform.machine()]


def escaped(text):
    return "".join(chr(byte) if 32 < byte < 127 and byte != 92 else
                   f"\\{byte:03o}" for byte in os.fsencode(text))


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True,
                           errors="replace").stdout
    return (re.findall(r"Build ID: (\w+)", notes) or [None])[0]


def file_map(start, end, offset, path, source=None):
    status = os.stat(source or path)
    return dict(start=start, end=end, offset=offset, ino=status.st_ino,
                size=status.st_size, mtime_ns=status.st_mtime_ns,
                build_id=build_id(source or path), path=escaped(path))


def code_maps(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        bounds, mode, offset, _, _, *path = line.split(None, 5)
        start, end = (int(bound, 16) for bound in bounds.split("-"))
        if "x" not in mode or path == ["[vsyscall]"]:
            continue
        if path and path[0].startswith("/"):
            yield file_map(start, end, int(offset, 16), path[0],
                           f"/proc/{pid}/root{path[0]}")
        else:
            yield dict(start=start, end=end, path=(path or [None])[0])


def registers(tid):
    def ptrace(request, *args):
        equal(ctypes.CDLL(None).ptrace(request, tid, *args), 0)

    values = (ctypes.c_uint64 * 64)()
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(values), 8 * len(values))
    ptrace(SEIZE, None, None)
    ptrace(INTERRUPT, None, None)
    os.waitpid(tid, WALL)
    ptrace(GETREGSET, ctypes.c_void_p(1), vector)
    ptrace(DETACH, None, None)
    return values


class Stack:
    def __init__(self, **fields):
        self.fields = dict(id=7, pid=4194305, tgid=4194305, comm="app",
                           taken="waited", abi=ABI) | fields
        self.maps = []

    def map_of(self, name):
        return next(entry for entry in self.maps
                    if (entry["path"] or "").endswith(name))

    def __str__(self):
        def show(key, value):
            if isinstance(value, list):
                return ",".join(map(hex, value))
            if isinstance(value, bytes):
                return value.hex()
            in_hex = key in ("abi", "ip", "sp", "start", "end", "offset")
            return hex(value) if in_hex else value

        return FIRST_LINE + "".join(
            kind + "".join(f" {key}={show(key, value)}" for key, value in
                           fields.items() if value is not None) + "\n"
            for kind, fields in [("stack", self.fields),
                                 *(("map", entry) for entry in self.maps)])


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


class Subject(Background):
    """A program that says a thread's id, and then has that sleep."""

    def stack(self):
        tid = int(self.stdout.readline())
        eventually(lambda: ") S " in Path(f"/proc/{tid}/stat").read_text(),
                   lambda: "the program does not sleep", pause=0.002)
        values = registers(tid)
        with open(f"/proc/{tid}/mem", "rb", buffering=0) as memory:
            memory.seek(values[SP])
            data = memory.read(32768)
        stack = Stack(pid=tid, tgid=self.pid, ip=values[IP], sp=values[SP],
                      regs=[values[i] for i in REGS], bytes=data)
        stack.maps = list(code_maps(tid))
        return stack
