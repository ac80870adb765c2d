# SPDX-License-Identifier: GPL-2.0
"""An outlier keeps its causes, and a row its longest outlier."""
import os

import culprits
import guest
import procfs
from guest import MS, only, spans, stalls
from procfs import control, longest


class Causes(culprits.Case):
    modules = (spans, stalls)

    def test_path_through_a_worker_to_its_timer(self):
        control('kind sleep on; kind wakeup on; '
                'func wait_for_work threshold 10ms')
        stalls.wait_for_work(500 * MS)
        control('reset')  # They were fixed when the outlier was stored.
        outlier = only(self.new_outliers())
        own, worker = outlier.causes
        self.assertFields(own, pid=os.getpid(), kind='sleep',
                          blame='work:planted_work')
        self.assertEqual(own.frames[0], 'wait_for_work[test_stalls]')
        self.assertFields(worker, kind='sleep', blame='timer')
        self.assertIn('planted_work[test_stalls]', worker.frames)
        self.assertBetween(worker.duration_ns, 250 * MS, own.duration_ns)
        self.assertBetween(own.duration_ns, 250 * MS, outlier.duration_ns)

    def test_long_stay_outlasts_many_short_ones(self):
        control('kind *sleep on; name carried threshold 10ms')
        stamp = spans.now()
        stalls.wait_for_work(900 * MS)
        for length in range(40, 0, -1):
            stalls.wait_for_work(length * MS // 4)
        spans.finish(stamp)
        self.assertGreater(only(self.new_outliers()).causes[0].duration_ns,
                           450 * MS)

    def test_none_from_kinds_that_are_off(self):
        control('func wait_for_work threshold 10ms')
        stalls.wait_for_work(50 * MS)
        self.assertEqual(only(self.new_outliers()).causes, [])

    def test_longest_survives_a_flood_until_its_reset(self):
        control('kind sleep on; func wait_for_work threshold 1ms; '
                'name value threshold 1ns')
        for ms in 5, 600, 10:
            stalls.wait_for_work(ms * MS)
        spans.record(1000, 999)
        self.assertEqual(self.new_outliers(func='wait_for_work'), [])
        kept = only(longest(), func='wait_for_work')
        self.assertEqual(kept.duration_ns, only(
            procfs.stats(), func='wait_for_work').max_ns)
        self.assertEqual(len(kept.causes), 2)
        control('func wait_for_work reset')
        self.assertEqual([each.name for each in longest()], ['value'])

    def test_copies_of_a_callsite_have_one_longest(self):
        control('name inline threshold 1ns')
        spans.first_copy(3000)
        spans.second_copy(5000)
        self.assertEqual(only(longest()).duration_ns, 5000)
        self.assertRegex(only(longest())['frames'], r'^\w+\+0x\w+\[test_sp')
        guest.spans.unload()
        self.assertEqual(longest(), [])
