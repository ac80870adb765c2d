# SPDX-License-Identifier: GPL-2.0
"""What takes too long for each run."""
import guest
import procfs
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
