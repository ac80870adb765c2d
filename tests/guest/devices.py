# SPDX-License-Identifier: GPL-2.0
"""A block device of each sort, and what /proc/diskstats says of it."""
import collections
import contextlib
import glob
import mmap
import os

import guest
import procfs
from guest import MS, eventually, read_file, run, write_file

KIB = 1024
BLOCK = 4 * KIB
SECTORS = 64 << 11
NULL_BLK = '/sys/kernel/config/nullb/'
SCSI_DEBUG = '/sys/bus/pseudo/drivers/scsi_debug/'
# Where /proc/diskstats has each operation's count, and its ms.
FIELDS = {'read': (0, 3), 'write': (4, 7), 'discard': (11, 14),
          'flush': (15, 16)}

Sum = collections.namedtuple('Sum', 'count ns')


class Disk:
    def __init__(self, name):
        self.name = name
        self.path = '/dev/' + name
        self.sysfs = f'/sys/class/block/{name}/'

    @property
    def number(self):
        return read_file(self.sysfs + 'dev').strip()

    def stat(self):
        return [int(word) for word in read_file(self.sysfs + 'stat').split()]

    def sums(self):
        stat = self.stat()
        return {op: Sum(stat[count], stat[ms] * MS)
                for op, (count, ms) in FIELDS.items()}

    def merges(self):
        return sum(self.stat()[1:6:4])

    def in_flight(self):
        return self.stat()[8]

    def set(self, **settings):
        for name, value in settings.items():
            write_file(f'{self.sysfs}queue/{name}', value)

    @contextlib.contextmanager
    def open(self, flags=os.O_DIRECT):
        fd = os.open(self.path, os.O_RDWR | flags)
        try:
            yield fd
        finally:
            os.close(fd)

    def read(self, size=BLOCK, offset=0, times=1):
        with self.open() as fd:
            for _ in range(times):
                os.preadv(fd, [mmap.mmap(-1, size)], offset)

    def write(self, size=BLOCK, offset=0, times=1):
        with self.open() as fd:
            for _ in range(times):
                os.pwritev(fd, [mmap.mmap(-1, size)], offset)


def add_null_blk(name, delay_ms=0, **settings):
    os.mkdir(NULL_BLK + name)
    settings = {'size': SECTORS >> 11, 'irqmode': 2, 'memory_backed': 1,
                'discard': 1, 'completion_nsec': delay_ms * MS, **settings,
                'power': 1}
    for setting, value in settings.items():
        write_file(f'{NULL_BLK}{name}/{setting}', value)
    return Disk(name)


def remove_null_blk(name):
    with contextlib.suppress(FileNotFoundError):
        os.rmdir(NULL_BLK + name)


class Case(guest.Case):
    """Each method makes a disk for this test, or skips it."""

    def driver(self, option, module, *parameters):
        """Leaves it loaded: loading takes longer than most tests."""
        self.need(option)
        if not os.path.exists('/sys/module/' + module) and \
                procfs.is_module():
            run('modprobe', module, *parameters)

    def virtio(self):
        self.disk()
        name, = (path.split('/')[3]
                 for path in glob.glob('/sys/block/vd*/serial')
                 if read_file(path) == 'null')
        return Disk(name)

    def nvme(self, multipath='N'):
        """With multipath it has bios, and a hidden disk has the requests."""
        self.need('BLK_DEV_NVME', 'NVME_MULTIPATH', build='module')
        setting = '/sys/module/nvme_core/parameters/multipath'
        if os.path.exists(setting) and read_file(setting)[0] != multipath:
            if not os.path.exists('/sys/module/nvme_core/initstate'):
                self.skipTest('the NVMe driver is built in, with multipath='
                              + read_file(setting)[0])
            run('rmmod', 'nvme', 'nvme_core')
        self.driver('NVME_CORE', 'nvme_core', 'multipath=' + multipath)
        self.driver('BLK_DEV_NVME', 'nvme')
        # This comes after the disk, whose search for partitions may be later.
        eventually(lambda: os.path.exists('/dev/ng0n1') and any(
            Disk(os.path.basename(path)).sums()['read'].count
            for path in glob.glob('/sys/block/nvme*')), 'the NVMe disk')
        disk = Disk('nvme0n1')
        disk.read()  # Opening it waits for the end of that search.
        return disk

    def scsi(self):
        self.driver('BLK_DEV_SD', 'sd_mod')
        self.driver('SCSI_DEBUG', 'scsi_debug', 'dev_size_mb=16', 'lbpu=1',
                    'add_host=0', f'ndelay={10 * MS}')
        write_file(SCSI_DEBUG + 'add_host', 1)
        self.addCleanup(write_file, SCSI_DEBUG + 'add_host', -1)
        path, = eventually(lambda: glob.glob(
            SCSI_DEBUG + 'adapter*/host*/target*/*/block/*'), 'the SCSI disk')
        # This waits for the driver's probe, which searches for partitions.
        write_file(path + '/../../rescan', 1)
        return Disk(os.path.basename(path))

    def need_null_blk(self):
        self.driver('BLK_DEV_NULL_BLK', 'null_blk', 'nr_devices=0')
        if not os.path.exists(NULL_BLK):
            run('mount', '-t', 'configfs', 'none', '/sys/kernel/config')

    def null_blk(self, name, delay_ms=0, **settings):
        self.need_null_blk()
        self.addCleanup(remove_null_blk, name)
        return add_null_blk(name, delay_ms, **settings)

    def mapped(self, name, table):
        self.need(programs=['dmsetup'])
        self.driver('BLK_DEV_DM', 'dm_mod')
        guest.dmsetup('create', name, '--table', f'0 {SECTORS} {table}')
        disk, = (Disk(path.split('/')[3])
                 for path in glob.glob('/sys/block/dm-*/dm/name')
                 if read_file(path) == name + '\n')
        self.addCleanup(lambda: guest.dmsetup(
            'remove', '--retry', read_file(disk.sysfs + 'dm/name').strip()))
        return disk

    def raid(self, level, members):
        """An array without a superblock, which takes no mdadm."""
        self.driver('MD_' + level.upper(), level)
        disk = Disk('md7')
        if not os.path.exists(disk.sysfs):
            write_file('/sys/module/md_mod/parameters/new_array', disk.name)

        def put(name, value):
            write_file(f'{disk.sysfs}md/{name}', value)

        self.addCleanup(put, 'array_state', 'clear')
        put('metadata_version', 'none')
        put('level', level)
        put('raid_disks', len(members))
        put('chunk_size', 64 * KIB)
        put('resync_start', 'none')
        for slot, member in enumerate(members):
            put('new_dev', member.number)
            put(f'dev-{member.name}/size', SECTORS // 2)
            put(f'dev-{member.name}/slot', slot)
        put('component_size', SECTORS // 2)
        put('array_state', 'active')
        return disk

    def loop(self, below):
        self.need(programs=['losetup'])
        self.driver('BLK_DEV_LOOP', 'loop')
        path = run('losetup', '--find', '--show', '--direct-io=on',
                   below.path).strip()
        self.addCleanup(run, 'losetup', '--detach', path)
        return Disk(os.path.basename(path))
