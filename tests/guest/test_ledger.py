# SPDX-License-Identifier: GPL-2.0
"""Who held up whom."""
import fcntl
import itertools
import mmap
import os
import signal
import time

import culprits
import guest
import procfs
import taskstats
from guest import CGROUP_ROOT, MS, SECOND, eventually, spin, stalls
from procfs import LOCK_TYPES, control
from stops import noisy

FOR_A_CPU = 'wakeup', 'preempted', 'throttled'


def held(whats=procfs.WHATS, **fields):
    return [entry for entry in guest.matching(procfs.ledger().held, **fields)
            if entry.what in whats]


def total(entries):
    return sum(entry.total_ns for entry in entries)


def run_delay(pid='self'):
    return int(guest.read_file(f'/proc/{pid}/schedstat').split()[1])


class Case(culprits.Case):
    modules = (stalls,)

    def setUp(self):
        self.need('CGROUPS')
        super().setUp()
        self.use_shipped_rules()

    def run_and_stay(self, function, **options):
        """Returns the pid of a child that has called it, and sleeps now."""
        reader, writer = os.pipe()
        pid = self.fork(lambda: (function(), os.write(writer, b'x'),
                                 time.sleep(600)), **options)
        os.close(writer)
        with open(reader, 'rb') as pipe:
            self.assertEqual(pipe.read(1), b'x')
        return pid

    def doze_in_each(self, paths, remove, home='/'):
        last = None
        for path in paths:
            os.mkdir(CGROUP_ROOT + path)
            if not remove:
                self.addCleanup(guest.remove_cgroup, path)
            guest.enter_cgroup(path)
            if remove and last:
                guest.remove_cgroup(last)
            stalls.doze_lightly(2 * MS)
            last = path
        guest.enter_cgroup(home)
        if remove:
            guest.remove_cgroup(last)

    def assertMostly(self, entries, share, **fields):
        self.assertGreater(total(guest.matching(entries, **fields)),
                           share * total(entries), entries)


def spin_for(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


class Cpus(Case):
    def test_rule(self):
        control('defaults; reset')
        before = procfs.ledger()
        self.assertFields(before, state='off', held=[])
        control('ledger on')
        self.assertEqual(procfs.rules(), [('ledger on', 0)])
        stalls.doze(50 * MS)
        self.assertEqual(culprits.rows(kind='sleep'), [])
        control('ledger off')
        stalls.doze(SECOND)
        self.assertBetween(total(entry for entry in held(['sleep'])
                                 if 'doze' in entry.site), 45 * MS, SECOND / 2)
        control('reset')
        self.assertEqual(held(), [])
        self.assertNotEqual(procfs.ledger().gen, before.gen)

    def test_neighbour_among_ten_that_have_one_name(self):
        def serve():
            # There, the burst would delay a normal task's timer instead.
            if 'PREEMPT_RT' in guest.config():
                os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
            while True:
                time.sleep(0.001)

        def burst():
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(2))
            for number in range(600):
                spin_for((2 + number % 4) / 1000)
                time.sleep(0.002)
        cpu = os.cpu_count() - 1
        for number in range(10):
            self.make_cgroup(f'/java{number}')
            if number not in (3, 7):
                self.fork(lambda: time.sleep(600), comm=b'java', cpu=cpu,
                          cgroup=f'/java{number}')
        self.fork(serve, comm=b'java', cpu=cpu, cgroup='/java3')
        self.run_and_stay(burst, comm=b'java', cpu=cpu, cgroup='/java7')
        waits = held(FOR_A_CPU, cgroup='/java3')
        self.assertGreater(total(waits), SECOND / 2)
        self.assertMostly(waits, 0.7, blame='task:java', blame_cgroup='/java7')
        self.assertEqual(max(held(FOR_A_CPU), key=lambda entry: entry.ns
                             ).cgroup, '/java3')

    @noisy(slack_ms=20)
    def test_against_schedstat_for_tasks_that_migrate(self):
        self.need('SCHED_INFO')
        self.make_cgroup('/crowd')
        pids = [self.fork(spin, cgroup='/crowd')
                for _ in range(2 * os.cpu_count() + 1)]

        def both():
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
                os.waitpid(pid, os.WUNTRACED)
            sums = (total(held(FOR_A_CPU, cgroup='/crowd')),
                    sum(map(run_delay, pids)))
            for pid in pids:
                os.kill(pid, signal.SIGCONT)
            return sums
        ours, theirs = both()
        for turn in range(20):
            for number, pid in enumerate(pids):
                os.sched_setaffinity(pid, {(number + turn) % os.cpu_count()})
            time.sleep(0.1)
        ours_now, theirs_now = both()
        self.assertNear(ours_now - ours, theirs_now - theirs, 0.02)
        self.assertLess(total(held(FOR_A_CPU, cgroup='/crowd', blame=None)),
                        ours_now / 10)

    @noisy(slack_ms=20)
    def test_against_cpu_stat(self):
        # There the scheduler's clock, and so cpu.stat, goes by ticks.
        self.need(without=['UML'])
        self.make_cgroup('/pod', cpu_max='max')
        self.fork(spin, cpu=os.cpu_count() - 1, cgroup='/pod')
        guest.write_file(CGROUP_ROOT + '/pod/cpu.max', '20000 100000')
        time.sleep(2.5)
        guest.write_file(CGROUP_ROOT + '/pod/cpu.max', 'max')
        time.sleep(0.2)
        stat = dict(line.split() for line in guest.read_file(
            CGROUP_ROOT + '/pod/cpu.stat').splitlines())
        self.assertNear(total(held(['throttled'], cgroup='/pod',
                                   blame='quota:/pod')),
                        1000 * int(stat['throttled_usec']), 0.02)

    def test_real_time_limit(self):
        def poll():
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(99))
            spin_for(3)
        self.need(cpus=2)
        self.pin(0)
        self.make_cgroup('/audio')
        self.fork(spin, comm=b'batch', cpu=1)
        self.run_and_stay(poll, cpu=1, cgroup='/audio')
        waits = held(['preempted'], cgroup='/audio')
        self.assertGreater(total(waits), 50 * MS)
        self.assertMostly(waits, 0.5, blame='rt-limit')


class Stalls(Case):
    def test_holder_of_a_lock_in_another_cgroup(self):
        self.make_cgroup('/holder')
        self.make_cgroup('/waiter')
        mutex = LOCK_TYPES.index('mutex')
        self.fork(lambda: stalls.hold(mutex, 500 * MS, 1), comm=b'holder',
                  cgroup='/holder')
        self.run_and_stay(lambda: stalls.take(mutex), cgroup='/waiter')
        self.assertGreater(total(held(['lock'], cgroup='/waiter',
                                      blame='task:holder',
                                      blame_cgroup='/holder')), 400 * MS)

    def test_holder_without_quota_passes_the_blame_on(self):
        def hold():
            fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX)
            os.write(writer, b'x')
            spin_for(1.5)
        path = guest.temporary('lock')
        open(path, 'w').close()
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.make_cgroup('/pod', cpu_max='10000 100000')
        self.make_cgroup('/waiter')
        self.fork(hold, comm=b'holder', cgroup='/pod')
        os.read(reader, 1)
        self.run_and_stay(lambda: fcntl.flock(os.open(path, os.O_RDONLY),
                                              fcntl.LOCK_EX), cgroup='/waiter')
        self.assertMostly(held(['isleep'], cgroup='/waiter'), 0.6,
                          blame='quota:/pod')

    def test_waiting_for_work_is_not_in_it(self):
        self.make_cgroup('/idle')
        self.run_and_stay(lambda: time.sleep(0.5), cgroup='/idle')
        self.assertEqual(held(['isleep'], cgroup='/idle'), [])

    @noisy(slack_ms=20)
    def test_major_faults_against_delay_accounting(self):
        def fault():
            for page in range(150):
                memory[page * mmap.PAGESIZE]
        self.need('TASK_DELAY_ACCT', 'DM_DELAY', programs=['dmsetup'])
        self.set_file('/proc/sys/kernel/task_delayacct', 1)
        if procfs.is_module():
            guest.run('modprobe', 'dm-delay')
        guest.dmsetup('create', 'slow', '--table',
                      f'0 8192 delay {self.disk()} 0 30')
        self.addCleanup(guest.dmsetup, 'remove', '--retry', 'slow')
        with open('/dev/dm-0', 'rb') as disk:
            memory = mmap.mmap(disk.fileno(), 150 * mmap.PAGESIZE,
                               prot=mmap.PROT_READ)
        self.addCleanup(memory.close)
        memory.madvise(mmap.MADV_RANDOM)
        self.make_cgroup('/db')
        self.make_cgroup('/other')
        self.fork(lambda: time.sleep(600), cgroup='/other')
        control('reset')
        pid = self.run_and_stay(fault, cgroup='/db')

        faults = [entry for entry in held(['sleep'], cgroup='/db')
                  if 'filemap_fault' in entry.site]
        self.assertGreater(total(faults), 4 * SECOND)
        self.assertNear(total(faults), taskstats.block_io_ns(pid), 0.02)
        self.assertEqual(held(blame_cgroup='/db', cgroup='/other'), [])
        self.assertEqual(held(['sleep'], cgroup='/other'), [])

    def test_memory_high_names_the_limit(self):
        def grow():
            memory = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)
            for offset in range(0, len(memory), mmap.PAGESIZE):
                memory[offset] = 1
        self.need('MEMCG', '64BIT')
        self.make_cgroup('/high', memory_high='4M')
        self.make_cgroup('/high/app', memory_high='1G')
        self.fork(grow, cgroup='/high/app')
        least = 500 * MS if 'PSI' in guest.config() else 0
        eventually(lambda: total(held(['reclaim'], cgroup='/high/app',
                                      blame='quota:/high')) > least, 'a stall')

    def test_compaction_is_reclaim(self):
        self.need('COMPACTION')
        self.make_cgroup('/huge')
        self.run_and_stay(lambda: guest.write_file(
            '/proc/sys/vm/compact_memory', 1), cgroup='/huge')
        self.assertGreater(total(held(['reclaim'], cgroup='/huge')), 0)
        self.assertGreater(total(held(cgroup='/huge')),
                           0.98 * culprits.total_ns(site='class:compaction'))


class Room(Case):
    def test_totals_outlive_their_cgroups_under_a_low_cap(self):
        self.need(without=['KASAN'])
        # Only UML gets through so many in seconds.
        count = 3000 if 'UML' in guest.config() else 700
        self.make_cgroup('/jobs')
        guest.enter_cgroup('/jobs')
        control('defaults; ledger on; kind isleep on; '
                'kind isleep filter cgroup /jobs; reset')
        paths = [f'/jobs/{number}' for number in range(count)]
        self.doze_in_each(paths[:600], True, '/jobs')
        # On a busy host, some dozes are over before the task has slept.
        self.assertGreater(len({each.cgroup for each in held(['isleep'])}),
                           400)
        control(f'limit memory {procfs.bytes_in_rows() * 6 // 5}')
        self.doze_in_each(paths[600:], True, '/jobs')
        more = (f'/jobs/{number}' for number in itertools.count(count))

        # An entry first loses its culprit, and only later its cgroup.
        def parent_has_inherited():
            self.doze_in_each(itertools.islice(more, 50), True, '/jobs')
            return held(['isleep'], cgroup='/jobs', blame='other')
        eventually(parent_has_inherited, 'entries to go', seconds=120)
        self.assertGreater(self.growth('ledger_folded'), 0)
        control('disable')
        self.assertEqual(total(held(['isleep'])),
                         culprits.total_ns(kind='isleep', held='other'))
        self.assertGreater(total(held(['isleep'], cgroup='/jobs',
                                      blame='other')), 0)
        control('enable')

        names = (f'/next{number}' for number in range(1000))

        def next_has_its_own_entry():
            path = next(names)
            self.doze_in_each([path], True, '/jobs')
            return held(['isleep'], cgroup=path)
        eventually(next_has_its_own_entry, 'room')
