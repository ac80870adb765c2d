# SPDX-License-Identifier: GPL-2.0
"""A reader sees one moment, however slowly it reads."""
import os
import time

import guest
import procfs
from guest import loadable, matching, only, spans
from procfs import control, histograms, stats


def rest_of(file, size=65536):
    return b''.join(iter(lambda: file.read(size), b'')).decode()


class Snapshots(guest.Case):
    modules = (spans,)

    def open(self, name):
        file = open(procfs.path(name), 'rb', buffering=0)
        self.addCleanup(file.close)
        return file

    def test_small_reads_stay_in_one_snapshot(self):
        spans.burst(100, 1)
        file = self.open('stats')
        first = file.read(1).decode()
        spans.burst(100, 1)
        control('reset')
        rows = matching(stats(first + rest_of(file, 7)), func='burst_sites')
        self.assertEqual([row.count for row in rows], [1] * 36)

    def test_snapshot_is_taken_at_the_read(self):
        file = self.open('stats')
        spans.record(1)
        only(stats(rest_of(file)), name='value', count=1)

    def test_seek_to_zero_takes_a_new_snapshot(self):
        for name, parse in ('stats', stats), ('histograms', histograms):
            control('reset')
            file = self.open(name)
            for count in 1, 2:
                spans.record(1)
                file.seek(0)
                only(parse(rest_of(file)), name='value', count=count)
            spans.record(1)
            first = os.pread(file.fileno(), 1, 0).decode()
            file.seek(1)
            only(parse(first + rest_of(file)), name='value', count=3)

    def test_seek_elsewhere_stays_in_the_snapshot(self):
        spans.burst(100, 8)
        file = self.open('histograms')
        text = rest_of(file)
        spans.burst(100, 8)
        for offset in len(text) - 10, 1, 5000, len(text), len(text) + 99:
            file.seek(offset)
            self.assertEqual(rest_of(file), text[offset:], offset)

    def test_reading_changes_nothing(self):
        spans.record(100, 9)
        before = only(histograms(), name='value')
        procfs.read_everything()
        self.assertEqual(only(histograms(), name='value'), before)

    def test_two_readers_do_not_disturb_each_other(self):
        slow, fast = self.open('stats'), self.open('stats')
        spans.record(1)
        start = slow.read(40).decode()
        for count in 2, 3, 4:
            spans.record(1)
            fast.seek(0)
            only(stats(rest_of(fast)), name='value', count=count)
        only(stats(start + rest_of(slow)), name='value', count=1)

    def test_module_reload_in_the_middle_of_a_read(self):
        self.addCleanup(loadable.unload)
        control('module test_load split task')
        loadable.load('init_ns=1111')
        files = {name: self.open(name)
                 for name in ('stats', 'histograms', 'sites')}
        texts = {name: file.read(50).decode() for name, file in files.items()}
        old = only(procfs.sites('module=test_load'), name='init')
        loadable.unload()
        loadable.load('init_ns=2222')
        for name, file in files.items():
            texts[name] += rest_of(file)

        only(stats(texts['stats']), name='init', total_ns=1111)
        only(histograms(texts['histograms']), name='init', total_ns=1111)
        only([procfs.parse_record(line)
              for line in procfs.body('sites', texts['sites'])
              if 'module=test_load' in line], name='init', gen=old.gen)
        only(stats(), name='init', total_ns=2222)

    def test_reset_shows_in_generation_and_status(self):
        generations = set()
        for _ in range(3):
            began = time.monotonic_ns()
            control('name value reset')
            spans.record(1)
            row = only(histograms(), name='value')
            self.assertBetween(row.since_ns, began, time.monotonic_ns())
            generations.add(row.gen)
        self.assertEqual(len(generations), 3)
        self.assertEqual(self.growth('resets'), 3)

    def test_snapshot_is_charged_to_the_reader(self):
        self.need('MEMCG')
        guest.write_file(guest.CGROUP_ROOT + '/cgroup.subtree_control',
                         '+memory')
        self.make_cgroup('/reader')
        guest.enter_cgroup('/reader')
        spans.burst(100, 20)
        files = [self.open('histograms') for _ in range(50)]

        def charged():
            return int(guest.read_file(
                guest.CGROUP_ROOT + '/reader/memory.current'))
        before = charged()
        for file in files:
            file.read(1)
        # Each bucket takes at least its count and its place.
        self.assertGreater(charged() - before, len(files) * 36 * 20 * 12)
