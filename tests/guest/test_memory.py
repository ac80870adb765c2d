# SPDX-License-Identifier: GPL-2.0
"""The reserve of storage, and the cap."""
import time

import guest
import procfs
from guest import eventually, matching, only, spans
from procfs import bytes_in_rows, control, histograms, stats, status

SITES = 36


class Memory(guest.Case):
    modules = (spans,)

    def burst(self, first_ns, octaves):
        """Returns the rows, having checked what must always be exact."""
        spans.burst(first_ns, octaves)
        rows = matching(stats(), func='burst_sites')
        self.assertEqual(len(rows), SITES)
        for row in rows:
            self.assertFields(row, count=octaves, min_ns=first_ns,
                              max_ns=first_ns << octaves - 1,
                              total_ns=first_ns * (2**octaves - 1))
        return rows

    def test_burst_of_new_sites_loses_nothing(self):
        time.sleep(0.2)  # The reserve is full on a machine at rest.
        for row in self.burst(100, 20):
            self.assertIsNone(row.unbucketed)
            self.assertNear(row.p50_ns, 100 << 9, 0.02)
            self.assertNear(row.p90_ns, 100 << 17, 0.02)
        self.assertEqual(self.growth('lost_unbucketed'), 0)

    def test_cap_keeps_totals_exact_and_says_what_was_lost(self):
        # The module's state of each task counts, and this kernel has more.
        kib = 48 if 'PREEMPT_RT' in guest.config() else 32
        control(f'kind *wait off; reset; limit memory {kib}K')
        eventually(lambda: status().memory_bytes <= kib << 10,
                   'the reserve to shrink to the cap')
        self.before = status()
        lost = sum(row.unbucketed or 0 for row in self.burst(100, 50))
        self.assertGreater(lost, 0)
        self.assertEqual(self.growth('lost_unbucketed'), lost)
        self.assertEqual(sum(row.unbucketed for row in histograms()), lost)
        time.sleep(0.1)  # Time for a refill that must not come.
        self.assertLessEqual(status().memory_bytes, kib << 10)

        control(f'limit memory {guest.status_at_start().memory_limit_bytes}')

        def stored_again():
            spans.record(100)
            return only(histograms(), name='value').buckets
        eventually(stored_again, 'storage after the cap was raised')

    def test_parts_leave_storage_to_rows(self):
        control('kind *wait off; reset; limit memory 1M; '
                'func burst_sites split task')
        spans.record(100, 999)

        def parts_give_way():
            guest.Thread(lambda: (spans.burst(100, 20), time.sleep(0.05)))
            time.sleep(0.05)
            return self.growth('lost_parts') > 5000
        eventually(parts_give_way, 'parts to use up their share')
        time.sleep(0.2)
        spans.record(guest.SECOND, 99)
        row = only(stats(), name='value')
        self.assertIsNone(row.unbucketed)
        self.assertNear(row.p99_ns, guest.SECOND, 0.02)

    def test_low_cap_discards_nothing(self):
        self.burst(100, 4)
        before = matching(histograms(), func='burst_sites')
        control('limit memory 1K')
        self.assertEqual(matching(histograms(), func='burst_sites'), before)

    def test_reset_frees_storage(self):
        control('kind *wait off; reset')
        empty = bytes_in_rows()
        self.burst(100, 10)
        spans.record(100, 100_000)
        self.assertGreater(bytes_in_rows(), empty)
        control('reset')
        eventually(lambda: bytes_in_rows() <= empty, 'storage to be freed')

    def test_size_suffixes(self):
        for size, expected in (('3000000', 3_000_000), ('4096K', 4 << 20),
                               ('5M', 5 << 20), ('1G', 1 << 30),
                               ('6m', 6 << 20)):
            control('limit memory ' + size)
            self.assertEqual(status().memory_limit_bytes, expected)
        self.assertEqual(procfs.rules(), [])
