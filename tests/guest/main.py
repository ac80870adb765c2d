# SPDX-License-Identifier: GPL-2.0
"""Runs the tests of one boot in one process. Start it through ./run.

main.py --list BOOT [PATTERN...]         names the tests
main.py --cmdline BOOT PARAMETER         prints what the boot adds to it
main.py --run BOOT TARGET [PATTERN...]   runs them, in the guest
"""
import fnmatch
import importlib
import os
import signal
import sys
import time
import traceback
import unittest

import guest
import stops

# The files of each boot, in order. From "stress" on, each leaves a mark: a
# full table of stacks, a taint that turns lockdep off, and lockdown.
BOOTS = {
    'main': ['spans', 'table', 'snapshots', 'changes', 'readers', 'memory',
             'loading', 'access', 'containers', 'waits', 'commits', 'pending',
             'control', 'rules', 'outliers', 'splits', 'kinds', 'runnable',
             'blame', 'locks', 'interrupts', 'calls', 'causes', 'critical',
             'tracing', 'reclaim', 'held', 'accounts', 'ledger', 'io',
             'disk_blame', 'objects', 'requests', 'user_stacks', 'bounds',
             'watchers', 'module', 'stops', 'stress', 'last'],
    'rules': ['boot_rules'],
    'typo': ['boot_typo'],
    'scale': ['scale'],
}
SECONDS_PER_TEST = 240
EXIT_TESTS_FAILED = 10


def load(name):
    return importlib.import_module('test_' + name)


def select(boot, patterns):
    """Yields each test and its name, in the order of the source."""
    for file in BOOTS[boot]:
        for case in vars(load(file)).values():
            if not (isinstance(case, type) and issubclass(case, guest.Case)):
                continue
            for method in vars(case):
                name = f'{file}.{method.removeprefix("test_")}'
                if method.startswith('test_') and any(
                        fnmatch.fnmatchcase(name, f'*{pattern}*')
                        for pattern in patterns or ['']):
                    yield name, case(method)


def time_out(signum, frame):
    traceback.print_stack(frame)
    raise TimeoutError(f'not done after {SECONDS_PER_TEST} s')


def run_test(name, test):
    """Prints the result, and returns whether the test did not fail."""
    result = unittest.TestResult()
    began = time.monotonic()
    signal.alarm(SECONDS_PER_TEST)
    test.run(result)
    signal.alarm(0)
    seconds = time.monotonic() - began

    for part, report in result.errors + result.failures:
        for line in f'{part}\n{report}'.splitlines():
            print('#', line)
    if not result.wasSuccessful():
        print('not ok', name)
    elif result.skipped:
        print('ok', name, '# SKIP', result.skipped[0][1])
    else:
        print('ok', name)
    if seconds >= 2:
        print(f'# that took {seconds:.0f} s')
    return result.wasSuccessful()


def run(boot, target, patterns):
    # The tests load modules and end in lockdown: never on the host.
    if 'MODULES' not in os.environ or not os.path.isdir('/proc/latency'):
        sys.exit('main.py: this is no guest of scripts/vm with the '
                 'framework: use tests/guest/run')
    sys.stdout.reconfigure(line_buffering=True, errors='backslashreplace')
    signal.signal(signal.SIGALRM, time_out)
    passed = [run_test(f'guest/{target}/{name}', test)
              for name, test in select(boot, patterns)]
    if stops.tally:
        print(f'# guest/{target}:', stops.summary())
    return 0 if all(passed) else EXIT_TESTS_FAILED


def main(action, boot, *args):
    if action == '--run':
        return run(boot, args[0], args[1:])
    if action == '--list':
        for name, _ in select(boot, args):
            print(name)
    else:
        commands = getattr(load(BOOTS[boot][0]), 'COMMANDS', None)
        print(f'{args[0]}="{commands}"' if commands else '')
    return 0


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
