# SPDX-License-Identifier: GPL-2.0
"""Each wait is one event, at its caller's line."""
import fcntl
import os
import re
import socket
import struct
import time

import guest
import procfs
import waiters
from guest import MS, eventually, loadable, matching, only, waits
from procfs import control, histograms, stats
from stops import noisy
from waiters import ERESTARTSYS

HOLD_MS = 50


class Listed:
    """A line of wait_list.h, and what its words say about that wait."""

    def __init__(self, line, text):
        def says(words):
            return bool(re.search(words, text))

        self.line, self.text = line, text
        interruptible = says('_interruptible|_freezable|TASK_INTERRUPTIBLE|'
                             'w->state')
        self.kind = 'iwait' if interruptible or says('(?i)_idle') else 'wait'
        self.takes_signals = interruptible or says('(?i)killable')
        self.has_timeout = says('timeout')
        self.ends_when_woken = says('wait_woken')
        # The locked forms sleep without a second look at their condition.
        self.rechecks = says(r'ready\(w\)') and not says('_locked')
        self.counts_down = self.has_timeout and not says('hrtimeout|on_bit')
        self.timed_out = (-62 if says('hrtimeout') else
                          -11 if says('on_bit') else 0)
        self.interrupted = -4 if says('on_bit') else -ERESTARTSYS


def listed():
    return [Listed(line, text) for line, text in
            enumerate(guest.source_lines('wait_list.h'), 1)
            if re.match(r'(VOID_)?WAIT\(', text)]


class EveryWait(waiters.Case):
    """Runs all the listed waits at once, each in a thread of its own."""

    def start_all(self, chosen, **options):
        """Returns the waits by pid."""
        self.assertGreater(len(chosen), 20)
        # The parts show every row that a waiter adds to, in any file.
        control('kind *wait split task')
        return {self.start(wait.line, **options): wait for wait in chosen}

    def events_by_pid(self):
        events = {}
        for row in histograms():
            for part in row.parts.values():
                events.setdefault(part.key, []).append((row, part))
        return lambda pid: events.get(f'task:{pid}', [])

    def assertOneEventEach(self, started, least_ns):
        events_of = self.events_by_pid()
        for pid, wait in started.items():
            with self.subTest(wait.text):
                self.assertEqual(
                    [(row.module, row.func, row.kind, row.count)
                     for row, _ in events_of(pid)],
                    [('test_waits', f'wait_at_{wait.line}', wait.kind, 1)])
                if not procfs.is_module():
                    row = events_of(pid)[0][0]
                    self.assertEqual((os.path.basename(row.file), row.line),
                                     ('wait_list.h', wait.line))
                self.assertBetween(events_of(pid)[0][1].total_ns, least_ns,
                                   waits.elapsed_ns(pid))
        self.assertEqual([wait for wait in procfs.pending()
                          if wait.pid in started], [])

    def assertResults(self, started, expected):
        """The wrappers must hand on what the waits return."""
        for pid, wait in started.items():
            result = waits.join(pid)
            with self.subTest(wait.text):
                self.assertTrue(expected(wait, result), result)

    def release_all(self, started):
        for pid in started:
            waits.release(pid)
        self.assertResults(started, lambda wait, result:
                           result > 0 if wait.counts_down else result == 0)

    def test_normal_path(self):
        started = self.start_all(listed())
        time.sleep(HOLD_MS / 1000)
        self.release_all(started)
        self.assertOneEventEach(started, HOLD_MS * MS)

    def test_woken_five_times_is_one_event(self):
        started = self.start_all([wait for wait in listed()
                                  if not wait.ends_when_woken])
        for _ in range(5):
            time.sleep(HOLD_MS / 5000)
            for pid in started:
                waits.poke(pid, 1)
        self.assertLessEqual(set(started), {
            wait.pid for wait in procfs.pending() if 'wait' in wait.kind})
        self.release_all(started)
        self.assertGreaterEqual(min(map(waits.switches, started)), 6)
        self.assertOneEventEach(started, HOLD_MS * MS)

    def test_signal_path(self):
        started = self.start_all([wait for wait in listed()
                                  if wait.takes_signals])
        time.sleep(HOLD_MS / 1000)
        for pid in started:
            waits.kill(pid)
        self.assertResults(started, lambda wait, result:
                           wait.ends_when_woken or result == wait.interrupted)
        self.assertOneEventEach(started, HOLD_MS * MS)

    def test_timeout_path(self):
        started = self.start_all([wait for wait in listed()
                                  if wait.has_timeout], timeout_ms=400)
        self.assertResults(started,
                           lambda wait, result: result == wait.timed_out)
        # Jiffies lag on a busy host, and then a time-out comes early.
        self.assertOneEventEach(started, 100 * MS)

    def never_sleeps(self, chosen, **options):
        started = self.start_all(chosen, **options)
        for pid in started:
            waits.join(pid)
        events_of = self.events_by_pid()
        # Some call schedule() even so, which may hand the CPU to another.
        awake = [pid for pid in started if not waits.switches(pid)]
        self.assertGreater(len(awake), len(started) / 2)
        self.assertEqual([started[pid].text for pid in awake
                          if events_of(pid)], [])
        self.assertEqual([wait for wait in procfs.pending()
                          if wait.pid in started], [])

    def test_ready_at_once_is_no_event(self):
        self.never_sleeps(listed(), outset=waiters.READY)

    def test_ready_once_queued_is_no_event(self):
        self.never_sleeps([wait for wait in listed() if wait.rechecks],
                          outset=waiters.READY_ON_RECHECK)

    def test_signal_already_pending_is_no_event(self):
        self.never_sleeps([wait for wait in listed() if wait.takes_signals],
                          outset=waiters.SIGNALLED)

    def test_zero_timeout_is_no_event(self):
        self.never_sleeps([wait for wait in listed() if wait.has_timeout],
                          timeout_ms=0)

    def test_each_is_pending_once(self):
        started = self.start_all(listed())
        self.assertCountEqual(
            [(wait.pid, wait.kind, wait.func) for wait in procfs.pending()
             if wait.pid in started],
            [(pid, wait.kind, f'wait_at_{wait.line}')
             for pid, wait in started.items()])


class Shapes(waiters.Case):
    def test_retry_is_another_wait(self):
        # Long enough for even a stalled guest to be asleep before it ends.
        waits.join(self.start('retried_wait', timeout_ms=200, depth=3))
        self.assertEqual(only(stats(), func='retried_wait').count, 3)

    def test_loop_counts_at_its_first_prepare(self):
        pid = self.start('two_prepares')
        time.sleep(HOLD_MS / 1000)
        waits.poke(pid, 3)
        self.finish(pid)
        row = only(stats(), func='two_prepares')
        self.assertFields(row, count=1, **guest.wait_at(
            'scenes.c', 'prepare_to_wait(&w->wq, &entry'))
        self.assertBetween(row.total_ns, HOLD_MS * MS, waits.elapsed_ns(pid))

    def nested(self, scene, inner_func, depth=0):
        pid = self.start(scene, depth=depth)
        eventually(lambda: len(self.pending_of(pid)) == 2, 'two waits')
        outer, inner = self.pending_of(pid)
        self.assertEqual((outer.func, inner.func), (scene, inner_func))
        time.sleep(HOLD_MS / 1000)
        self.finish(pid)
        self.assertEqual(self.pending_of(pid), [])

        rows = matching(stats(), module='test_waits', count=1)
        outer, inner = (only(rows, line=wait.line) if wait.line else
                        only(rows, site=wait.site) for wait in (outer, inner))
        self.assertBetween(inner.total_ns, HOLD_MS * MS, outer.total_ns)
        self.assertBetween(outer.total_ns, inner.total_ns,
                           waits.elapsed_ns(pid))

    def test_wait_in_the_condition_of_a_wait(self):
        self.nested('nested_waits', 'plain_wait', depth=2)

    def test_wait_in_an_open_coded_loop(self):
        self.nested('wait_in_loop', 'wait_in_loop')

    def test_waits_nested_too_deeply_are_counted(self):
        pid = self.start('nested_waits', depth=6)
        eventually(lambda: self.growth('lost_waits_nested') == 2,
                   'the fifth and the sixth wait')
        self.assertEqual(len(self.pending_of(pid)), 4)
        self.finish(pid)
        self.assertFields(only(stats(), module='test_waits'),
                          func='nested_waits', count=4)
        self.assertEqual(self.pending_of(pid), [])

    def test_wait_that_began_while_disabled_is_no_event(self):
        control('disable')
        pid = self.start('plain_wait')
        control('enable')
        self.finish(pid)
        self.assertEqual(matching(stats(), func='plain_wait'), [])

    def test_wait_that_ends_while_disabled_leaves_no_trace(self):
        pid = self.start('plain_wait')
        control('disable')
        self.finish(pid)
        control('enable')
        self.assertEqual(self.pending_of(pid), [])


class Abandoned(guest.Case):
    """A prepare_to_wait() that no finish_wait() follows."""

    def setUp(self):
        super().setUp()
        self.addCleanup(loadable.unload)

    @noisy(slack_ms=0.05)
    def test_abandoned_waits_do_not_block_later_ones(self):
        def abandon_then_wait():
            for _ in range(10):
                loadable.abandon()
            return guest.timed(loadable.time_out, 5 * MS)
        outer = guest.Thread(abandon_then_wait).result()
        rows = stats()
        self.assertBetween(only(rows, func='time_out', count=1).total_ns,
                           5 * MS, outer)
        self.assertEqual(matching(rows, func='abandon'), [])
        eventually(lambda: self.growth('lost_waits_abandoned'), 'the count')
        self.assertEqual(self.growth('lost_waits_nested'), 0)

    def test_abandoned_wait_is_not_pending(self):
        pid = self.block_on_pipe(first=loadable.abandon).pid
        only(procfs.pending(), pid=pid)

    def test_unload_after_an_abandoned_wait(self):
        pid = self.block_on_pipe(first=loadable.abandon).pid
        loadable.abandon()
        abandoned = self.growth('lost_waits_abandoned')
        loadable.unload()
        # Both tasks have let go of their pointer into the module.
        self.assertEqual(self.growth('lost_waits_abandoned') - abandoned, 2)
        self.assertTrue(guest.in_pipe_read(only(procfs.pending(), pid=pid)))
        self.assertNotIn('test_load', procfs.read('pending'))
        # The tags of this load are likely to lie where the old ones did.
        loadable.time_out(50 * MS)
        self.assertCountEqual(
            [row.func for row in matching(stats(), module='test_load',
                                          kind='wait')],
            ['load_init', 'time_out'])


class RealCallers(guest.Case):
    def block_and_wake(self, block, wake, **site):
        control('kind iwait split task')
        if procfs.is_module():
            del site['file']
        thread = guest.Thread(guest.timed, block)
        eventually(lambda: matching(procfs.pending(), pid=thread.native_id,
                                    **site), f'a wait at {site}')
        time.sleep(0.1)
        wake()
        outer = thread.result()
        part, = [part for row in histograms() for part in row.parts.values()
                 if part.key == f'task:{thread.native_id}' and
                 matching([row], **{'kind': 'iwait', **site})]
        self.assertEqual(part.count, 1)
        self.assertBetween(part.total_ns, 100 * MS, outer)

    def test_pipe_read(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.block_and_wake(lambda: os.read(reader, 1),
                            lambda: os.write(writer, b'x'), file='fs/pipe.c')

    def test_idle_unix_socket_is_no_wait(self):
        """af_unix.c passes the task's state in a variable."""
        self.need('UNIX')
        ours, theirs = socket.socketpair()
        self.addCleanup(ours.close)
        self.addCleanup(theirs.close)
        self.block_and_wake(lambda: ours.recv(1), lambda: theirs.send(b'x'),
                            file='net/unix/af_unix.c', kind='iwait')

    def test_udp_receive(self):
        self.need('INET')
        udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.addCleanup(udp.close)
        siocsifflags, iff_up = 0x8914, 1
        fcntl.ioctl(udp, siocsifflags, struct.pack('16sH22x', b'lo', iff_up))
        udp.bind(('127.0.0.1', 0))
        self.block_and_wake(lambda: udp.recv(1),
                            lambda: udp.sendto(b'x', udp.getsockname()),
                            file='net/core/datagram.c',
                            func='__skb_wait_for_more_packets')
