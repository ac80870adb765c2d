# SPDX-License-Identifier: GPL-2.0
"""Whatever is bounded keeps the largest and the newest, and recovers."""
import os
import time

import culprits
import guest
import procfs
from culprits import by_part, rows
from guest import MS, SECOND, eventually, matching, only, spans, stalls
from procfs import control


class Outliers(guest.Case):
    modules = (spans,)

    def test_long_one_outlasts_a_storm_of_short_ones(self):
        control('name value threshold 100ms')
        spans.record(8 * SECOND)
        time.sleep(1.1)
        spans.record(5 * SECOND)
        for _ in range(3):
            spans.record(110 * MS, 300)
            time.sleep(0.5)
        self.assertEqual(matching(self.new_outliers(),
                                  duration_ns=5 * SECOND), [])
        self.assertEqual(only(procfs.longest(), name='value').duration_ns,
                         8 * SECOND)
        peak = only(procfs.peaks(), duration_ns=5 * SECOND,
                    seq=self.before.outliers + 2)
        self.assertEqual(peak.name, 'value')
        self.assertLess(max(peak.seq for peak in procfs.peaks()),
                        procfs.outliers()[0].seq)


class Parts(culprits.Case):
    modules = (spans, stalls)

    def record_as(self, name, ns):
        guest.write_file('/proc/thread-self/comm', name)
        spans.record(ns)

    def test_names_keep_the_largest_and_the_newest(self):
        def come_and_go():
            self.record_as('large', SECOND)
            for number in range(3000):
                self.record_as(f'job{number}', 100)
                if number % 100 == 0:
                    time.sleep(0.1)
            time.sleep(0.2)
            self.record_as('newest', 1)
        control('name value split comm')
        guest.in_thread(come_and_go)
        row = only(rows(name='value'))
        self.assertEqual(row.count, 3002)
        self.assertEqual(row.parts['comm:large'].total_ns, SECOND)
        self.assertIn('comm:newest', row.parts)

    def test_new_hog_is_blamed_after_3000_names(self):
        def take_turns():
            for number in range(3000):
                guest.write_file('/proc/self/comm', f'job{number}')
                os.write(ping[1], b'x')
                os.read(pong[0], 1)

        def answer():
            while os.read(ping[0], 1):
                os.write(pong[1], b'x')
        ping, pong = os.pipe(), os.pipe()
        for end in ping + pong:
            self.addCleanup(os.close, end)
        self.use_shipped_rules()
        self.fork(answer, cpu=0)
        os.waitpid(self.fork(take_turns, cpu=0), 0)
        self.assertGreater(self.growth('parts_evicted'), 0)

        self.make_cgroup('/noisy')
        self.pin(0)
        self.fork(guest.spin, comm=b'hog', cpu=0, cgroup='/noisy')
        eventually(lambda: by_part(kind='wakeup')['blame:task:hog'], 'the hog')
        # Its cgroup's share has the same events.
        eventually(lambda: [
            row for row in rows(kind='wakeup', site='class:fair')
            if 'blame:cgroup:/noisy' in row.shares], 'its share')

    def test_shares_divide_the_tasks_by_cgroup(self):
        self.need('CGROUPS')
        control('kind isleep on; kind isleep split blame; '
                f'kind isleep filter pid {os.getpid()}')
        for path, times in ('/a', 2), ('/b', 3):
            self.make_cgroup(path)
            for _ in range(times):
                reader, writer = os.pipe()
                pid = self.fork(lambda: (time.sleep(0.2), os.write(
                    writer, b'x')), comm=b'java', cgroup=path)
                os.readv(reader, [bytearray(1)])
                os.waitpid(pid, 0)
                os.close(reader)
                os.close(writer)
        row, = [row for row in rows(kind='isleep') if 'readv' in row.site]
        self.assertEqual(row.parts['blame:task:java'].count, 5)
        self.assertEqual({key: share.count
                          for key, share in row.shares.items()},
                         {'blame:cgroup:/a': 2, 'blame:cgroup:/b': 3})

    def test_cgroup_that_is_made_again_outlives_its_twin(self):
        def record_in(path, count):
            guest.enter_cgroup(path)
            spans.record(100, count - 1)

        def live_and_die(paths, count):
            for path in paths:
                os.mkdir(guest.CGROUP_ROOT + path)
                record_in(path, count)
            guest.enter_cgroup('/')
            for path in paths:
                guest.remove_cgroup(path)
        self.need('CGROUPS')
        control('name value split cgroup')
        live_and_die(['/svc'], 200)
        self.make_cgroup('/svc')
        record_in('/svc', 10)
        before = only(rows(name='value')).parts['cgroup:/svc']
        live_and_die([f'/job{number}' for number in range(780)], 1)
        eventually(lambda: self.growth('parts_evicted'), 'eviction')
        record_in('/svc', 30)
        self.assertFields(only(rows(name='value')).parts['cgroup:/svc'],
                          gen=before.gen, count=240)

    def test_many_threads_leave_memory_to_blame(self):
        control('kind *wait off; reset; limit memory 4M; '
                'kind wakeup on; kind wakeup split blame')
        self.addCleanup(stalls.disperse)
        # Their histories would fill over half of the cap.
        self.assertEqual(stalls.gather(1500), 1500)
        control('kind isleep on; kind isleep split blame; '
                f'kind isleep filter pid {os.getpid()}')

        def waker_is_named():
            reader, writer = os.pipe()
            self.fork(lambda: (time.sleep(0.1), os.write(writer, b'x')),
                      comm=b'newcomer')
            guest.in_thread(os.read, reader, 1)
            os.close(reader)
            os.close(writer)
            return by_part(kind='isleep')['blame:task:newcomer']
        eventually(waker_is_named, 'a new thread to get a history')
