# SPDX-License-Identifier: GPL-2.0
"""A hang is visible while it lasts."""
import os
import time

import guest
import procfs
import waiters
from guest import MS, matching, only
from procfs import control, pending


class Pending(waiters.Case):
    def assertAges(self, scene, **fields):
        """The age counts from the start, not from the first look."""
        began = time.monotonic_ns()
        pid = self.start(scene)
        for naps in 1, 2:
            time.sleep(0.05)
            wait = only(pending(), pid=pid)
            self.assertBetween(wait.age_ns, naps * 50 * MS,
                               time.monotonic_ns() - began)
        self.assertFields(wait, comm='waiter', **fields)
        return pid

    def test_wait_shows_with_its_age(self):
        pid = self.assertAges(
            'plain_wait', kind='wait', module='test_waits', func='plain_wait',
            **guest.wait_at('scenes.c', '\twait_event(w->wq'))
        self.assertEqual(matching(procfs.stats(), func='plain_wait'), [])
        self.finish(pid)
        self.assertEqual(self.pending_of(pid), [])

    def test_age_survives_wakeups_and_reset(self):
        pid = self.start('plain_wait')
        time.sleep(0.05)
        guest.waits.poke(pid, 2)
        control('reset')
        self.assertGreater(only(pending(), pid=pid).age_ns, 49 * MS)

    def test_oldest_first_and_the_idle_last(self):
        pids = []
        for scene in 'idle_wait', 'plain_wait', 'doze', 'plain_wait':
            pids.append(self.start(scene))
            time.sleep(0.2)  # An estimate may be off by the task's last run.
        self.assertEqual([wait.pid for wait in pending() if wait.pid in pids],
                         pids[1:] + pids[:1])

    def test_tasks_blocked_on_locks_show_with_their_stack(self):
        self.start('hold_locks')
        pids = {scene: self.start(scene)
                for scene in (*waiters.LOCK_TAKERS, 'doze_killably')}
        waits = pending()
        page = only(waits, pid=pids.pop('take_page'), kind='wait')
        self.assertIn('folio', page.func)
        for scene, pid in pids.items():
            wait = only(waits, pid=pid)
            self.assertFields(wait, kind='sleep', approx=1)
            self.assertIn(f'{scene}[test_waits]', wait.frames)
            self.assertNotIn('__schedule', wait.frames)

    def test_sleep_has_an_age_while_that_kind_is_on(self):
        self.need('CODETAG_TIME_STATS_SCHED')
        earlier = self.start('doze')
        control('kind sleep on')
        self.assertAges('doze', kind='sleep', approx=None)
        self.assertFields(only(pending(), pid=earlier), approx=1)

    def test_age_is_estimated_without_that_kind(self):
        began = time.monotonic_ns()
        pid = self.start('doze')
        time.sleep(0.3)
        wait = only(pending(), pid=pid, approx=1)
        self.assertBetween(wait.age_ns, 280 * MS,
                           time.monotonic_ns() - began + 20 * MS)

    def test_lock_and_its_owner(self):
        self.need(without=['PREEMPT_RT'])
        for rule in 'defaults', 'kind lock on':
            control(rule)
            holder = self.start('hold_locks')
            pids = [self.start(scene) for scene in (
                'take_mutex', 'take_mutex', 'take_rwsem', 'take_semaphore')]
            # Only the tracepoint may say which lock it is.
            owner = None if rule == 'defaults' else holder
            waits = pending()
            self.assertEqual(
                [(only(waits, pid=pid).lock, only(waits, pid=pid).owner)
                 for pid in pids],
                [('mutex', owner), ('mutex', owner), ('rwsem-read', owner),
                 ('semaphore', None)], rule)
            guest.waits.stop_all()

    def test_owner_is_unknown_if_the_probes_were_away_meanwhile(self):
        self.need('CODETAG_TIME_STATS_STALLS', without=['PREEMPT_RT'])
        self.start('hold_locks')
        control('kind lock on')
        pid = self.start('take_mutex')
        control('kind lock off')
        control('kind lock on')
        self.assertFields(only(pending(), pid=pid), lock='mutex', owner=None)

    def test_tasks_that_exit_while_they_are_looked_at(self):
        def come_and_go():
            while True:
                guest.in_thread(time.sleep, 0.001)
        self.fork(come_and_go)
        for _ in range(200):
            self.assertNotIn('?', [wait.site for wait in pending()])

    def test_frozen_task(self):
        self.make_cgroup('/ice')
        pid = self.fork(lambda: time.sleep(600), cgroup='/ice')
        self.assertEqual(self.pending_of(pid), [])
        guest.write_file(guest.CGROUP_ROOT + '/ice/cgroup.freeze', 1)
        guest.eventually(lambda: matching(pending(), pid=pid, frozen=1),
                         'a frozen task')

    def test_frozen_file_system(self):
        folder = self.mount('ext4', self.disk())
        guest.run('fsfreeze', '-f', folder)
        pid = self.fork(lambda: os.mkdir(folder + '/new'))
        self.addCleanup(guest.run, 'fsfreeze', '-u', folder)
        guest.eventually(lambda: [
            wait for wait in matching(pending(), pid=pid,
                                      lock='percpu-rwsem-read')
            if wait.age_ns > 100 * MS], 'a writer with its age')

    def test_idle_sleeps_and_open_spans_are_not_listed(self):
        pids = self.start('doze_interruptibly'), self.start('doze_idly')
        self.assertNotEqual(guest.spans.now(), 0)
        self.assertEqual([wait for wait in pending()
                          if wait.pid in (*pids, os.getpid())], [])

    def test_wait_that_is_not_timed_shows_as_a_sleep(self):
        control('disable')
        wait, = self.pending_of(self.start('plain_wait'))
        self.assertEqual(wait.kind, 'sleep')
        self.assertIn('plain_wait[test_waits]', wait.frames)

    def test_hostile_task_names(self):
        for name in guest.HOSTILE_NAMES:
            wait = self.block_on_pipe(comm=name)
            self.assertEqual(wait.comm, procfs.escape(name))
