# SPDX-License-Identifier: GPL-2.0
"""preempted and throttled, against the scheduler's own sums."""
import os
import signal
import time

import culprits
import guest
from culprits import by_part, total_ns
from guest import CGROUP_ROOT, MS, SECOND, US, read_file, spin
from procfs import control
from stops import noisy

TILES = 'sleep', 'isleep', 'wakeup', 'preempted', 'throttled'


def schedstat(pid):
    """Returns the time on a CPU, and the time spent waiting for one."""
    return tuple(map(int, read_file(f'/proc/{pid}/schedstat').split()[:2]))


def throttled_ns(cgroup):
    fields = read_file(f'{CGROUP_ROOT}{cgroup}/cpu.stat').split()
    return int(fields[fields.index('throttled_usec') + 1]) * US


class Preempted(culprits.Case):
    @noisy(slack_ms=50)
    def test_against_schedstat_and_blamed_on_the_other(self):
        self.need('SCHED_INFO')
        victim = self.fork(spin, comm=b'victim', cpu=0)
        self.fork(spin, comm=b'hog', cpu=0)
        control(f'kind preempted on; kind preempted filter pid {victim}; '
                'kind preempted split blame')

        def stop():
            """So that both are read at one moment, however long that takes."""
            os.kill(victim, signal.SIGSTOP)
            os.waitpid(victim, os.WUNTRACED)
        stop()
        control('reset')
        before = schedstat(victim)[1]
        os.kill(victim, signal.SIGCONT)
        time.sleep(2)
        stop()
        waited = schedstat(victim)[1] - before
        self.assertNear(total_ns(kind='preempted'), waited, 0.1)
        self.assertBlamed('task:hog', 0.8, kind='preempted', site='class:fair')

    @noisy(slack_ms=50)
    def test_time_off_the_cpu_is_tiled(self):
        def work():
            while True:
                end = time.monotonic() + 0.02
                while time.monotonic() < end:
                    pass
                time.sleep(0.01)
        self.need('CFS_BANDWIDTH')
        self.make_cgroup('/tiled', cpu_max='20000 100000')
        self.fork(spin, cpu=0)
        pid = self.fork(work, cpu=0, cgroup='/tiled')
        control(''.join(f'kind {kind} on; kind {kind} filter pid {pid}; '
                        for kind in TILES))

        def cpu_and_wall():
            clock = (~pid << 3) | 2  # As clock_getcpuclockid() makes it.
            return time.clock_gettime_ns(clock), time.monotonic_ns()
        control('reset')
        ran, began = cpu_and_wall()
        time.sleep(3)
        ran_now, now = cpu_and_wall()
        rows = culprits.rows()
        times = {kind: sum(row.total_ns for row in rows if row.kind == kind)
                 for kind in TILES}
        self.assertTrue(all(times[kind] for kind in TILES[1:]), times)
        # A wake-up without quota is the one overlap.
        off_cpu = now - began - (ran_now - ran)
        self.assertBetween(sum(times.values()), 0.9 * off_cpu,
                           1.05 * off_cpu + times['wakeup'], times)


class Throttled(culprits.Case):
    def setUp(self):
        self.need('CFS_BANDWIDTH')
        super().setUp()

    def throttle(self, threads, nested):
        # UML's scheduler counts in ticks, and is up to 10 ms off each period.
        quota = 40000 if 'UML' in guest.config() else 20000
        self.make_cgroup('/pod', cpu_max=f'{quota} {5 * quota}')
        cgroup = '/pod/app' if nested else '/pod'
        if nested:
            self.make_cgroup(cgroup, cpu_weight=100)
        control('kind throttled on; kind preempted on; '
                'kind throttled split task; kind preempted split task; '
                'kind throttled threshold 10ms')
        # A pipe each: its readers wake one another in turn, periods apart.
        pipes = [os.pipe() for _ in range(threads)]
        for fd in sum(pipes, ()):
            self.addCleanup(os.close, fd)

        def spin_until_told(reader):
            end = int(os.read(reader, 20))
            while time.monotonic_ns() < end:
                pass
        pids = [self.fork(lambda: spin_until_told(reader), cgroup=cgroup,
                          cpu=os.cpu_count() - 1) for reader, _ in pipes]
        time.sleep(0.3)
        control('reset')
        before = throttled_ns('/pod')
        end = time.monotonic_ns() + 3 * SECOND
        for _, writer in pipes:
            os.write(writer, b'%20d' % end)
        for pid in pids:
            os.waitpid(pid, 0)
        theirs = throttled_ns('/pod') - before
        ours, rest = by_part(kind='throttled'), by_part(kind='preempted')
        self.assertGreater(theirs, SECOND)
        for pid in pids:
            self.assertNear(ours[f'task:{pid}'], theirs, 0.1)
            self.assertLess(rest[f'task:{pid}'], theirs / 2)
        self.assertEqual({outlier.blame for outlier in self.new_outliers()},
                         {'quota:/pod'})

    @noisy(slack_ms=50)
    def test_one_thread(self):
        self.throttle(1, nested=False)

    @noisy(slack_ms=50)
    def test_four_threads_on_one_cpu_under_a_parents_limit(self):
        self.throttle(4, nested=True)

    def test_wakeup_without_quota_is_the_quotas_fault(self):
        def nap():
            while True:
                time.sleep(0.05)
        self.make_cgroup('/pod', cpu_max='20000 500000')
        self.use_shipped_rules()
        self.fork(spin, comm=b'hog', cpu=0)
        self.fork(spin, cpu=0, cgroup='/pod')
        pid = self.fork(nap, cpu=0, cgroup='/pod')
        # There it gets its CPU, and is stopped on its way to user space.
        kind = 'throttled' if guest.throttles_each_task() else 'wakeup'

        def late_wakeups():
            late = [outlier for outlier in self.new_outliers(
                kind=kind, pid=pid) if outlier.duration_ns > 300 * MS]
            return late if len(late) > 2 else None
        late = guest.eventually(late_wakeups, 'late wake-ups')
        self.assertEqual({outlier.blame for outlier in late}, {'quota:/pod'})
        self.assertGreater(by_part(kind=kind)['blame:quota:/pod'], 900 * MS)

    @noisy(slack_ms=50)
    def test_stay_of_hundreds_of_periods(self):
        def spin_when_there_is_nothing_else():
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
            spin()
        cpu = os.cpu_count() - 1
        self.make_cgroup('/pod', cpu_max='4000 20000')
        control('kind throttled on; kind preempted on; '
                'kind throttled threshold 1s; kind preempted split task; '
                'kind throttled split task')
        pid = self.fork(spin_when_there_is_nothing_else, cpu=cpu,
                        cgroup='/pod')
        rival = self.fork(lambda: (os.nice(-20), spin()), cpu=cpu,
                          cgroup='/pod')
        time.sleep(4)
        guest.reap(rival)
        guest.reap(pid)
        # It is out of quota for four fifths of the time.
        self.assertGreater(by_part(kind='throttled')[f'task:{pid}'],
                           2 * SECOND)
        # There it has to run in each period, in order to be stopped.
        if not guest.throttles_each_task():
            self.assertGreater(max(outlier.duration_ns for outlier in
                                   self.new_outliers(pid=pid)), 2 * SECOND)
        self.assertLess(by_part(kind='preempted')[f'task:{pid}'], 2 * SECOND)

    def test_quota_keeps_its_name_when_the_cgroup_is_gone(self):
        os.mkdir(CGROUP_ROOT + '/a b')
        guest.write_file(CGROUP_ROOT + '/cgroup.subtree_control', '+cpu')
        guest.write_file(CGROUP_ROOT + '/a b/cpu.max', '20000 100000')
        control('kind throttled on; kind throttled split blame')
        pid = self.fork(spin, cgroup='/a b')
        guest.eventually(lambda: total_ns(kind='throttled') > 100 * MS,
                         'the quota to run out')
        guest.reap(pid)
        guest.remove_cgroup('/a b')
        self.assertBlamed(r'quota:/a\040b', 0.99, kind='throttled')
