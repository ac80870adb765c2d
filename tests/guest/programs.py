# SPDX-License-Identifier: GPL-2.0
"""The programs of programs/, and the ioctls that a program has."""
import ctypes
import fcntl
import os
import struct
import time
import unittest

import guest
import procfs

BUILDS = {'x86_64': 'build', 'aarch64': 'build/arm64'}
TOP = os.path.realpath(__file__ + '/../../..')
THREAD = struct.Struct('7Q2I')  # struct code_tag_thread
WATCH = 1 << 30 | THREAD.size << 16 | 0xcf70
FINISH = 3 << 30 | THREAD.size << 16 | 0xcf71


def can_run():
    return os.uname().machine in BUILDS


def has_user_stacks():
    return (can_run() and 'UML' not in guest.config() and
            'CODETAG_TIME_STATS_SCHED' in guest.config())


def path(name):
    if not can_run():
        raise unittest.SkipTest('its program is built for x86_64 and arm64')
    return f'{TOP}/{BUILDS[os.uname().machine]}/guest-programs/{name}'


def app(*arguments):
    guest.run(path('app'), *map(os.fsdecode, arguments))


class Reporter:
    """Does what the library would, and what it would not."""

    def __init__(self):
        self.fd = os.open(procfs.path('request'), os.O_RDONLY)
        self.shared = bytearray(THREAD.size)

    def watch(self):
        # With a large buffer, Python passes the address of the original.
        self.watched = bytearray(2048)
        fcntl.ioctl(self.fd, WATCH, self.watched)

    def finish(self, start=None, file=b'lies.c', line=1, name=b'', row=0):
        """Returns what the kernel has left in "row"."""
        texts = [ctypes.create_string_buffer(text)
                 for text in (file, b'tell', name)]
        THREAD.pack_into(self.shared, 0, start or time.monotonic_ns(), row, 0,
                         0, *map(ctypes.addressof, texts), line, 0)
        fcntl.ioctl(self.fd, FINISH, self.shared)
        return THREAD.unpack(self.shared)[1]


def user_stack(question):
    """Returns the stack with its "maps" and its "steps" of app.c, or None."""
    with open(procfs.path('user_stacks'), 'r+b', buffering=0) as file:
        file.write(question.encode())
        header, *lines = file.readall().decode().splitlines()
    procfs.check(header == 'latency_user_stacks - version: 1.0', 'header',
                 header)
    if not lines:
        return None
    head, _, data = lines[0].partition(' bytes=')
    stack = procfs.parse_record(head)
    stack['maps'] = [procfs.parse_record(line) for line in lines[1:]]
    stack['steps'] = procfs.pattern(r'<at ([a-z ]+)>').findall(
        bytes.fromhex(data).decode('latin-1'))
    return stack
