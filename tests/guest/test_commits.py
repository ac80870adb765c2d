# SPDX-License-Identifier: GPL-2.0
"""The stalls of file systems and of the block layer have wait rows."""
import os
import time

import culprits
import guest
import procfs
from culprits import total_ns
from guest import SECOND, matching, only
from procfs import control
from stops import noisy


class Commits(culprits.Case):
    def commit(self, folder, name):
        """What git and databases do to make a change last."""
        fd = os.open(f'{folder}/new', os.O_WRONLY | os.O_CREAT)
        os.write(fd, bytes(200_000))
        os.fsync(fd)
        os.close(fd)
        os.rename(f'{folder}/new', f'{folder}/{name}')
        fd = os.open(folder, os.O_RDONLY)
        os.fsync(fd)
        os.close(fd)

    def assertWaitsCover(self, filesystem):
        folder = self.mount(filesystem, self.slow_disk(20))
        control('kind sleep on; kind wakeup on; '
                f'kind * filter pid {os.getpid()}; reset')
        began = time.monotonic_ns()
        for number in range(10):
            self.commit(folder, number)
        elapsed = time.monotonic_ns() - began
        control('off')
        off_cpu = total_ns(kind='sleep') + total_ns(kind='wakeup')
        share = total_ns(kind='wait') / off_cpu
        print(f'# waits cover {share:.1%} of a commit on {filesystem}')
        self.assertGreater(off_cpu, SECOND / 4)
        self.assertGreaterEqual(share, 0.95)
        # A wait also has time on the CPU, as when it submits plugged I/O.
        self.assertLess(total_ns(kind='wait'), elapsed)

    @noisy(slack_ms=5)
    def test_ext4(self):
        self.assertWaitsCover('ext4')

    @noisy(slack_ms=5)
    def test_xfs(self):
        # Its log waits call schedule() itself, where the module has no hook.
        self.need(build='builtin')
        self.assertWaitsCover('xfs')

    def test_dirty_throttling(self):
        folder = self.mount('ext4', self.slow_disk(50))
        self.set_file('/proc/sys/vm/dirty_ratio', 20)
        guest.write_file('/proc/sys/vm/dirty_bytes', 1 << 20)
        with open(folder + '/big', 'wb', buffering=0) as file:
            guest.eventually(lambda: file.write(bytes(1 << 20)) and matching(
                procfs.stats(), kind='wait', func='balance_dirty_pages'),
                'a writer to be throttled')

    def test_long_hang_on_a_device_is_one_event(self):
        self.need('DETECT_HUNG_TASK')
        device = os.open(self.slow_disk(0), os.O_RDWR)
        self.addCleanup(os.close, device)
        # The block layer wakes up twice within this time.
        self.set_file('/proc/sys/kernel/hung_task_warnings', 0)
        self.set_file('/proc/sys/kernel/hung_task_timeout_secs', 1)
        guest.dmsetup('suspend', '--nolockfs', 'slow')
        control('kind wait split task')
        thread = guest.Thread(os.fsync, device)
        try:
            time.sleep(2)
            guest.eventually(lambda: only(
                procfs.pending(), pid=thread.native_id).age_ns > 1.5 * SECOND,
                'an age that does not restart')
        finally:
            guest.dmsetup('resume', 'slow')
        thread.result()
        part, = (row.parts[key] for row in culprits.rows(kind='wait')
                 for key in row.parts if key == f'task:{thread.native_id}')
        self.assertEqual(part.count, 1)
        self.assertGreater(part.total_ns, 1.5 * SECOND)
