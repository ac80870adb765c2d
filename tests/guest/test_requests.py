# SPDX-License-Identifier: GPL-2.0
"""The kind request. tests/library has what a program does with the macros."""
import errno
import os
import random
import subprocess
import time

import guest
import procfs
import programs
from guest import MS, SECOND, eventually, in_child, matching, only
from procfs import control
from programs import Reporter, app

ALICE, BOB = 60001, 60002


def rows(**fields):
    return matching(procfs.stats(), kind='request', **fields)


def as_user(uid, function):
    def work():
        os.setuid(uid)
        return function()
    return in_child(work)


def error_of(function, *args, **keys):
    try:
        function(*args, **keys)
    except OSError as error:
        return error.errno
    return 0


class Case(guest.Case):
    def setUp(self):
        super().setUp()
        guest.libc()
        control('kind request on')


class Rows(Case):
    def test_off_until_a_rule_names_the_kind(self):
        control('defaults; on')
        self.assertEqual(procfs.kinds()['request'].state, 'off')
        app('quick', '3')
        self.assertEqual(error_of(Reporter().finish), errno.ENODATA)
        self.assertEqual(rows(), [])

    def test_processes_of_one_program_share_an_exact_row(self):
        app('quick', '30')
        app('quick', '12')
        row = only(rows(), name='quick')
        self.assertFields(row, count=42, file='app.c', module='app',
                          func='quick', uid=None)
        self.assertGreaterEqual(row.min_ns, MS)

    def test_rules_reach_it_like_any_row(self):
        control('defaults; kind request name qu* on; module app split task')
        app('quick', '3')
        app('labelled', 'x')
        row = only(procfs.histograms(), kind='request')
        self.assertFields(row, name='quick', split='task', count=3)
        control('file app.c reset')
        self.assertEqual(rows(), [])
        app('quick', '2')
        self.assertEqual(only(rows()).count, 2)

    def test_a_program_with_punctuation_is_selected_by_its_name(self):
        copy = guest.temporary('my-app3.1++')
        guest.run('cp', programs.path('app'), copy)
        control('defaults; kind request module my-app3.1++ on')
        guest.run(copy, 'quick', '2')
        app('quick', '3')
        self.assertFields(only(rows()), module='my-app3.1++', count=2)

    def test_a_label_is_kept_with_an_outlier_and_stays_text(self):
        control('kind request threshold 100ms')
        label = b'a b\nseq=1 \\ \xff\x1b[2J'
        app('labelled', label)
        outlier = only(self.new_outliers(kind='request'))
        self.assertEqual(outlier.label, procfs.escape(label))
        self.assertGreater(outlier.account[0].ns, 190 * MS)
        self.assertEqual(outlier.account[0].what, 'isleep')
        self.assertEqual(only(procfs.ledger().slow_count).count, 1)

    def test_a_long_path_keeps_its_end(self):
        Reporter().finish(file=b'/deep' * 300 + b'/last.c')
        self.assertRegex(only(rows()).file, r'^\.\.\..*/deep/last\.c$')

    def test_a_time_namespace_changes_no_duration(self):
        self.need('TIME_NS')
        guest.run('unshare', '--time', '--monotonic', '100000', '--fork',
                  programs.path('app'), 'labelled', 'x')
        self.assertBetween(only(rows()).max_ns, 200 * MS, 20 * SECOND)


class HeldUp(Case):
    def setUp(self):
        super().setUp()
        self.need('CODETAG_TIME_STATS_SCHED', 'CODETAG_TIME_STATS_WAITS')

    def test_every_sleep_inside_is_held_up_and_none_outside(self):
        def held():
            return [wait.held for wait in
                    matching(procfs.pending(), pid=server.pid) if wait.held]

        def rests():
            return [wait for wait in matching(procfs.pending(), pid=server.pid)
                    if guest.in_pipe_read(wait) and not wait.held]
        control('ledger on; kind isleep on; threshold 200ms')
        reader, back_end = os.pipe()
        self.addCleanup(os.close, back_end)
        self.addCleanup(os.close, reader)
        server = subprocess.Popen(
            [programs.path('app'), 'serves', str(reader)],
            stdin=subprocess.PIPE, pass_fds=[reader], bufsize=0)
        self.addCleanup(server.communicate)
        for _ in range(2):
            eventually(rests, 'the server to rest')
            time.sleep(0.3)
            server.stdin.write(b'x')
            self.assertEqual(eventually(held, 'the request to wait'),
                             ['request'])
            time.sleep(0.3)
            os.write(back_end, b'x')
        eventually(lambda: matching(rows(), count=2), 'both requests')

        sleeps = self.new_outliers(pid=server.pid, kind='isleep')
        self.assertEqual([sleep.held for sleep in sleeps], ['request'] * 2)
        self.assertGreater(sum(
            entry.total_ns for entry in procfs.ledger().held
            if 'held:request' in (entry.site or '')), 590 * MS)


class Distrust(Case):
    def test_anybody_may_report_and_nobody_read(self):
        self.assertEqual(as_user(ALICE, lambda: (
            bool(Reporter().finish()),
            error_of(os.read, Reporter().fd, 1),
            error_of(procfs.read, 'stats'))),
            repr((True, errno.EIO, errno.EPERM)))
        self.assertFields(only(rows()), uid=ALICE, count=1)

    def test_nobody_reaches_anothers_row(self):
        row = Reporter().finish()
        as_user(ALICE, lambda: Reporter().finish(row=row))
        as_user(BOB, lambda: Reporter().finish(name=b'x uid:60001'))
        self.assertEqual(sorted((row.uid or 0, row.count) for row in rows()),
                         [(0, 1), (ALICE, 1), (BOB, 1)])

    def test_many_sites_fill_only_their_users_room(self):
        def many():
            reporter = Reporter()
            for line in range(1, 3001):
                reporter.finish(line=line)
        idle_bytes = procfs.bytes_in_rows()
        as_user(ALICE, many)
        as_user(BOB, lambda: Reporter().finish())
        other = only(rows(), uid=ALICE, site='other')
        self.assertEqual(sum(row.count for row in rows(uid=ALICE)), 3000)
        self.assertLessEqual(len(rows(uid=ALICE)), 256)
        self.assertEqual(self.growth('lost_rows'), other.count)
        self.assertFields(only(rows(), uid=BOB), file='lies.c', count=1)

        control('reset')
        self.assertLess(procfs.bytes_in_rows(), idle_bytes + 64 * 1024)

    def test_the_ids_of_a_user_namespace_share_one_limit(self):
        def as_many_users():
            os.setuid(ALICE)
            self.assertEqual(guest.libc().unshare(0x10000000), 0)
            os.kill(os.getpid(), 19)
            reporter = Reporter()
            for uid in range(1, 301):
                os.setresuid(uid, 0, 0)
                reporter.finish()
        self.need('USER_NS')
        pid = self.fork(as_many_users)
        os.waitpid(pid, os.WUNTRACED)
        guest.write_file(f'/proc/{pid}/uid_map', '0 100000 1000')
        os.kill(pid, 18)
        os.waitpid(pid, 0)
        self.assertEqual(sum(row.count for row in rows()), 300)
        self.assertLessEqual(len(rows()), 256)
        only(rows(), site='other', uid=ALICE)

    def test_a_time_that_cannot_be_is_no_event(self):
        reporter = Reporter()
        self.assertEqual(error_of(reporter.finish,
                                  time.monotonic_ns() + 60 * SECOND),
                         errno.EINVAL)
        parents = time.monotonic_ns()
        time.sleep(0.02)
        in_child(lambda: (reporter.finish(parents), reporter.finish(1),
                          reporter.finish(2**63)))
        self.assertEqual(rows(), [])
        self.assertEqual(self.growth('lost_negative'), 0)

    def test_lies_about_times_displace_nobodys_outliers(self):
        def lie():
            reporter = Reporter()
            began = time.monotonic_ns()
            reporter.watch()
            time.sleep(0.3)
            for number in range(1000):
                reporter.finish(began, line=1 + number % 50)
        control('kind request threshold 100ms')
        app('labelled', 'honest')
        as_user(ALICE, lie)
        only(self.new_outliers(label='honest'))
        self.assertEqual(sum(entry.count for entry in
                             procfs.ledger().slow_count), 1001)
        self.assertEqual(len(self.new_outliers(kind='request')) +
                         self.growth('lost_outliers_dropped'), 1001)

    def test_fuzz(self):
        fuzz = programs.path('fuzz')
        control('threshold 1ms; kind request split task')
        probes = 'CODETAG_TIME_STATS_UPROBES' in guest.config()
        if probes:
            control(f'probe {fuzz}:probed later')
        if programs.has_user_stacks():
            control('ledger on; user_stacks on')
        done = [0, 0, 0]
        enough = [3000, probes, programs.has_user_stacks()]

        def has_done_enough():
            seed = random.randrange(2**31)
            print('# seed', seed)
            for place, count in enumerate(
                    guest.run(fuzz, '3', str(seed)).split()):
                done[place] += int(count)
            return all(map(int.__ge__, done, enough))
        eventually(has_done_enough, 'requests, placements and stacks', 150)
        procfs.read_everything()


class Probes(guest.Case):
    def setUp(self):
        super().setUp()
        self.need('CODETAG_TIME_STATS_UPROBES')
        self.probe = programs.path('app') + ':descend'

    def test_one_without_places_is_refused_unless_for_later(self):
        with self.assertRaises(OSError):
            procfs.write('probe ' + self.probe)
        self.assertIn('codetag probe', procfs.status().last_error)
        control(f'probe {self.probe} later')
        self.assertEqual(procfs.rules()[0][0], f'probe {self.probe} later')

    def test_each_call_is_a_request_until_unprobe(self):
        self.need('X86_64', 'SECCOMP_FILTER', programs=['codetag'])
        guest.run('codetag', 'probe', self.probe)
        self.assertEqual(procfs.rules()[0][0], 'probe ' + self.probe)
        app('recurses', '4')
        app('quick', '1')
        row = only(rows())
        self.assertFields(row, site=programs.path('app'), module='app',
                          func='descend', count=5)
        self.assertGreaterEqual(row.min_ns, 50 * MS)

        app('recurses', '9')
        self.assertEqual(self.growth('lost_calls'), 2)
        control('unprobe ' + self.probe)
        app('recurses', '4')
        self.assertEqual(only(rows()).count, 13)
