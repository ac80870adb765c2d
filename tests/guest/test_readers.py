# SPDX-License-Identifier: GPL-2.0
"""No reader stalls anything, and no stalled writer keeps pending silent."""
import itertools
import os
import re
import signal
import threading
import time

import guest
import procfs
from guest import CGROUP_ROOT, SECOND, loadable, read_file, spans, stalls
from procfs import control


def state_of(pid):
    return read_file(f'/proc/{pid}/stat').rpartition(') ')[2][0]


class SlowReader(guest.Case):
    modules = (spans,)

    def setUp(self):
        super().setUp()
        self.addCleanup(loadable.unload)
        control('kind span split task')
        spans.crowd(100 if 'KASAN' in guest.config() else 1000)
        for _ in range(10):
            guest.in_thread(spans.burst, 100, 20)

    def start_reader(self, cgroup=None):
        """Returns its pid, and a function that counts its finished reads."""
        reader, writer = os.pipe2(os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)

        def read_forever():
            kept = []
            while True:
                kept.append(os.open(procfs.path('histograms'), os.O_RDONLY))
                os.read(kept[-1], 1)
                os.write(writer, b'x')
                if len(kept) > 100:
                    os.close(kept.pop(0))

        def finished_reads():
            try:
                return len(os.read(reader, 65536))
            except BlockingIOError:
                return 0
        pid = self.fork(read_forever, cgroup=cgroup)
        guest.eventually(finished_reads, 'a first read')
        return pid, finished_reads

    def write_a_rule(self):
        control('name value threshold 1s; name value reset')

    def read_too(self):
        self.assertIn('name:crowd', procfs.read('stats'))

    def do_everything_else(self):
        loadable.load()
        loadable.unload()
        self.write_a_rule()
        self.read_too()

    def assertOvertaken(self, finished_reads):
        """All else gets through, over and over, during one of its reads."""
        def overtaken():
            finished_reads()
            for _ in range(3):
                self.do_everything_else()
            return not finished_reads()
        guest.eventually(overtaken, 'others to get past the reader')

    def assertWithinOne(self, stall, step, prepare=lambda: None):
        """stall() tells the reader's stalls apart, and is None in between."""
        tries = itertools.count()

        def fits():
            prepare()
            # After a miss, start with the beginning of a stall.
            stale = stall() if next(tries) else None
            began = guest.eventually(
                lambda: (now := stall()) != stale and now, 'the next stall')
            step()
            return stall() == began
        guest.eventually(fits, f'{step.__name__} to get past the reader')

    def test_under_a_cpu_quota(self):
        self.need('CFS_BANDWIDTH')
        self.make_cgroup('/slow', cpu_max='max')
        _, finished_reads = self.start_reader('/slow')
        self.set_file(CGROUP_ROOT + '/slow/cpu.max', '1000 1000000')
        self.assertOvertaken(finished_reads)

    def test_under_memory_high(self):
        """A penalty ends after 2 s however slow the machine is, and a read
        has only a few. So each step has to fit by itself."""
        # With 32 bits, the kernel's formula gives no penalty.
        self.need('MEMCG', '64BIT')
        self.make_cgroup('/slow', memory_high='max')
        pid, finished_reads = self.start_reader('/slow')
        self.set_file(CGROUP_ROOT + '/slow/memory.high', '64K')
        reads = 1
        # In Linux 7, kvmalloc() leaves its penalty for the end of the call.
        where = 'latency_read' if os.uname().release < '7' else 'over_high'

        def this_penalty():
            stack = read_file(f'/proc/{pid}/stack')
            if ('over_high' in stack and where in stack and
                    state_of(pid) == 'D'):
                return re.search(r'\nvoluntary_ctxt_switches:.*',
                                 read_file(f'/proc/{pid}/status'))[0]

        def this_read():
            nonlocal reads
            if this_penalty():
                reads += finished_reads()
                return reads

        self.assertWithinOne(this_penalty, self.write_a_rule)
        self.assertWithinOne(this_penalty, self.read_too)
        self.assertWithinOne(this_read, loadable.load, loadable.unload)
        self.assertWithinOne(this_read, loadable.unload, loadable.load)

    def test_stopped_in_the_middle_of_a_read(self):
        """A signal stops a task only between reads, but a hog anywhere."""
        self.need('PREEMPTION', cpus=2)
        self.pin(0)
        pid, finished_reads = self.start_reader()
        os.sched_setaffinity(pid, {1})
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
        hog = self.fork(guest.spin, cpu=1)
        os.setpriority(os.PRIO_PROCESS, hog, -20)
        done = threading.Event()
        turns = []

        def end_stuck_grace_periods():
            """open() and kmalloc() are RCU readers too, now and then."""
            while not done.wait(1):
                if any('rcu' in procfs.callsite(wait) and wait.kind != 'iwait'
                       and wait.age_ns > 4 * SECOND
                       for wait in procfs.pending()):
                    turns.append(read_file(f'/proc/{pid}/stack'))
                    os.kill(hog, signal.SIGSTOP)
                    time.sleep(0.1)
                    os.kill(hog, signal.SIGCONT)
        watcher = guest.Thread(end_stuck_grace_periods)
        self.addCleanup(watcher.result)
        self.addCleanup(done.set)
        self.assertOvertaken(finished_reads)
        self.assertLess(len(turns), 4, turns)

    def test_stopped_with_half_of_the_file_read(self):
        pid, _ = self.start_reader()
        os.kill(pid, signal.SIGSTOP)
        guest.eventually(lambda: state_of(pid) == 'T', 'it to stop')
        self.do_everything_else()


class StalledWriter(guest.Case):
    modules = (stalls, spans)

    def test_pending_answers_and_every_wait_is_killable(self):
        self.need('PREEMPT_RCU', cpus=2)
        self.pin(0)
        go, start = os.pipe()
        self.addCleanup(os.close, go)
        self.addCleanup(os.close, start)
        # Forked ahead, since a fork may itself need a grace period.
        pids = [self.fork(lambda: (os.read(go, 1), action())) for action in (
            lambda: control('reset'), lambda: control('reset'),
            lambda: (time.sleep(0.3), procfs.read('stats')))]
        holder = guest.Thread(stalls.hold_rcu, 15 * SECOND, cpu=1)
        self.addCleanup(holder.join)
        self.addCleanup(stalls.release_rcu)
        guest.eventually(stalls.is_held, 'the RCU reader')
        os.write(start, b'xxx')

        guest.eventually(lambda: [wait for wait in procfs.pending()
                                  if 'rcu' in procfs.callsite(wait) and
                                  wait.kind != 'iwait' and
                                  wait.age_ns > SECOND / 2], 'the writer')
        self.assertEqual(procfs.status().resets, self.before.resets)
        for pid in pids:
            self.assertEqual(os.waitpid(pid, os.WNOHANG), (0, 0))
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        stalls.release_rcu()
        self.assertTrue(holder.result(), 'they waited for the stall to end')
