# SPDX-License-Identifier: GPL-2.0
"""offcputime without user stacks, which we do not take either.

BCC's offcputime has -K for that, and that of libbpf-tools has no such option.
So a copy of it gets the one change that -K makes in the BPF program.
"""
import struct
from pathlib import Path

from . import vm

KERNEL_ONLY = 'offcputime-K'
BPF_MOV64_IMM, BPF_CALL = 0xb7, 0x85
BPF_FUNC_GET_STACKID = 27
BPF_F_USER_STACK = 1 << 8


def instruction(opcode, register, immediate):
    return struct.pack('<BBhi', opcode, register, 0, immediate)


def kernel_only():
    """Returns the copy, in which the user stack's id is always -1."""
    flags = instruction(BPF_MOV64_IMM, 3, BPF_F_USER_STACK)
    walk = flags + instruction(BPF_CALL, 0, BPF_FUNC_GET_STACKID)
    program = Path('/usr/sbin/offcputime').read_bytes()
    if program.count(walk) != 1:
        raise vm.Invalid('found no single place where offcputime takes a '
                         'user stack')
    copy = vm.BUILD / KERNEL_ONLY
    copy.write_bytes(
        program.replace(walk, flags + instruction(BPF_MOV64_IMM, 0, -1)))
    copy.chmod(0o755)
    return copy
