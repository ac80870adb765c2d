# SPDX-License-Identifier: GPL-2.0
"""Usage: main.py TARGET SECONDS FUNCTIONS_FILE. Start it through ./run."""
import contextlib
import faulthandler
import glob
import os
import re
import sys
import threading
import time
import traceback
import unittest

import actors
import faults
import guest
import ledger
import procfs
import programs
import reports
from procfs import check, control

LONGEST_PHASE_SECONDS = 5
SLOW_SECONDS = 120
HUNG_SECONDS = 300
LEAK_SCAN_FROM_SECONDS = 60
EXIT_TESTS_FAILED = 10
KCSAN = '/sys/kernel/debug/kcsan'
KMEMLEAK = '/sys/kernel/debug/kmemleak'


def print_kernel_stacks():
    for path in glob.glob('/proc/[0-9]*/task/*/stat'):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            task, _, fields = guest.read_file(path).rpartition(') ')
            if fields[0] != 'S':
                print('#', task + ')', fields[0], *re.findall(
                    r'\] (\w+)', guest.read_file(path[:-4] + 'stack')))


class Phase:
    """The load runs beside the actors, and is then held to its ledger."""
    cast = (actors.histogram_reader, actors.table_reader, actors.rule_changer,
            actors.passer_by, actors.cpu_unplugger, actors.memory_squeezer,
            actors.tracer, actors.graph_tracer, actors.module_loader,
            actors.program_fuzzer)
    first_cap = '8M'
    resets = ()

    def __init__(self):
        self.values = ledger.read()[0]
        self.over = threading.Event()
        self.before = None

    def is_exact(self, site):
        return True

    def act(self, actor):
        """Every actor takes at least one step, however slow the machine."""
        try:
            for rest in actor(self):
                if self.over.wait(rest):
                    break
        except BaseException:
            self.over.set()
            raise

    def run(self, seconds):
        control(f'disable; reset; limit memory {self.first_cap}')
        self.before = procfs.status()
        control('enable; kind *sleep on' if 'sleep' in actors.keyed_kinds()
                else 'enable')
        control(';'.join(actors.rules_for_programs()))
        ledger.command('start')
        threads = [guest.Thread(self.act, actor) for actor in self.cast]
        self.over.wait(seconds)
        self.over.set()
        alarm = threading.Timer(SLOW_SECONDS, print_kernel_stacks)
        alarm.start()
        for thread in threads:
            thread.join()
        alarm.cancel()
        ledger.command('stop')
        control('disable')
        for thread in threads:
            thread.result()
        self.judge()

    def growth(self, counter):
        return procfs.status()[counter] - self.before[counter]

    def judge(self):
        events, bursts = ledger.read()
        rows = ledger.rows()
        for name, recorded in events.items():
            actors.done['events'] += sum(recorded.values())
            if self.is_exact(name):
                ledger.check_exact(name, rows.get(name), recorded)
            if name in rows:
                ledger.check_whole(rows[name], events, quiet=True)
                ledger.check_no_surplus(rows[name], recorded)
                actors.done['unbucketed events'] += rows[name].unbucketed
        for context, count in bursts.items():
            actors.done[f'bursts in {context}'] += count
        if self.is_exact(ledger.SPAN):
            missing = sum(bursts.values()) - rows[ledger.SPAN].count
            check(0 <= missing <= self.growth('lost_negative'),
                  'spans are missing', missing)
        filtered = self.growth('filtered')
        check(filtered == 0, 'a filter left events out', filtered)


class Exact(Phase):
    name = 'counts_and_totals_are_exact'


class Starved(Phase):
    """No module leaves, so rows and status must agree to the event."""
    name = 'unbucketed_events_are_accounted_for'
    cast = tuple(set(Phase.cast) - {actors.module_loader})
    first_cap = '0'

    def judge(self):
        super().judge()
        in_rows = sum(map(int, re.findall(r' unbucketed:(\d+)',
                                          procfs.read('stats'))))
        losses = self.growth('lost_unbucketed'), self.growth('lost_reset')
        check(losses == (in_rows, 0), f'the rows have {in_rows} unbucketed '
              'events, but lost_unbucketed and lost_reset grew by', losses)


class SomeResets(Phase):
    name = 'resets_spare_other_rows'
    cast = *Phase.cast, actors.resetter
    resets = ('name b_* reset', 'name b_hot reset; kind *sleep reset',
              'name b_* reset; kind *wait reset; kind wakeup reset')

    def is_exact(self, site):
        return not site.startswith('b_')


class FullResets(SomeResets):
    name = 'resets_keep_events_whole'
    resets = 'reset', 'reset', 'reset; enable', 'enable', 'disable'

    def is_exact(self, site):
        return False


class Reloads(Phase):
    """Without the load's driver, which would pin the module."""
    cast = (actors.reloader, actors.wanderer, actors.wanderer, actors.forker,
            actors.program_fuzzer)

    def __init__(self):
        self.over = threading.Event()

    def run(self, seconds):
        if not procfs.is_module():
            raise unittest.SkipTest('is about the module')
        control('enable')
        threads = [guest.Thread(self.act, actor) for actor in self.cast]
        self.over.wait(seconds)
        self.over.set()
        for thread in threads:
            thread.result()
        check_happened(['reloads'], None)


PHASES = Exact, SomeResets, Starved, FullResets


class Torture:
    def __init__(self, target, seconds, functions):
        self.target, self.seconds, self.functions = target, seconds, functions
        self.failed = False
        self.log = guest.KernelLog()
        self.races, self.warnings = [], []
        self.foreign_races = set()

    def report(self, name, error=None, skip=None):
        for line in (error or '').splitlines():
            print('#', line[:3000])
        self.failed |= bool(error)
        note = f' # SKIP {skip}' if skip else ''
        print('not ok' if error else 'ok',
              f'torture/{self.target}/{name}{note}')

    def test(self, name, function, *args):
        try:
            function(*args)
        except unittest.SkipTest as why:
            self.report(name, skip=why)
        except Exception:
            self.report(name, traceback.format_exc())
        else:
            self.report(name)

    def read_log(self):
        log = '\n'.join(line.partition('\n')[0] for line in self.log)
        ours, others = reports.races(log, self.functions)
        self.races += ours
        self.foreign_races |= others
        if reports.warnings(log):
            self.warnings.append(log)

    def run_phases(self):
        """Runs rounds of all phases, until time is up or one has failed."""
        length = min(self.seconds / len(PHASES), LONGEST_PHASE_SECONDS)
        deadline = time.monotonic() + self.seconds
        errors = {}
        shown = time.monotonic()
        while not errors:
            for phase in PHASES:
                if not actors.done['rounds']:
                    print(f'# {time.monotonic():.0f} s after boot:',
                          phase.name)
                faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
                try:
                    phase().run(length)
                except Exception:
                    errors[phase] = (traceback.format_exc() +
                                     procfs.read('control'))
                self.read_log()
            actors.done['rounds'] += 1
            if time.monotonic() >= deadline:
                break
            if time.monotonic() - shown >= 60:
                shown = time.monotonic()
                print(f'# {deadline - shown:.0f} s to go')
        faulthandler.cancel_dump_traceback_later()
        for phase in PHASES:
            self.report(phase.name, errors.get(phase))

    def check_no_leaks(self):
        if not os.path.exists(KMEMLEAK):
            raise unittest.SkipTest('needs CONFIG_DEBUG_KMEMLEAK')
        if self.seconds < LEAK_SCAN_FROM_SECONDS:
            raise unittest.SkipTest(
                f'the scan is for runs of {LEAK_SCAN_FROM_SECONDS} s or more')
        # It reports what is 5 s old and unchanged since the scan before.
        guest.write_file(KMEMLEAK, 'scan')
        time.sleep(5)
        guest.write_file(KMEMLEAK, 'scan')
        leaks = reports.leaks(guest.read_file(KMEMLEAK), self.functions)
        assert not leaks, '\n'.join(leaks[:5])

    def check_no_races(self):
        if 'KCSAN' not in guest.config():
            raise unittest.SkipTest('needs CONFIG_KCSAN')
        for title in sorted(self.foreign_races):
            print('# elsewhere in the kernel:', title)
        counters = guest.read_file(KCSAN)
        check(re.search(r'^setup_watchpoints: [1-9]', counters, re.M),
              'KCSAN watched nothing', counters)
        by_title = {race.partition('\n')[0]: race for race in self.races}
        assert not by_title, '\n'.join(by_title.values())

    def check_no_warnings(self):
        assert not self.warnings, '\n'.join(self.warnings)

    def run(self):
        idle_bytes = bytes_at_rest()
        faults.set_up()
        guest.write_file(guest.parameter('verify_walks'), 1)
        actors.load(ledger.MODULE)
        if 'KCSAN' in guest.config():
            start_kcsan()
        self.run_phases()
        actors.done['injected faults'] = faults.injected()
        actors.done['walks verified'] = int(
            guest.read_file(guest.parameter('walks_verified')))
        print('#', ', '.join(f'{count} {what}' for what, count in
                             sorted(actors.done.items()) if count))
        for name, counters, lacking in coverage():
            self.test(name, check_happened, counters, lacking)

        actors.unload(ledger.MODULE)
        self.test('all_memory_comes_back', check_memory, idle_bytes)
        self.test('module_comes_and_goes', Reloads().run, self.seconds / 2)
        self.test('kmemleak_finds_no_leak', self.check_no_leaks)
        if 'KCSAN' in guest.config():
            guest.write_file(KCSAN, 'off')
        self.read_log()
        self.test('kcsan_finds_no_race', self.check_no_races)
        self.test('kernel_log_is_clean', self.check_no_warnings)


def start_kcsan():
    """A race elsewhere must not end the run, so the driver judges the log.

    Reports stay off the console, where scripts/vm would fail on any of them.
    """
    guest.write_file('/proc/sys/kernel/panic_on_warn', 0)
    guest.write_file('/proc/sys/kernel/printk', 1)
    guest.write_file(KCSAN, 'on')


def bytes_at_rest():
    control('disable; defaults; reset; limit memory 8M')
    return procfs.bytes_in_rows()


def check_memory(idle_bytes):
    # The module has state for each task, and the kernel's threads come and go.
    slack = 32 * 384 if procfs.is_module() else 0
    guest.eventually(lambda: abs(bytes_at_rest() - idle_bytes) <= slack,
                     f'the {idle_bytes} bytes that were in use before')


def coverage():
    """Yields what a run must have done, and why this guest cannot, if so."""
    yield 'load_ran_in_task_softirq_and_hardirq', [
        'bursts in task', 'bursts in softirq', 'bursts in hardirq'], None
    yield 'load_ran_in_nmi', ['bursts in nmi'], (
        'X86_LOCAL_APIC' not in guest.config() and 'needs an x86 APIC')
    yield 'walks_were_checked_against_the_unwinder', ['walks verified'], (
        ('X86_64' not in guest.config() or 'UML' in guest.config()) and
        'only x86_64 walks stacks itself')
    yield 'the_graph_tracer_ran', ['graph traces'], (
        'FUNCTION_GRAPH_TRACER' not in guest.config() and
        'needs CONFIG_FUNCTION_GRAPH_TRACER')
    yield 'programs_reported_requests', ['requests of programs'], (
        not programs.can_run() and 'its program is built for x86_64')
    yield 'storage_ran_out', ['unbucketed events'], None
    yield 'a_cpu_went_off_line', ['CPUs off line'], (
        not actors.HOTPLUG_SWITCHES and 'needs a CPU that can be unplugged')
    yield 'allocations_failed', ['injected faults'], (
        not faults.available and 'needs CONFIG_FAILSLAB')


def check_happened(counters, lacking):
    if lacking:
        raise unittest.SkipTest(lacking)
    for counter in counters:
        check(actors.done[counter], 'the run had none', counter)


def main(target, seconds, functions_file):
    # It loads modules and unplugs CPUs: never on the host.
    if 'MODULES' not in os.environ or not os.path.isdir('/proc/latency'):
        sys.exit('main.py: this is no guest of scripts/vm with the '
                 'framework: use tests/torture/run')
    sys.stdout.reconfigure(line_buffering=True, errors='backslashreplace')
    torture = Torture(target, int(seconds),
                      set(guest.read_file(functions_file).split()))
    torture.run()
    return EXIT_TESTS_FAILED if torture.failed else 0


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
