# SPDX-License-Identifier: GPL-2.0
"""Runs the scripts of guest/ on a target, and reads what they print."""
import subprocess
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
TOP = BENCH.parent.parent
BUILD = TOP / 'build' / 'bench'
MODULE = (BENCH / 'module',)
RING = (BENCH / 'ring',)
ICOUNT = ('--icount',)
BUILDS = {'built in': 'x86_64', 'module': 'debian-6.12'}
NATIVE = 'native'

# The builds that this run measures, and the target of each.
builds = dict(BUILDS)


class Invalid(Exception):
    """A measurement that cannot be trusted, as opposed to a missed figure."""


class Samples(dict):
    """For each key, the integers of each line that had it."""

    def __missing__(self, key):
        raise Invalid(f'the guest printed no "{key}"')

    def column(self, key, index=0):
        return [line[index] for line in self[key]]

    def total(self, key):
        return sum(self.column(key))

    def require_events(self, *contenders):
        """A contender that recorded nothing would look cheap."""
        for name in contenders:
            if not self.total(f'events/{name}'):
                raise Invalid(f'{name} recorded no event')


def output(*command):
    return subprocess.run([str(word) for word in command], check=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          text=True, cwd=TOP).stdout


def need(*packages):
    output(TOP / 'scripts' / 'need-packages', *packages)


def is_native():
    return NATIVE in builds.values()


def unit():
    return 'Nanoseconds' if is_native() else 'Instructions'


def has_option(target, option):
    obj = output(TOP / 'scripts' / 'build-kernel', '--target', target).strip()
    return f'\nCONFIG_{option}=' in Path(obj, '.config').read_text()


def build_module(folder, target):
    """Returns a folder that has the .ko files."""
    out = BUILD / target / folder.name
    output(BENCH / 'build-module', target, folder, out)
    return out


def run(*command, target='x86_64', modules=(), options=()):
    """The options are those of scripts/vm."""
    if target == NATIVE:
        return output(BENCH / 'native', *modules, '--', *command)
    return output(TOP / 'scripts' / 'vm', '--target', target, *options,
                  *(f'--module={folder}' for folder in modules),
                  '--', *command)


def lines(script, *arguments, **guest):
    """The words of each line that guest/SCRIPT prints; the log keeps all."""
    text = run(BENCH / 'guest' / script, *arguments, **guest)
    with open(BUILD / 'samples.log', 'a') as log:
        print('#', script, *arguments, guest.get('target', ''), file=log)
        log.write(text)
    return [line.split() for line in text.splitlines()]


def measure(script, *arguments, **guest):
    samples = Samples()
    for key, *numbers in lines(script, *arguments, **guest):
        samples.setdefault(key, []).append([int(word) for word in numbers])
    return samples
