# SPDX-License-Identifier: GPL-2.0
"""Each row's worst event, and the events over a threshold."""
import os
import time

import guest
import procfs
import waiters
from guest import MS, US, in_thread, only, spans, waits
from procfs import control, histograms


class Worst(guest.Case):
    modules = (spans,)

    def test_worst_event_needs_no_threshold(self):
        cpu = os.cpu_count() - 1
        spans.record(500)
        began = time.monotonic_ns()
        pid = in_thread(spans.record, 9000, comm=b'culprit', cpu=cpu)
        ended = time.monotonic_ns()
        time.sleep(0.02)
        spans.record(8999)
        row = only(histograms(), name='value')
        self.assertFields(row, worst_ns=9000, worst_pid=pid, worst_cpu=cpu,
                          worst_comm='culprit')
        self.assertTrue(began - MS <= row.worst_time_ns <= ended + MS, row)
        self.assertEqual(self.new_outliers(), [])

    def test_worst_event_is_never_a_mix(self):
        """Each duration tells by its last digit which thread recorded it."""
        self.need(cpus=2)

        def climb(cpu):
            for step in range(1, 1500):
                spans.record(10 * step + cpu)
        threads = [guest.Thread(climb, cpu, cpu=cpu, comm=b'%d' % cpu * 15)
                   for cpu in (0, 1)]
        done = False
        while not done:
            done = not any(thread.is_alive() for thread in threads)
            for row in guest.matching(histograms(), name='value'):
                cpu = row.worst_ns % 10
                self.assertFields(row, worst_cpu=cpu, worst_comm=f'{cpu}' * 15,
                                  worst_pid=threads[cpu].native_id)
        self.assertTrue(row.worst_ns == 14991 or self.growth('lost_worst'))


class Outliers(waiters.Case):
    modules = (spans, waits)

    def test_only_events_over_the_threshold(self):
        control('name value threshold 10us')
        for ns in 9999, 10_000, 10_001, 20_000:
            spans.record(ns)
        spans.record_unnamed(20_000)
        control('name value threshold off')
        spans.record(30_000)
        self.assertEqual([(outlier.seq - self.before.outliers,
                           outlier.duration_ns)
                          for outlier in self.new_outliers()],
                         [(1, 10_001), (2, 20_000)])
        self.assertEqual(self.growth('outliers'), 2)
        only(procfs.stats(), name='value', count=5)

    def test_outlier_says_when_who_and_through_which_path(self):
        control('name value threshold 1us')
        cpu = os.cpu_count() - 1
        began = time.monotonic_ns()
        pid = in_thread(lambda: (os.nice(5), spans.record(100 * MS)),
                        comm=b'culprit', cpu=cpu)
        outlier = only(self.new_outliers())
        row = only(histograms(), name='value')
        self.assertFields(outlier, id=row.id, kind='span', pid=pid, cpu=cpu,
                          comm='culprit', prio=125, duration_ns=100 * MS)
        self.assertEqual(procfs.callsite(outlier), procfs.callsite(row))
        self.assertTrue(began - MS <= outlier.start_ns + 100 * MS <=
                        time.monotonic_ns() + MS, outlier)
        self.assertEqual(outlier.frames[:2],
                         ['record[test_spans]', 'ops_ioctl[test_spans]'])

    def test_outlier_of_a_wait(self):
        control('func plain_wait threshold 10ms')
        pid = self.start_realtime('plain_wait')
        time.sleep(0.02)
        self.finish(pid)
        outlier = only(self.new_outliers(), kind='wait', func='plain_wait')
        self.assertFields(outlier, pid=pid, comm='waiter', prio=49)
        self.assertEqual(outlier.frames[0], 'plain_wait[test_waits]')
        self.assertBetween(outlier.duration_ns, 20 * MS, waits.elapsed_ns(pid))

    def test_outlier_in_an_interrupt_has_no_task(self):
        control('name in_timer threshold 1us')
        spans.finish_in_timer(MS, False)
        outlier = only(self.new_outliers())
        self.assertFields(outlier, pid=0, prio=-1)
        self.assertIn('finishing_timer[test_spans]', outlier.frames)

    def test_outliers_in_nmis(self):
        self.need('X86_LOCAL_APIC', cpus=2)
        self.pin(0)
        control('name shared threshold 100ns; name shared split task')
        spans.interrupt_tally(20, True)
        self.assertEqual(len(self.new_outliers(duration_ns=101, pid=0)), 20)

    def test_deep_stack_is_cut(self):
        control('name recursive threshold 1ns')
        spans.recurse(50, US)
        self.assertEqual(self.new_outliers()[0].frames,
                         ['descend[test_spans]'] * 32)

    def test_flood_keeps_the_latest_and_counts_the_rest(self):
        control('name value threshold 1ns')
        kept_before = len(procfs.outliers())
        spans.record(1000, 998)
        spans.record(2000)
        kept = self.new_outliers()
        last = self.before.outliers + 1000
        self.assertEqual([outlier.seq for outlier in kept],
                         list(range(last - 255, last + 1)))
        self.assertEqual(kept[-1].duration_ns, 2000)
        self.assertEqual(self.growth('outliers'), 1000)
        self.assertEqual(self.growth('lost_outliers_overwritten'),
                         kept_before + 1000 - 256)
        only(procfs.stats(), name='value', count=1000)

    def test_flood_with_interrupts_off_gives_up_stacks(self):
        control('func burst_sites threshold 1ns')

        def flood():
            for _ in range(20):
                spans.burst(100, 20)
            return self.growth('lost_outlier_stacks')
        guest.eventually(flood, 'a flood that costs too much')
        self.assertEqual(self.growth('outliers'), sum(
            row.count for row in guest.matching(procfs.stats(), kind='span')))

        def stacks_are_back():
            spans.under_raw_lock(US)
            return 'under_raw_lock[test_spans]' in procfs.outliers()[-1].frames
        control('defaults; name locked threshold 1ns')
        guest.eventually(stacks_are_back, 'a stack after the flood')

    def test_hostile_task_names(self):
        control('name value threshold 1ns; name value split task')
        for ns, name in enumerate(guest.HOSTILE_NAMES, 100):
            pid = in_thread(spans.record, ns, comm=name)
            row = only(histograms(), name='value')
            self.assertEqual({row.worst_comm, row.parts[f'task:{pid}'].comm,
                              only(self.new_outliers(), pid=pid).comm},
                             {procfs.escape(name)})
