# SPDX-License-Identifier: GPL-2.0
"""hardirq and softirq, against the kernel's own counts."""
import collections
import mmap
import os
import time

import culprits
import guest
from culprits import rows
from guest import only
from procfs import control


def softirqs():
    counts = collections.Counter()
    for line in guest.read_file('/proc/softirqs').splitlines()[1:]:
        words = line.split()
        counts['name:' + words[0].rstrip(':')] += sum(
            int(word) for word in words[1:1 + os.cpu_count()]
            if word.isdigit())
    return counts


class Interrupts(culprits.Case):
    modules = (guest.spans, guest.stalls)

    def setUp(self):
        self.need(culprits.STALLS)
        super().setUp()

    def compare(self, kind, read_theirs, load):
        """Ours is read between two of theirs, each time."""
        def read_both():
            early = read_theirs()
            ours = collections.Counter({row.site: row.count
                                        for row in rows(kind=kind)})
            return early, ours, read_theirs()
        control(f'kind {kind} on')
        first_early, first, first_late = read_both()
        load()
        early, ours, late = read_both()
        for name, count in (ours - first).items():
            # One may be under way on each CPU.
            self.assertLessEqual(early[name] - first_late[name],
                                 count + os.cpu_count(), name)
            self.assertLessEqual(count - os.cpu_count(),
                                 late[name] - first_early[name], name)
        return ours - first

    def test_softirqs(self):
        counts = self.compare(
            'softirq', softirqs,
            lambda: [os.sync() or time.sleep(0.01) for _ in range(100)])
        self.assertGreater(sum(counts.values()), 0)

    def test_handlers(self):
        disk = os.open(self.disk(), os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, disk)
        buffer = mmap.mmap(-1, 4096)

        def theirs():
            counts = collections.Counter()
            for line in guest.read_file('/proc/interrupts').splitlines()[1:]:
                words = line.replace(',', ' ').split()
                # On arm64 these have a handler, with one name for all.
                is_ipi = words[0].startswith('IPI')
                for name in ['IPI'] if is_ipi else words[1 + os.cpu_count():]:
                    counts['name:' + name] += sum(map(
                        int, words[1:1 + os.cpu_count()]))
            return counts
        counts = self.compare('hardirq', theirs, lambda: [
            os.preadv(disk, [buffer], 0) for _ in range(200)])
        self.assertGreaterEqual(max(counts.values()), 100, counts)

    def test_handler_that_runs_another(self):
        self.need('SPARSE_IRQ')
        control('kind hardirq on')
        self.assertEqual(guest.stalls.demultiplex(5 * guest.MS), 0)
        outer, inner = (only(rows(kind='hardirq', site='name:' + name))
                        for name in ('outer', 'inner'))
        self.assertGreater(outer.total_ns, inner.total_ns + 4.9 * guest.MS)

    def test_each_idle_cpu_has_its_own_start(self):
        self.need(cpus=2)
        control('kind softirq on; kind softirq split cpu')
        outer = guest.timed(lambda: [thread.result() for thread in [
            guest.Thread(guest.spans.finish_in_timer, guest.MS, True, cpu=0),
            guest.Thread(time.sleep, 0.5, cpu=1)]])
        row = only(rows(kind='softirq', site='name:HRTIMER'))
        self.assertBetween(row.max_ns, 1, outer)
        self.assertEqual(self.growth('lost_negative'), 0)
        self.assertEqual({key for row in rows(kind='softirq')
                          for key in row.parts} & {'cpu:0', 'cpu:1'},
                         {'cpu:0', 'cpu:1'})
