# SPDX-License-Identifier: GPL-2.0
"""reclaim, under real memory pressure."""
import mmap
import os
import time

import culprits
import guest
import taskstats
from culprits import rows, total_ns
from guest import MS, only, stalls
from procfs import control
from stops import noisy


class Reclaim(culprits.Case):
    modules = (stalls,)

    def setUp(self):
        self.need(culprits.STALLS, 'MEMCG')
        super().setUp()
        control('kind reclaim on; kind reclaim split task')

    @noisy(slack_ms=5)
    def test_memory_max_against_delay_accounting(self):
        self.need('TASK_DELAY_ACCT')
        disk = self.disk()
        self.set_file('/proc/sys/kernel/task_delayacct', 1)
        self.make_cgroup('/tight', memory_max='16M')
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)

        def read_disk():
            with open(disk, 'rb', buffering=0) as file:
                for _ in range(96):
                    file.read(1 << 20)
            os.write(writer, b'x')
            time.sleep(600)
        pid = self.fork(read_disk, cgroup='/tight')
        os.read(reader, 1)
        part = only(rows(site='class:memcg')).parts[f'task:{pid}']
        # Ours also covers the few steps around what delay accounting times.
        self.assertBetween(taskstats.reclaim_ns(pid), 0.8 * part.total_ns,
                           part.total_ns)

    def test_memory_high_with_its_penalty(self):
        self.make_cgroup('/high', memory_high='4M')

        def grow():
            memory = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)
            for offset in range(0, len(memory), mmap.PAGESIZE):
                memory[offset] = 1
        pid = self.fork(grow, cgroup='/high')
        # Without swap, reclaim itself gives up at once.
        least = 500 * MS if 'PSI' in guest.config() else 0
        guest.eventually(lambda: culprits.by_part(site='class:memcg')[
            f'task:{pid}'] > least, 'a stall at memory.high')

    def test_compaction(self):
        self.need('COMPACTION')
        outer = guest.timed(guest.write_file, '/proc/sys/vm/compact_memory', 1)
        row = only(rows(site='class:compaction'))
        self.assertEqual(list(row.parts), [f'task:{os.getpid()}'])
        self.assertBetween(row.total_ns, 1, outer)

    def test_direct_and_without_the_daemons(self):
        self.need(without=['KASAN'])
        outer = guest.timed(stalls.run_out_of_memory)
        row = only(rows(site='class:direct'))
        self.assertBetween(row.parts[f'task:{os.getpid()}'].total_ns, 1, outer)
        self.assertBetween(total_ns(kind='reclaim'), 1, outer * os.cpu_count())
        for row in rows(kind='reclaim'):
            for part in row.parts.values():
                self.assertNotRegex(part.comm, 'kswapd|kcompactd')
