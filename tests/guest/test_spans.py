# SPDX-License-Identifier: GPL-2.0
"""The annotation macros, in every context."""
import os
import time

import guest
import procfs
from guest import MS, SECOND, US, line_of, matching, only, spans, timed
from procfs import control, stats


class Macros(guest.Case):
    modules = (spans,)

    def assertSite(self, row, func, text, name=None):
        self.assertFields(row, kind='span', module='test_spans', func=func,
                          line=line_of('spans.c', text), name=name)
        self.assertEqual(os.path.basename(row.file), 'spans.c')

    def test_record(self):
        spans.record(1234)
        spans.record_unnamed(5678)
        rows = stats()
        self.assertSite(only(rows, total_ns=1234), 'record', '"value"',
                        'value')
        self.assertSite(only(rows, total_ns=5678), 'record_unnamed',
                        'record(call->arg[0]);')

    def test_one_start_two_finishes(self):
        outer = timed(spans.finish_twice, 5 * MS)
        first, second = matching(stats(), func='finish_twice')
        self.assertSite(first, 'finish_twice', 'finish(stamp);')
        self.assertSite(second, 'finish_twice', '"again"', 'again')
        self.assertEqual((first.count, second.count), (1, 1))
        self.assertBetween(first.total_ns, 5 * MS, outer - 5 * MS)
        self.assertBetween(second.total_ns, first.total_ns + 5 * MS, outer)

    def test_stamp_crosses_tasks_cpus_and_sleep(self):
        self.pin(0)
        began = time.monotonic_ns()
        stamp = spans.now()
        time.sleep(0.03)
        left = guest.Thread(spans.finish, stamp, cpu=os.cpu_count() - 1)
        self.assertEqual(left.result(), stamp)
        outer = time.monotonic_ns() - began
        row = only(stats(), name='carried', count=1)
        self.assertBetween(row.total_ns, 30 * MS, outer)

    def test_scope_ends_on_every_way_out(self):
        before = 0
        for count, way in enumerate(('end', 'break', 'goto', 'return'), 1):
            outer = timed(spans.leave_scope, count - 1, 3 * MS, 20 * MS)
            after_scope = 0 if way == 'return' else 20 * MS
            row = only(stats(), func='leave_scope', count=count)
            self.assertBetween(row.total_ns - before, 3 * MS,
                               outer - after_scope, way)
            before = row.total_ns
        self.assertSite(row, 'leave_scope', 'scope();')

    def test_two_named_scopes_in_one_block(self):
        outer = timed(spans.two_scopes, 2 * MS)
        first, second = matching(stats(), func='two_scopes', count=1)
        self.assertSite(first, 'two_scopes', '"first"', 'first')
        self.assertSite(second, 'two_scopes', '"second"', 'second')
        self.assertBetween(second.total_ns, 2 * MS, first.total_ns)
        self.assertBetween(first.total_ns, 2 * MS, outer)

    def test_recursion_gives_each_level_its_length(self):
        control('name recursive threshold 1ns')
        outer = timed(spans.recurse, 50, 200 * US)
        lengths = [outlier.duration_ns
                   for outlier in self.new_outliers(name='recursive')]
        self.assertEqual(len(lengths), 50)
        for inner, length in zip([0] + lengths, lengths):
            self.assertBetween(length - inner, 200 * US, outer)
        self.assertFields(only(stats(), name='recursive'), count=50,
                          total_ns=sum(lengths), min_ns=lengths[0],
                          max_ns=lengths[-1])

    def test_inline_copies_are_one_row(self):
        spans.first_copy(1000)
        spans.second_copy(3000)
        row = only(procfs.histograms(), name='inline')
        self.assertFields(row, count=2, total_ns=4000, min_ns=1000,
                          max_ns=3000, worst_ns=3000, func='record_inline',
                          line=line_of('spans.h', '"inline"'))
        self.assertEqual(only(procfs.sites('name=inline')).id, row.id)
        self.assertEqual(only(stats(), name='inline').count, 2)

    def test_hostile_site_name_stays_one_field(self):
        name = procfs.escape(b'a b\n"<c>\\\xff')
        control(f'name {name[:10]}* threshold 1ns')
        spans.record_hostile(50)
        for records in (stats(), procfs.histograms(), self.new_outliers(),
                        procfs.sites('record_hostile')):
            self.assertEqual(only(records, func='record_hostile').name, name)

    def test_finish_without_start_is_no_event(self):
        spans.finish(0)
        self.assertEqual(matching(stats(), name='carried'), [])
        self.assertEqual(self.growth('lost_negative'), 0)

    def test_start_while_disabled_is_no_event(self):
        control('disable')
        stamp = spans.now()
        control('enable')
        self.assertEqual(stamp, 0)
        spans.finish(stamp)
        self.assertEqual(matching(stats(), name='carried'), [])

    def test_finish_before_start_is_counted_as_lost(self):
        # The only way to a stamp from the future is to break its opacity.
        spans.finish(spans.now() + 1000 * SECOND)
        spans.record(-1)
        spans.record(-2**63)
        self.assertEqual(matching(stats(), module='test_spans'), [])
        self.assertEqual(self.growth('lost_negative'), 3)


class Contexts(guest.Case):
    modules = (spans,)

    def finish_in_timer(self, soft):
        outer = timed(spans.finish_in_timer, 5 * MS, soft)
        row = only(procfs.histograms(), name='in_timer')
        self.assertFields(row, count=1, worst_pid=0)
        self.assertBetween(row.total_ns, 5 * MS, outer)

    def test_finish_in_hardirq(self):
        self.finish_in_timer(False)

    def test_finish_in_softirq(self):
        self.finish_in_timer(True)

    def test_under_raw_spinlock(self):
        control('name locked threshold 1us; name locked split task')
        outer = timed(spans.under_raw_lock, MS)
        self.assertBetween(only(stats(), name='locked', count=1).total_ns, MS,
                           outer)

    def interrupt_tally(self, interrupts, nmi):
        self.pin(0)
        events = spans.interrupt_tally(interrupts, nmi)
        self.assertGreater(events, 0)
        self.assertFields(only(procfs.histograms(), name='shared'),
                          count=events + interrupts, min_ns=100, max_ns=101,
                          total_ns=100 * events + 101 * interrupts)

    def test_interrupt_in_the_middle_of_a_tally(self):
        self.interrupt_tally(100, False)

    def test_nmi_in_the_middle_of_a_tally(self):
        self.need('X86_LOCAL_APIC', cpus=2)
        self.interrupt_tally(100, True)

    def test_all_cpus_on_one_site_lose_nothing(self):
        self.need(cpus=2)
        cpus = os.cpu_count()
        threads = [guest.Thread(spans.record, 300, 49_999, cpu=cpu)
                   for cpu in range(cpus)]
        while any(thread.is_alive() for thread in threads):
            procfs.histograms()
        self.assertFields(only(stats(), name='value'), count=50_000 * cpus,
                          total_ns=300 * 50_000 * cpus, unbucketed=None)

    def test_crowd_of_tasks_in_one_span(self):
        # An emulator takes a minute to start 5,000 threads.
        tasks = 5000 if 'UML' in guest.config() else 200
        self.set_file('/proc/sys/kernel/threads-max', 20_000)
        self.assertEqual(spans.crowd(tasks), tasks)
        self.assertEqual(only(stats(), name='crowd').count, tasks)
