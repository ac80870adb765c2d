# SPDX-License-Identifier: GPL-2.0
"""The kernel threads of test_waits.ko."""
import os

import guest
import procfs
from guest import waits

# enum outset in modules/waiter.c
NOT_READY, READY, READY_ON_RECHECK, SIGNALLED = range(4)
ERESTARTSYS = 512
LOCK_TAKERS = 'take_mutex', 'take_rwsem', 'take_semaphore', 'take_page'


class Case(guest.Case):
    modules = (waits,)

    def setUp(self):
        super().setUp()
        self.addCleanup(waits.stop_all)

    def start(self, wait, outset=NOT_READY, timeout_ms=600_000, depth=0):
        """Starts a scene, or a line of wait_list.h, and returns the pid."""
        line, scene = (wait, '') if isinstance(wait, int) else (0, wait)
        pid = waits.start(line, outset, timeout_ms, depth, text=scene)
        self.assertGreater(pid, 0, wait)
        return pid

    def start_realtime(self, scene):
        """The waiter shares CPU 0 with the test, and runs ahead of it."""
        self.pin(0)
        pid = self.start(scene)
        os.sched_setaffinity(pid, {0})
        os.sched_setscheduler(pid, os.SCHED_FIFO, os.sched_param(50))
        return pid

    @staticmethod
    def finish(pid):
        waits.release(pid)
        return waits.join(pid)

    @staticmethod
    def pending_of(pid):
        return guest.matching(procfs.pending(), pid=pid)
