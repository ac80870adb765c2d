# SPDX-License-Identifier: GPL-2.0
"""What takes too long for each run."""
import mmap
import os

import culprits
import devices
import guest
import procfs
import test_io
import test_ledger
from guest import stalls
from test_ledger import held


class Ledger(test_ledger.Case):
    def test_2000_cgroups_and_20000_threads_under_the_default_cap(self):
        self.need(without=['KASAN', 'UML'])
        self.set_file('/proc/sys/kernel/threads-max', 40_000)
        if 'DETECT_HUNG_TASK' in guest.config():
            self.set_file('/proc/sys/kernel/hung_task_timeout_secs', 0)
        self.addCleanup(stalls.disperse)
        self.assertEqual(stalls.gather(20_000), 20_000)
        paths = [f'/service{number}' for number in range(2000)]
        self.doze_in_each(paths, False)
        self.assertLessEqual(set(paths),
                             {entry.cgroup for entry in held(['isleep'])
                              if 'doze' in (entry.site or '')})
        self.assertEqual(self.growth('lost_ledger'), 0)
        status = procfs.status()
        self.assertLess(status.memory_bytes, status.memory_limit_bytes)
        print(f'# {status.memory_bytes >> 20} MiB of '
              f'{status.memory_limit_bytes >> 20}')


class Disks(test_io.Case):
    def test_1000_disks_under_the_default_cap(self):
        procfs.control(guest.read_file(culprits.SHIPPED_RULES))
        self.need_null_blk()
        disks = []
        self.addCleanup(self.remove_all, disks)
        for number in range(1000):
            disk = devices.add_null_blk(f'disk{number}', hw_queue_depth=2,
                                        cache_size=1, no_sched=1)
            disks.append(disk)
            with disk.open() as fd:
                os.pwritev(fd, [mmap.mmap(-1, devices.BLOCK)], 0)
                os.fsync(fd)
                test_io.discard(fd, 0)
            disk.read()
        self.assertEqual(
            {(row.site, row.op): row.count for row in culprits.rows(kind='io')
             if row.count},
            {('dev:' + disk.name, op): each.count for disk in disks
             for op, each in disk.sums().items()})
        self.assertNothingLeft()
        status = procfs.status()
        self.assertLess(status.memory_bytes, status.memory_limit_bytes)
        print(f'# {status.memory_bytes >> 20} MiB of '
              f'{status.memory_limit_bytes >> 20}')

    def remove_all(self, disks):
        for disk in disks:
            devices.remove_null_blk(disk.name)
