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
            line=guest.line_of('scenes.c', '\twait_event(w->wq'))
        self.assertEqual(matching(procfs.stats(), func='plain_wait'), [])
        self.finish(pid)
        self.assertEqual(self.pending_of(pid), [])

    def test_age_survives_wakeups_and_reset(self):
        pid = self.start('plain_wait')
        time.sleep(0.05)
        guest.waits.poke(pid, 2)
        control('reset')
        self.assertGreater(only(pending(), pid=pid).age_ns, 49 * MS)

    def test_oldest_first_then_unknown_then_idle(self):
        idle, old, unknown, young = map(
            self.start, ('idle_wait', 'plain_wait', 'doze', 'plain_wait'))
        expected = [old, young, unknown, idle]
        self.assertEqual([wait.pid for wait in pending()
                          if wait.pid in expected], expected)

    def test_tasks_blocked_on_locks_show_with_their_stack(self):
        self.start('hold_locks')
        pids = {scene: self.start(scene)
                for scene in (*waiters.LOCK_TAKERS, 'doze_killably')}
        waits = pending()
        for scene, pid in pids.items():
            wait = only(waits, pid=pid)
            self.assertFields(wait, kind='sleep', age_ns=None)
            self.assertIn(f'{scene}[test_waits]', wait.frames)
            self.assertNotIn('__schedule', wait.frames)

    def test_sleep_has_an_age_while_that_kind_is_on(self):
        self.need('CODETAG_TIME_STATS_SCHED')
        earlier = self.start('doze')
        control('kind sleep on')
        self.assertAges('doze', kind='sleep')
        self.assertIsNone(only(pending(), pid=earlier).age_ns)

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
