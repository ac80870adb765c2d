# SPDX-License-Identifier: GPL-2.0
"""Sections with interrupts or preemption off."""
import os
import time

import ftrace
import guest
from guest import MS, delays, matching, only, timed
from procfs import control, frames, stats
from stops import noisy

KINDS = 'irqsoff', 'preemptoff', 'critical'
ALL_ON = 'kind irqsoff on; kind preemptoff on; kind critical on'


def planted(records, kind, function):
    return [record for record in matching(records, kind=kind,
                                          module='test_delays')
            if frames(record.site)[0].startswith(function + '+0x')]


class Critical(guest.Case):
    modules = (delays,)

    def setUp(self):
        self.need('CODETAG_TIME_STATS_CRITICAL')
        super().setUp()

    def plant(self, operation, function, **lengths_ms):
        """Checks the least length of each kind, or that it has no row."""
        control(ALL_ON)
        time.sleep(0.2)  # The first flood of new rows may drain the reserve.
        outer = timed(operation, 20 * MS)
        control('disable')
        rows = stats()
        for kind in KINDS:
            found = planted(rows, kind, function)
            self.assertEqual([row.count for row in found],
                             [1] * (kind in lengths_ms), kind)
            # What the operation spends outside this kind's section.
            rest_ms = max(lengths_ms.values()) - lengths_ms.get(kind, 0)
            for row in found:
                self.assertBetween(row.total_ns, lengths_ms[kind] * MS,
                                   outer - rest_ms * MS, kind)

    def test_interrupts_off(self):
        self.plant(delays.irqs_off, 'irqs_off', irqsoff=20, critical=20)

    def test_preemption_off(self):
        self.plant(delays.preempt_off, 'preempt_off', preemptoff=20,
                   critical=20)

    def test_critical_spans_both_when_they_overlap(self):
        self.plant(delays.overlap, 'overlap', preemptoff=40, irqsoff=40,
                   critical=60)

    def test_lock_counts_at_its_caller(self):
        self.plant(delays.hold_lock, 'take_lock', **dict.fromkeys(KINDS, 20))

    def test_outlier_says_where_it_ended(self):
        control(f'{ALL_ON}; kind irqsoff threshold 40ms; '
                'kind preemptoff threshold 40ms; kind critical threshold 40ms')
        time.sleep(0.2)  # As in plant().
        delays.hold_lock(50 * MS)
        control('disable')
        outliers = self.new_outliers()
        for kind in KINDS:
            outlier = only(planted(outliers, kind, 'take_lock'))
            self.assertRegex(outlier.end,
                             r'^drop_lock[\w.]*\+0x\w+\[test_delays\]$')
            self.assertEqual(outlier.pid, os.getpid())
            self.assertIn('hold_lock[test_delays]', outlier.frames)

    @noisy(slack_ms=7)
    def test_against_the_irqsoff_tracer(self):
        self.need('IRQSOFF_TRACER')
        if 'FUNCTION_TRACER' in guest.config():
            self.set_file(ftrace.ROOT + 'options/function-trace', 0)
        self.set_file(ftrace.ROOT + 'current_tracer', 'irqsoff')
        control('kind irqsoff on')
        # The tracer drops a section during which another CPU set a record.
        ftrace.write('tracing_max_latency', 200 * MS // guest.US)
        delays.irqs_off(300 * MS)
        theirs_ns = int(ftrace.read('tracing_max_latency')) * guest.US
        control('disable')
        self.assertRegex(ftrace.read('trace'), r'us.: irqs_off\s')
        self.assertNear(only(planted(stats(), 'irqsoff', 'irqs_off')).max_ns,
                        theirs_ns, 0.05)

    @noisy(slack_ms=100)
    def test_idle_is_left_out(self):
        control(ALL_ON)
        control('reset')
        idle_ns = timed(time.sleep, 2) * os.cpu_count()
        control('disable')
        rows = stats()
        for kind in KINDS:
            found = matching(rows, kind=kind)
            self.assertTrue(0 < sum(row.total_ns for row in found) <
                            idle_ns / 2, kind)
            for row in found:
                self.assertNotRegex(row.site, r'^(do_idle|default_idle|'
                                    r'cpuidle_|cpu_idle_poll|arch_cpu_idle)')

    def test_interrupt_on_an_idle_cpu_counts(self):
        self.pin(0)
        control('kind irqsoff on; kind irqsoff threshold 40ms')
        outer = timed(delays.slow_interrupt, 50 * MS)
        control('disable')
        longest = max(outlier.duration_ns for outlier in
                      self.new_outliers(kind='irqsoff', cpu=0, pid=0))
        self.assertBetween(longest, 50 * MS, outer - 50 * MS)
