# SPDX-License-Identifier: GPL-2.0
"""Reads what module/steps.c has recorded, and decodes it with objdump."""
import bisect
import re
import shutil
import struct
from collections import namedtuple
from itertools import groupby

from . import vm

# In the order of struct pt_regs.
REGISTERS = ('r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi '
             'orig_rax rip cs flags rsp ss').split()
RECORD = struct.Struct(f'QQ16s{len(REGISTERS)}Q')
NOP = b'\x90'
# After sixteen bytes of code, as many NOPs bring objdump back into step.
SLOT = 32
PREFIXES = re.compile(r'(?:(?:lock|rep\w*|[c-gs]s|data16|notrack|rex\S*) +)*')

Step = namedtuple('Step', 'function instruction registers')
Instruction = namedtuple('Instruction', 'prefixes mnemonic operands size')


def disassemble(codes, scratch):
    vm.need('binutils')
    scratch.write_bytes(b''.join(code.ljust(SLOT, NOP) for code in codes))
    listing = vm.output('objdump', '-Dz', '-b', 'binary', '-m', 'i386:x86-64',
                        '-M', 'intel', '--insn-width=16', scratch)
    decoded = {}
    for offset, code, text in re.findall(r'^ *(\w+):\t(.*)\t([^#\n]*)',
                                         listing, re.MULTILINE):
        index, rest = divmod(int(offset, 16), SLOT)
        if not rest:
            prefixes = PREFIXES.match(text)[0]
            mnemonic, _, operands = text[len(prefixes):].partition(' ')
            decoded[codes[index]] = Instruction(
                prefixes.split(), mnemonic, operands.strip().split(','),
                len(code.split()))
    return decoded


class Symbols:
    def __init__(self, path):
        entries = sorted((int(address, 16), name) for address, _, name, *_
                         in map(str.split, path.read_text().splitlines()))
        self.addresses, self.names = zip(*entries)

    def at(self, address):
        return self.names[bisect.bisect(self.addresses, address) - 1]


def record(what, target):
    """For each name that guest/steps gives, the steps of each attempt."""
    out = vm.BUILD / f'steps-{what}'
    shutil.rmtree(out, ignore_errors=True)
    vm.lines('steps', what, target=target, modules=vm.MODULE,
             options=('--out', out))
    records = {path.stem: list(RECORD.iter_unpack(path.read_bytes()))
               for path in out.glob('*.steps')}
    symbols = Symbols(out / 'symbols')
    decoded = disassemble(list({code for each in records.values()
                                for _, _, code, *_ in each}), out / 'code')

    def step(_, gs_base, code, *values):
        registers = dict(zip(REGISTERS, values), gs=gs_base)
        return Step(symbols.at(registers['rip']), decoded[code], registers)

    return {name: [[step(*fields) for fields in attempt]
                   for _, attempt in groupby(each, lambda fields: fields[0])]
            for name, each in records.items()}
