# SPDX-License-Identifier: GPL-2.0
"""The numbers in the table, and how the files agree with each other."""
import collections
import os
import random
import re
import time

import guest
import procfs
from guest import MS, SECOND, US, matching, only, spans
from procfs import U64_MAX, control, histograms, stats

DAY = 86400 * SECOND
RANKS = {'p50_ns': 500, 'p90_ns': 900, 'p99_ns': 990, 'p999_ns': 999}


class Numbers(guest.Case):
    modules = (spans,)

    def test_equal_events_have_equal_quantiles(self):
        spans.record(268, 999)
        self.assertFields(only(stats(), name='value'), count=1000,
                          total_ns=268_000,
                          **dict.fromkeys(procfs.COLUMNS[2:], 268))
        self.assertEqual(only(histograms(), name='value').buckets,
                         {(264, 271): 1000})

    def test_one_huge_event_among_small_ones(self):
        spans.record(US, 98)
        spans.record(4 * SECOND)
        row = only(stats(), name='value')
        self.assertNear(row.p99_ns, US, 0.02)
        self.assertFields(row, p999_ns=4 * SECOND, max_ns=4 * SECOND)

    def test_zero_seconds_and_days_are_exact(self):
        for ns in 0, 12 * SECOND, 30 * DAY:
            spans.record(ns)
        row = only(stats(), name='value')
        self.assertFields(row, count=3, total_ns=12 * SECOND + 30 * DAY,
                          min_ns=0, max_ns=30 * DAY, saturated=None)
        self.assertNear(row.p50_ns, 12 * SECOND, 0.02)

    def test_total_saturates(self):
        spans.record(2**63 - 1, 2)
        spans.record(5)
        for row in stats(), histograms():
            self.assertFields(only(row, name='value'), count=4, min_ns=5,
                              max_ns=2**63 - 1, total_ns=U64_MAX, saturated=1)

    def test_quantiles_and_buckets_match_a_sorted_array(self):
        seeded = random.Random(1)
        values = [int(DAY ** seeded.random()) for _ in range(1000)]
        for ns in values:
            spans.record(ns)
        values.sort()
        row = only(stats(), name='value')
        self.assertFields(row, count=1000, total_ns=sum(values),
                          min_ns=values[0], max_ns=values[-1])
        for column, rank in RANKS.items():
            self.assertNear(row[column], values[rank - 1], 0.02, column)
        self.assertEqual(only(histograms(), name='value').buckets,
                         collections.Counter(map(procfs.bucket_of, values)))

    def test_reset_forgets_min_and_max(self):
        spans.record(1)
        spans.record(SECOND)
        control('reset')
        self.assertEqual(matching(stats(), name='value'), [])
        spans.record(5 * US)
        self.assertFields(only(histograms(), name='value'), count=1,
                          min_ns=5 * US, max_ns=5 * US, worst_ns=5 * US)


class Files(guest.Case):
    modules = (spans,)

    def test_columns_are_named(self):
        self.assertEqual(procfs.read('stats').split('\n')[1].split(),
                         ['#', *procfs.COLUMNS, 'kind', 'callsite'])

    def test_rows_sort_by_file_then_line_as_a_number(self):
        control('kind *sleep on')
        spans.burst(100, 1)
        spans.first_copy(1)
        spans.under_raw_lock(1)
        spans.record(1)
        guest.run('true')
        rows = stats()
        # stats() has checked the order. These make sure that it had work.
        lines = [row.line for row in matching(rows, module='test_spans')
                 if row.file.endswith('/spans.c') or row.file == 'spans.c']
        self.assertNotEqual(lines, sorted(lines, key=str))
        self.assertEqual(any(row.file and not row.module for row in rows),
                         not procfs.is_module())
        self.assertIsNone(rows[-1].file)

    def test_built_in_paths_are_relative_to_the_tree(self):
        self.need(build='builtin')
        files = {site.file for site in procfs.sites('site id=')
                 if not site.module}
        self.assertIn('fs/pipe.c', files)
        self.assertEqual([file for file in files if file[0] in './'], [])

    def test_histograms_agree_with_stats(self):
        spans.burst(100, 3)
        guest.run('true')
        control('disable')

        def shared(rows):
            return [(row.kind, procfs.callsite(row), row.count, row.total_ns,
                     row.min_ns, row.max_ns) for row in rows]
        self.assertGreater(len(stats()), 36)
        self.assertEqual(shared(histograms()), shared(stats()))

    def test_boot_record(self):
        began, wall = time.monotonic_ns(), time.time_ns()
        boot = procfs.boot()
        self.assertTrue(began <= boot.now_ns <= time.monotonic_ns(), boot)
        self.assertTrue(wall - MS <= boot.now_ns + boot.wall_offset_ns <=
                        time.time_ns() + MS, boot)
        self.assertEqual(boot.id, guest.read_file(
            '/proc/sys/kernel/random/boot_id').strip())

    def test_sites_lists_what_was_never_hit(self):
        sites = procfs.sites('site id=')
        self.assertEqual(len({site.id for site in sites}), len(sites))
        self.assertGreaterEqual(self.before.sites, len(sites))
        site = only(sites, name='value')
        self.assertEqual(matching(stats(), name='value'), [])
        self.assertFields(site, kind='span', module='test_spans', state='on',
                          threshold_ns='off', split='off', filter='off')
        spans.record(1)
        self.assertFields(only(histograms(), name='value'), id=site.id,
                          gen=site.gen)

    def test_status_has_every_documented_name(self):
        page = guest.read_file(os.path.join(
            os.path.dirname(__file__), '../../Documentation/abi.rst'))
        table = page.partition('/proc/latency/status\n=')[2]
        table = table.partition('Tracepoints\n=')[0]
        names = re.findall(r'``(\w+)``',
                           ' '.join(re.findall(r'^``.*', table, re.M)))
        names.remove('since_ns_KIND')
        kinds = re.findall(r'^kind name=(\w+)', procfs.read('sites'), re.M)
        names += ['since_ns_' + kind for kind in kinds]
        self.assertCountEqual(self.before, names)
        self.assertEqual(self.before.state, 'enabled')
        self.assertIn(self.before.clock, ('sched_clock', 'monotonic'))
        self.assertTrue(0 < self.before.clock_step_ns < MS, self.before)
        self.assertLessEqual(self.before.site_bytes, 96)

    def test_latency_stats_is_the_same_table(self):
        self.need(without=['LATENCYTOP'])
        spans.record(1)
        control('disable')
        self.assertEqual(guest.read_file('/proc/latency_stats'),
                         procfs.read('stats'))

    def test_latencytop_keeps_its_file(self):
        self.need('LATENCYTOP')
        self.set_file('/proc/sys/kernel/latencytop', 1)
        self.addCleanup(guest.loadable.unload)
        # It passes over such a sleep if that has taken more than 5 ms.
        for _ in range(50):
            guest.loadable.time_out(2 * MS)
            theirs = guest.read_file('/proc/latency_stats')
            if ' time_out ' in theirs:
                break
        self.assertRegex(theirs, r'\ALatency Top version')
        self.assertRegex(theirs, r'\btime_out\b')
        # One that short may be over before it has slept, and is then no wait.
        control('reset')
        guest.loadable.time_out(200 * MS)
        only(stats(), func='time_out', count=1)
        only([{'line': line} for line in guest.whole_log()
              if '/proc/latency/stats' in line])

    def test_allocation_profiling_keeps_working(self):
        self.need('MEM_ALLOC_PROFILING')
        spans.crowd(1)
        self.assertRegex(guest.read_file('/proc/allocinfo'),
                         r'contexts\.c:\d+ \[test_spans\] func:crowd')
        only(stats(), name='crowd', count=1)
