# SPDX-License-Identifier: GPL-2.0
"""Contended locks, and their holders."""
import mmap
import os
import time

import culprits
import ftrace
import guest
from culprits import rows
from guest import MS, SECOND, Thread, only, stalls
from procfs import LOCK_TYPES, control
from stops import noisy

# What has to be held for a type to be contended, if not itself.
RIVALS = {'rwsem-read': 'rwsem-write', 'rwsem-write': 'rwsem-read',
          'percpu-rwsem-read': 'percpu-rwsem-write',
          'rwlock-read': 'rwlock-write', 'rwlock-write': 'rwlock-read'}


class Locks(culprits.Case):
    modules = (stalls,)

    def setUp(self):
        self.need(culprits.STALLS, without=['PREEMPT_RT'])
        super().setUp()
        control('kind lock module test_stalls on; kind lock split blame')

    def contend(self, type, hold_ns, waiters=1):
        """Returns how long each waiter took."""
        apart = type == 'spinlock' or type.startswith('rwlock')
        threads = [Thread(stalls.take, LOCK_TYPES.index(type), comm=b'waiter',
                          cpu=cpu if apart else None)
                   for cpu in range(waiters)]
        time.sleep(0.05)
        guest.in_thread(stalls.hold, LOCK_TYPES.index(RIVALS.get(type, type)),
                        hold_ns, waiters, comm=b'holder',
                        cpu=waiters if apart else None)
        return [thread.result() for thread in threads]

    def check(self, type, blame, waiters=1):
        control('kind lock reset')
        took = max(self.contend(type, 200 * MS, waiters))
        row = only(rows(kind='lock'), type=type, module='test_stalls')
        self.assertRegex(row.site, r'^(with_lock|percpu_down_read)[\w.]*\+0x')
        self.assertFields(row, count=1, worst_comm='waiter')
        self.assertBetween(row.max_ns, 100 * MS, took)
        self.assertEqual(row.parts['blame:' + blame].max_ns, row.max_ns)
        self.assertLessEqual(len(row.parts), row.count)

    @noisy(slack_ms=25)
    def test_each_sleeping_type(self):
        for type in LOCK_TYPES[:7]:
            self.check(type, 'task:holder')

    def test_free_lock_is_no_event(self):
        """Lockdep announces each mutex, and 6.1 each per-CPU writer."""
        for type in range(7):
            stalls.hold(type, MS, 0)
        self.assertEqual(rows(kind='lock', module='test_stalls'), [])

    @noisy(slack_ms=25)
    def test_rwlocks(self):
        self.need('QUEUED_RWLOCKS', cpus=2)
        for type in 'rwlock-read', 'rwlock-write':
            self.check(type, 'unknown')

    @noisy(slack_ms=25)
    def test_spinlock(self):
        """Only the second waiter queues, and passes the tracepoints."""
        self.need('QUEUED_SPINLOCKS', cpus=3, without=['PARAVIRT'])
        self.check('spinlock', 'unknown', waiters=2)

    def test_queue_blames_the_holder_at_its_head(self):
        for type in 'mutex', 'rwsem-write':
            self.contend(type, SECOND, 5)
            self.assertBlamed('task:holder', kind='lock', type=type)

    @noisy(slack_ms=25)
    def test_against_the_tracepoints(self):
        ftrace.enable(self, 'lock/contention_end', 'comm == "waiter"')
        ftrace.enable(self, 'lock/contention_begin', 'comm == "waiter"')
        took = [ns for _ in range(3)
                for ns in self.contend('mutex', 90 * MS, 2)]
        locks = [event.split()[0] for event in ftrace.events('contention_end')]
        row = only(rows(kind='lock', type='mutex'))
        self.assertEqual(row.count, 6)
        self.assertIn(6, map(locks.count, locks))
        self.assertNear(row.total_ns, sum(took), 0.1)

    @noisy(slack_ms=10)
    def test_monitor_that_reads_smaps_holds_up_mmap(self):
        self.need('PROC_PAGE_MONITOR', cpus=2, without=['KASAN'])
        me = os.getpid()
        ballast = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
        self.addCleanup(ballast.close)

        def monitor():
            while True:
                guest.read_file(f'/proc/{me}/smaps')
        self.fork(monitor, comm=b'monitor', cpu=1)
        self.pin(0)
        control(f'kind lock on; kind lock filter pid {me}')

        def held_up():
            for _ in range(200):
                mmap.mmap(-1, 4096, mmap.MAP_PRIVATE).close()
            return culprits.by_part(kind='lock', type='rwsem-write')[
                'blame:task:monitor'] > 50 * MS
        guest.eventually(held_up, 'mmap() to wait for the monitor')
        self.assertBlamed('task:monitor', 0.5, kind='lock', type='rwsem-write')
