# SPDX-License-Identifier: GPL-2.0
"""The grammar of the control file, as people type it and mistype it."""
import errno
import os
import subprocess
import time

import guest
import procfs
from guest import MS, SECOND, US, loadable, matching, only, spans
from procfs import control, rules, status

CLONE_NEWCGROUP = 0x02000000

# Each bad command, and the word that last_error has to name.
MISTAKES = {
    'bogus': 'bogus',
    'fiel foo.c off': 'fiel',
    'name value': 'value|end|action',
    'name': 'name',
    'off name value': 'name',
    'on off': 'off',
    'name a name b off': 'name',
    'kind spam on': 'spam',
    'line x off': 'x',
    'line 9-3 off': '9-3',
    'line 5- off': '5-',
    'line -5 off': '-5',
    'line 99999999999999999999 off': '9999999999',
    'threshold': 'threshold',
    'threshold 10': '10',
    'threshold 10 now': 'now',
    'threshold 10m': '10m',
    'threshold 1min 30s': '30s',
    'threshold ms': 'ms',
    'threshold -1ms': '-1ms',
    'threshold 1.2.3s': '1.2.3s',
    'threshold 99999999999999s': '99999999999999s',
    'threshold 10ms now': 'now',
    'split': 'split',
    'split pid': 'pid',
    'split cgroup deep': 'deep',
    'split cpu 2': '2',
    'split blame comm': 'comm',
    'probe': 'probe',
    'unprobe vfs_read': 'vfs_read',
    'filter': 'filter',
    'filter task 1': 'task',
    'filter pid': 'pid',
    'filter pid init': 'init',
    'filter pid -1': '-1',
    'filter cpu 1-0': '1-0',
    'filter cpu one': 'one',
    'filter cgroup /no/such/group': '/no/such/group',
    'filter cgroup /docker-* later': 'no glob',
    'filter cgroup /../up later': '/../up',
    'filter pid 1 later': 'later',
    'probe xfs:xfs_* later': 'no glob',
    'probe vfs_read,vfs_write': 'one function',
    'kind span disable': 'disable',
    'name value defaults': 'defaults',
    'name value limit memory 1M': 'limit',
    'enable now': 'now',
    'limit': 'limit',
    'limit rules 5': 'rules',
    'limit memory': 'memory',
    'limit memory lots': 'lots',
    'limit memory 1X': '1X',
    'limit memory 99999999999999G': '99999999999999G',
    r'name \9 off': '9',
    r'name \400 off': '400',
}
# The kinds without a file, and the option that builds each.
OPTIONS = {'sleep': 'SCHED', 'isleep': 'SCHED', 'wakeup': 'SCHED',
           'irqsoff': 'CRITICAL', 'preemptoff': 'CRITICAL',
           'critical': 'CRITICAL', 'timer': 'TIMERS', 'preempted': 'SCHED',
           'throttled': 'SCHED', 'lock': 'STALLS', 'reclaim': 'STALLS',
           'hardirq': 'STALLS', 'softirq': 'STALLS', 'call': 'CALLS',
           'io': 'IO'}


class Case(guest.Case):
    modules = (spans,)

    def refuse(self, commands, code=errno.EINVAL):
        """Returns last_error."""
        with self.assertRaises(OSError, msg=commands) as caught:
            procfs.write(commands)
        self.assertEqual(caught.exception.errno, code, commands)
        return str(status().last_error)


class Typing(Case):
    def test_layout_and_case_make_no_difference(self):
        for text in ('name value off;kind span threshold 10ms',
                     'name value off\nkind span threshold 10ms\n',
                     'name value off\r\n\r\nkind span threshold 10ms\r\n',
                     '\n\n \tname\tvalue  off ;; kind span threshold 10ms ;',
                     'NAME value Off; Kind span THRESHOLD 10MS',
                     '# a; b\nname value off# c; on\nkind span threshold 10ms',
                     'name value off\r# c\rkind span threshold 10ms',
                     '\ufeffname\xa0value off\n\ufeffkind span threshold 10ms',
                     'name "value" off; kind \'span\' threshold 10 ms # it\'s',
                     r'name \166alue off; kind span threshold 10ms'):
            control('defaults')
            control(text)
            self.assertEqual([rule for rule, _ in rules()],
                             ['name value off', 'kind span threshold 10ms'],
                             text)

    def test_kind_names_are_keywords(self):
        control('kind SPAN off')
        self.assertEqual(only(procfs.sites('name=value')).state, 'off')

    def test_values_keep_their_case(self):
        control('name VALUE off')
        self.assertEqual(rules(), [('name VALUE off', 0)])

    def test_nothing_is_fine(self):
        for text in '\n', ' ', ';', '# only a comment', '\r\n':
            control(text)
        self.assertEqual(rules(), [])

    def test_from_a_shell(self):
        subprocess.check_call(['sh', '-ec', '''
            echo 'name a off' > $0
            echo name b off >> $0
            printf 'name c off' > $0
            printf 'name d off\\nname e off\\n' | cat > $0
            ! echo bogus > $0 2>/dev/null''', procfs.path('control')])
        self.assertEqual(rules(), [(f'name {name} off', 0)
                                   for name in 'abcde'])

    def test_durations(self):
        durations = {'7ns': 7, '250us': 250 * US, '10ms': 10 * MS,
                     '2s': 2 * SECOND, '1.5s': 1500 * MS, '0.25ms': 250 * US,
                     '010ms': 10 * MS, '86400s': 86400 * SECOND, 'off': 'off',
                     '100 ms': 100 * MS, '"2 sec"': 2 * SECOND,
                     '3\u202fms': 3 * MS, '500\u00b5s': 500 * US,
                     '5 \u03bcs': 5 * US, '1min': 60 * SECOND,
                     '1.25h': 4500 * SECOND}
        spans.record(1)
        for text, ns in durations.items():
            control('name value threshold ' + text)
            self.assertEqual(
                only(procfs.histograms(), name='value').threshold_ns, ns, text)

    def test_rules_read_back_as_valid_input(self):
        self.make_cgroup('/a b;#')
        control(r'''file *.c line 10-200 func rec* module test-spans off
            line 7 on; name a\040b\073\043\134 threshold 1.5s
            kind iwait threshold 1001ns; threshold off; name value split cpu
            func x split task; func y split cgroup; func z split cgroup 2
            func v split comm; func u split blame cgroup 1
            func w split off; name value filter pid 1; func x filter cpu 0
            func y filter cgroup /a\040b\073\043; func z filter off''')
        saved, settings = procfs.read('control'), procfs.sites('test_spans')
        self.assertEqual(len(rules()), 16)
        control('defaults')
        self.assertEqual(rules(), [])
        control(saved)
        self.assertEqual(procfs.read('control'), saved)

        def without_generation(sites):
            return [dict(site, gen=0) for site in sites]
        self.assertEqual(without_generation(procfs.sites('test_spans')),
                         without_generation(settings))


class Later(Case):
    def assertReadsBack(self, *expected):
        for _ in range(2):
            self.assertEqual([rule for rule, _ in rules()], list(expected))
            control('defaults\n' + procfs.read('control'))

    def test_cgroup_with_systemds_escape(self):
        self.need('CGROUPS')
        path, rule = r'/a\x2db.slice', r'filter cgroup /a\134x2db.slice'
        self.assertIn("add 'later'", self.refuse(f'filter cgroup {path}'))
        control(f'filter cgroup {path} later')
        self.assertReadsBack(rule + ' later')
        self.make_cgroup('/a-b.slice')
        self.make_cgroup(path)
        for ns, cgroup in (1, '/a-b.slice'), (10, path):
            guest.enter_cgroup(cgroup)
            spans.record(ns)
        only(procfs.stats(), name='value', total_ns=10)
        for typed in path, f"'/sys/fs/cgroup{path}/'", '0::' + path:
            control('filter cgroup ' + typed)
            self.assertReadsBack(rule)

    def test_cgroup_is_the_writers(self):
        self.make_cgroup('/box')
        libc = guest.libc()

        def inside():
            guest.enter_cgroup('/box')
            self.assertEqual(libc.unshare(CLONE_NEWCGROUP), 0)
            control('filter cgroup /app later')
        self.assertEqual(guest.in_child(inside), 'None')
        self.assertReadsBack('filter cgroup /box/app later')

    def test_module(self):
        self.need('CODETAG_TIME_STATS_CALLS')
        self.addCleanup(loadable.unload)
        rule = 'probe test_load:time_out'
        self.assertIn("add 'later'", self.refuse(rule))
        self.assertIn('unknown', self.refuse('probe time_out later'))
        control('probe test-load.ko:time_out() later')
        self.assertReadsBack(rule + ' later')
        loadable.load()
        loadable.time_out(MS)
        only(procfs.stats(), kind='call', module='test_load', count=1)
        self.assertReadsBack(rule)
        loadable.unload()
        self.assertReadsBack(rule + ' later')


class Mistakes(Case):
    def test_last_error_names_the_word(self):
        for command, word in MISTAKES.items():
            with self.subTest(command):
                error = self.refuse(command)
                self.assertRegex(error, word)
                self.assertIn('expected', error)

    def test_bad_write_changes_nothing(self):
        control('name value threshold 5s; name kept off')
        spans.record(1)

        def state():
            now = status()
            return (rules(), only(procfs.histograms(), name='value'),
                    now.state, now.memory_limit_bytes, now.resets)
        before = state()
        good = ('reset; name value off; name kept forget; defaults; disable; '
                'limit memory 1M; split cpu\n')
        for mistake in MISTAKES:
            with self.subTest(mistake):
                self.refuse(good + mistake + '\nname after off')
        self.assertEqual(state(), before)

    def test_raw_bytes_do_not_reach_status(self):
        # status() refuses a raw byte and a line that is not its own.
        for junk in (b'\x1b[2J\xff', b'off\0junk', rb'bo\012gus',
                     b'x' * 4096, b'\xef\xbb\xbf\xef\xbb'):
            self.assertIn('expected', self.refuse(junk))
            self.assertEqual(status().keys(), self.before.keys())
        self.assertEqual(rules(), [])

    def test_longest_write(self):
        control('name a off'.ljust(4096))
        self.refuse('name b off'.ljust(4097), errno.E2BIG)
        self.assertEqual(rules(), [('name a off', 0)])

    def test_limit_on_rules(self):
        limit = self.before.rules_limit
        control(';'.join(f'name n{i} off' for i in range(limit - 1)))
        self.assertIn(str(limit), self.refuse('name x off; name y off'))
        self.assertEqual(status().rules, limit - 1)
        control('name x off')
        self.refuse('name y off')
        control('name x on')
        control('name x forget; name y off')
        self.assertEqual(len(rules()), limit)

    def test_kind_that_was_left_out_names_its_option(self):
        kinds = procfs.kinds()
        self.assertCountEqual(kinds, [
            *OPTIONS, 'request', *['wait', 'iwait'] * procfs.is_module()])
        for kind, option in OPTIONS.items():
            option = 'CODETAG_TIME_STATS_' + option
            self.assertFields(kinds[kind], state='off',
                              available=int(option in guest.config()))
            if not kinds[kind].available:
                self.assertIn(option, self.refuse(f'kind {kind} on'))
                control(f'kind {kind} off')


class Switches(Case):
    def test_master_switch(self):
        spans.record(1)
        control('disable')
        self.assertEqual(status().state, 'disabled')
        spans.record(1)
        spans.finish_twice(1)
        spans.two_scopes(1)
        self.assertEqual(only(procfs.stats(), module='test_spans').count, 1)
        control('disable; enable; enable')
        self.assertEqual(status().state, 'enabled')
        spans.record(1)
        only(procfs.stats(), name='value', count=2)

    def test_reset_reaches_only_what_it_selects(self):
        spans.record(1)
        spans.record_unnamed(1)
        control('name value threshold 1s; name value reset')
        self.assertEqual(only(procfs.stats(), module='test_spans').func,
                         'record_unnamed')
        self.assertEqual(rules(), [('name value threshold 1s', 1)])

    def test_reset_of_a_kind_is_dated(self):
        began = time.monotonic_ns()
        control('kind timer reset; kind lock func nowhere reset')
        after = procfs.status()
        self.assertBetween(after.since_ns_timer, began, time.monotonic_ns())
        self.assertEqual(after.since_ns_lock, self.before.since_ns_lock)
        self.assertLess(0, after.since_ns_lock)

    def test_reset_while_events_arrive(self):
        """Each event is counted whole or dropped whole."""
        running = True

        def record():
            while running:
                spans.record(1000, 999)
        for _ in range(5):
            running = True
            thread = guest.Thread(record, cpu=os.cpu_count() - 1)
            try:
                control('name value reset')
            finally:
                running = False
            thread.result()
            spans.record(1000)
            row, = matching(procfs.histograms(), name='value')
            self.assertFields(row, total_ns=1000 * row.count, min_ns=1000,
                              max_ns=1000)

    def interrupts_of(self, cpu):
        """Counts those that other CPUs sent."""
        names = 'Function call', 'TLB', 'IRQ work', 'Rescheduling'
        return sum(int(line.split()[1 + cpu]) for line in
                   guest.read_file('/proc/interrupts').splitlines()
                   if any(name in line for name in names))

    def test_on_and_off_interrupt_no_other_cpu(self):
        self.need('JUMP_LABEL', cpus=2)
        if procfs.is_module() and 'PREEMPT_RT' in guest.config():
            self.skipTest('the module waits for a grace period, for which '
                          'PREEMPT_RT wakes a thread on each CPU')
        self.pin(0)
        # An idle CPU is spared some interrupts that a busy one would get.
        busy = subprocess.Popen(['sh', '-c', 'echo; while :; do :; done'],
                                stdout=subprocess.PIPE)
        self.addCleanup(busy.communicate)
        self.addCleanup(busy.kill)
        os.sched_setaffinity(busy.pid, {1})
        busy.stdout.read(1)

        def interrupts_from(*commands):
            before = self.interrupts_of(1)
            for command in commands:
                control(command)
            return self.interrupts_of(1) - before

        # Others send a few too, but cannot hide one that comes every time.
        guest.eventually(lambda: not interrupts_from(
            'off', 'on', 'kind span off', 'kind *wait off', 'kind span on',
            'kind *wait on', 'defaults'), 'a round without an interrupt')
        if 'X86' in guest.config():
            self.assertGreater(interrupts_from('disable', 'enable'), 1)
