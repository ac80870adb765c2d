# SPDX-License-Identifier: GPL-2.0
"""The kernel's own delay accounting."""
import socket
import struct

NETLINK_GENERIC = 16
# Of blkio_delay_total and freepages_delay_total in struct taskstats.
BLKIO_OFFSET = 40
FREEPAGES_OFFSET = 320


def ask_netlink(family, command, attribute, value):
    value += bytes(-len(value) % 4)
    body = struct.pack('BBHHH', command, 1, 0, 4 + len(value), attribute)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW,
                       NETLINK_GENERIC) as link:
        link.send(struct.pack('IHHII', 16 + len(body + value), family, 1, 0, 0)
                  + body + value)
        return attributes(link.recv(4096)[20:])


def attributes(data):
    found = {}
    while data:
        size, key = struct.unpack_from('HH', data)
        found[key] = data[4:size]
        data = data[size + -size % 4:]
    return found


def field(pid, offset):
    family, = struct.unpack('H', ask_netlink(16, 3, 2, b'TASKSTATS\0')[1])
    answer = ask_netlink(family, 1, 1, struct.pack('I', pid))
    return struct.unpack_from('Q', attributes(answer[4])[3], offset)[0]


def block_io_ns(pid):
    return field(pid, BLKIO_OFFSET)


def reclaim_ns(pid):
    return field(pid, FREEPAGES_OFFSET)
