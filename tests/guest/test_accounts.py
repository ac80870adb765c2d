# SPDX-License-Identifier: GPL-2.0
"""The account of a slow event. procfs.py checks that each one adds up."""
import collections
import os
import time

import culprits
import guest
import procfs
from guest import MS, SECOND, Thread, eventually, only, spans, spin, stalls
from procfs import LOCK_TYPES, control
from stops import noisy

MUTEX = LOCK_TYPES.index('mutex')


def time_of(causes, site='', **fields):
    return sum(cause.ns for cause in guest.matching(causes, **fields)
               if site in (cause.site or ''))


def compute(ns):
    end = time.thread_time_ns() + ns
    while time.thread_time_ns() < end:
        pass


class Accounts(culprits.Case):
    modules = (spans, stalls)

    def setUp(self):
        super().setUp()
        control('ledger on; name carried threshold 1ms')

    def span(self, *steps):
        """Returns the outlier of a span around these calls."""
        stamp = spans.now()
        for step in steps:
            step()
        spans.finish(stamp)
        return self.new_outliers(name='carried')[-1]

    def assertShare(self, outlier, share, **fields):
        self.assertGreater(time_of(outlier.account, **fields),
                           share * outlier.duration_ns, outlier.account)

    def test_300_stays_on_two_cpus_inside_another_span(self):
        def many_stays():
            for number in range(300):
                if number % 10 == 0:
                    os.sched_setaffinity(0, {number // 10 % os.cpu_count()})
                slept['doze'] += guest.timed(stalls.doze, 2 * MS)
        slept = collections.Counter()
        self.pin(0)
        # Neither this nor the outer span's sleeps are part of the inner one.
        stalls.doze(100 * MS)
        outer_stamp = spans.now()
        for _ in range(20):
            slept['nap'] += guest.timed(time.sleep, 0.01)
        inner_stamp = spans.now()
        many_stays()
        spans.finish(inner_stamp)
        spans.finish(outer_stamp)

        inner, outer = self.new_outliers(name='carried')
        self.assertEqual(time_of(inner.account, site='nanosleep'), 0)
        dozed = time_of(inner.account, what='sleep', site='doze')
        self.assertBetween(dozed, 550 * MS, slept['doze'], inner.account)
        self.assertEqual(time_of(outer.account, what='sleep', site='doze'),
                         dozed)
        self.assertBetween(time_of(outer.account, what='isleep',
                                   site='nanosleep'), 190 * MS, slept['nap'])
        for outlier in inner, outer:
            self.assertEqual(time_of(outlier.account, what='unknown'), 0)

    def test_two_hogs_share_the_wait_for_the_cpu(self):
        self.make_cgroup('/a')
        self.pin(0)
        self.fork(spin, comm=b'first', cpu=0, cgroup='/a')
        self.fork(spin, comm=b'second', cpu=0)
        outlier = self.span(lambda: compute(400 * MS))
        self.assertShare(outlier, 0.2, what='running')
        self.assertShare(outlier, 0.2, what='preempted', blame='task:first',
                         blame_cgroup='/a')
        self.assertShare(outlier, 0.2, what='preempted', blame='task:second',
                         blame_cgroup='/')
        self.assertEqual(outlier.cgroup, '/')

    def test_quota(self):
        self.need('CFS_BANDWIDTH')
        self.make_cgroup('/pod', cpu_max='20000 100000')
        guest.enter_cgroup('/pod')
        outlier = self.span(lambda: compute(200 * MS))
        guest.enter_cgroup('/')
        self.assertShare(outlier, 0.6, what='throttled', blame='quota:/pod')

    @noisy(slack_ms=50)
    def test_blame_passes_through_a_worker(self):
        outlier = self.span(lambda: stalls.wait_for_work(400 * MS))
        self.assertShare(outlier, 0.8, what='sleep', site='planted_work',
                         at='work:planted_work', blame='timer', via='sleep')
        self.assertIn('wait_for_work', outlier.account[0].via_site)

    @noisy(slack_ms=50)
    def test_wait_for_a_helper_that_has_many_stays(self):
        def serve():
            os.read(ask[0], 1)
            for _ in range(100):
                took['run'] += guest.timed(compute, 2 * MS)
                took['doze'] += guest.timed(stalls.doze, 4 * MS)
            os.write(answer[1], b'x')
        took = collections.Counter()
        ask, answer = os.pipe(), os.pipe()
        for end in ask + answer:
            self.addCleanup(os.close, end)
        server = Thread(serve, comm=b'server')
        time.sleep(0.5)
        outlier = self.span(lambda: os.write(ask[1], b'x'),
                            lambda: os.read(answer[0], 1))
        server.result()
        margin = outlier.duration_ns / 20
        self.assertBetween(
            time_of(outlier.account, what='sleep', at='task:server'),
            400 * MS - margin, took['doze'] + margin, outlier.account)
        self.assertGreater(
            time_of(outlier.account, what='running', at='task:server'),
            200 * MS - margin, outlier.account)

    @noisy(slack_ms=50)
    def test_lock_leads_to_what_its_holder_did(self):
        self.need(culprits.STALLS)
        holder = Thread(stalls.hold, MUTEX, 400 * MS, 1, comm=b'holder')
        eventually(stalls.is_held, 'the holder')
        outlier = self.span(lambda: stalls.take(MUTEX))
        holder.result()
        self.assertShare(outlier, 0.8, what='sleep', at='task:holder',
                         via='lock')

    def test_largest_causes_keep_their_names(self):
        def wake_under_many_names():
            for number in range(40):
                guest.write_file('/proc/thread-self/comm',
                                 f'waker{number}' if number != 5 else 'large')
                compute((500 if number == 5 else 10) * MS)
                os.write(writer, b'x')
                time.sleep(0.002)
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.fork(wake_under_many_names)
        outlier = self.span(*[lambda: os.read(reader, 1)] * 40)
        self.assertGreater(time_of(outlier.account, at='task:large'), 400 * MS,
                           outlier.account)
        self.assertGreater(only(outlier.account, what='other').ns, 100 * MS)

    def test_start_before_the_rule_is_unknown(self):
        control('defaults')
        began = time.monotonic_ns()
        stamp = spans.now()
        stalls.doze(300 * MS)
        control('ledger on; name carried threshold 1ms')
        before = time.monotonic_ns() - began
        stalls.doze(200 * MS)
        spans.finish(stamp)
        account = only(self.new_outliers(name='carried')).account
        self.assertBetween(time_of(account, what='unknown'), 300 * MS, before)
        self.assertGreater(time_of(account, site='doze'), 190 * MS, account)

    def test_call(self):
        self.need('CODETAG_TIME_STATS_CALLS')
        control('probe hrtimer_nanosleep; kind call threshold 150ms')
        time.sleep(0.2)
        outlier = only(self.new_outliers(kind='call', pid=os.getpid()))
        self.assertGreater(time_of(outlier.account, what='isleep',
                                   blame='timer'), 190 * MS)

    def test_sums_of_a_row_have_the_outliers_that_are_gone(self):
        control('name carried threshold 2ms; name value threshold 1s')
        for _ in range(400):
            stamp = spans.now()
            stalls.doze(2 * MS)
            spans.finish(stamp)
        spans.record(SECOND)
        spans.record(2 * SECOND, 2)

        def sums(name):
            row = only(procfs.histograms(), name=name)
            ledger = procfs.ledger()
            return (row, only(ledger.slow_count, id=row.id).count,
                    guest.matching(ledger.slow, id=row.id))
        row, count, causes = sums('carried')
        self.assertEqual((count, time_of(causes)), (400, row.total_ns))
        self.assertGreater(time_of(causes, site='doze'), 700 * MS)
        _, count, causes = sums('value')
        self.assertEqual((count, only(causes).what, time_of(causes)),
                         (3, 'unknown', 6 * SECOND))
        control('name carried reset')
        self.assertEqual(guest.matching(procfs.ledger().slow, id=row.id), [])
