# SPDX-License-Identifier: GPL-2.0
"""A slow disk with a real queue, and tasks that use it."""
import mmap
import glob
import os
import unittest

import culprits
import guest
import procfs
from guest import MS

CONFIGFS = '/sys/kernel/config'
PAGE = mmap.PAGESIZE


def read_directly(path, pages=None):
    """Reads that many pages one by one, or for ever."""
    fd = os.open(path, os.O_RDONLY | os.O_DIRECT)
    page = mmap.mmap(-1, PAGE)
    for _ in iter(int, 1) if pages is None else range(pages):
        os.preadv(fd, [page], 0)


def write_through_cache(path, mib=32):
    """Keeps the disk busy with writeback, and never submits any itself."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT)
    while True:
        for offset in range(0, mib << 20, 1 << 18):
            os.pwrite(fd, bytes(1 << 18), offset)


def give_deep_queue(disk):
    """Requests then wait in their order, and writeback may fill the queue."""
    if 'MQ_IOSCHED_DEADLINE' not in guest.config():
        raise unittest.SkipTest('needs CONFIG_MQ_IOSCHED_DEADLINE')
    queue = f'/sys/block/{disk}/queue/'
    guest.write_file(queue + 'scheduler', 'mq-deadline')
    guest.write_file(queue + 'nr_requests', 64)
    # It has moved from the scheduler to the queue.
    setting, = glob.glob(queue + '**/async_depth', recursive=True)
    guest.write_file(setting, 64)
    for setting in 'read_expire', 'write_expire', 'fifo_batch':
        guest.write_file(queue + 'iosched/' + setting, 0)
    if os.path.exists(queue + 'wbt_lat_usec'):
        guest.write_file(queue + 'wbt_lat_usec', 0)


class Case(culprits.Case):
    def setUp(self):
        self.need('CODETAG_TIME_STATS_IO', 'CGROUPS')
        super().setUp()
        self.use_shipped_rules()

    def null_disk(self, ms, name='slow', **settings):
        """Returns a disk that serves one request at a time, each in that long.

        The kernel may not give it the name that is asked for.
        """
        self.need('BLK_DEV_NULL_BLK')
        if procfs.is_module():
            guest.run('modprobe', 'null_blk', 'nr_devices=0')
        if not os.path.ismount(CONFIGFS):
            guest.run('mount', '-t', 'configfs', 'none', CONFIGFS)
        folder = f'{CONFIGFS}/nullb/{name}'
        before = set(os.listdir('/sys/block'))
        os.mkdir(folder)
        self.addCleanup(os.rmdir, folder)
        for key, value in {'size': 320, 'irqmode': 2, 'hw_queue_depth': 1,
                           'completion_nsec': int(ms * MS), 'max_sectors': 512,
                           'blocksize': 4096, **settings, 'power': 1}.items():
            guest.write_file(f'{folder}/{key}', value)
        disk, = set(os.listdir('/sys/block')) - before
        return disk

    def in_cgroup(self, path, function, *args, **options):
        """Runs a function in a child that has the name of its cgroup."""
        if not os.path.exists(guest.CGROUP_ROOT + path):
            self.make_cgroup(path)
        return self.fork(lambda: function(*args), cgroup=path,
                         comm=os.path.basename(path).encode(), **options)

    def to_its_end(self, path, function, *args):
        pid = self.in_cgroup(path, function, *args)
        os.waitpid(pid, 0)
        return pid
