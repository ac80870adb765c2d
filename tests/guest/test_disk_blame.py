# SPDX-License-Identifier: GPL-2.0
"""Who is to blame for a wait for a disk, under the shipped rules."""
import mmap
import os
import time

import culprits
import disks
import guest
import procfs
from disks import PAGE, read_directly, write_through_cache
from guest import CGROUP_ROOT, MS, eventually, matching
from procfs import control
from stops import noisy


def sleeps_of(cgroup, place=''):
    return [entry for entry in
            matching(procfs.ledger().held, cgroup=cgroup, what='sleep')
            if place in (entry.site or '')]


def waits_for(disk, cgroup):
    return matching(sleeps_of(cgroup), disk=disk)


def total(causes, **fields):
    return sum(cause.ns for cause in matching(causes, **fields))


def await_queue(disk, cgroup, requests):
    eventually(lambda: requests <= sum(line.requests for line in matching(
        procfs.pending(), site='dev:' + disk, cgroup=cgroup)), 'a full queue')


def commit(path, count):
    fd = os.open(path, os.O_WRONLY | os.O_CREAT)
    for _ in range(count):
        os.write(fd, bytes(PAGE))
        os.fsync(fd)


class Case(disks.Case):
    def assertMostly(self, causes, share, **fields):
        self.assertGreater(total(causes, **fields), share * total(causes),
                           causes)

    def limit(self, cgroup, disk, limits):
        self.need('BLK_DEV_THROTTLING')
        number = guest.read_file(f'/sys/block/{disk}/dev').strip()
        self.make_cgroup(cgroup, io_max=f'{number} {limits}')
        self.addCleanup(guest.write_file,
                        CGROUP_ROOT + '/cgroup.subtree_control', '-io')

    def throttle_dirtying(self, mib=2):
        self.set_file('/proc/sys/vm/dirty_ratio', 20)
        guest.write_file('/proc/sys/vm/dirty_bytes', mib << 20)

    def start_backup(self, path, disk):
        """Small requests keep the queue full, however slow the guest is."""
        disks.give_deep_queue(disk)
        guest.write_file(f'/sys/block/{disk}/queue/max_sectors_kb', 16)
        self.throttle_dirtying(4)
        self.in_cgroup('/backup', write_through_cache, path)
        await_queue(disk, '/backup', 20)

    def start_readers(self, disk, **counts):
        """Each has a request queued at nearly all times."""
        guest.write_file(f'/sys/block/{disk}/queue/nomerges', 2)
        disks.give_deep_queue(disk)
        for name, count in counts.items():
            for _ in range(count):
                self.in_cgroup('/' + name, read_directly, '/dev/' + disk)
        for name, count in counts.items():
            await_queue(disk, '/' + name, count)


class Reads(Case):
    def test_slow_disk_without_a_rival(self):
        disk = self.null_disk(20)
        self.to_its_end('/db', read_directly, '/dev/' + disk, 20)
        waits = waits_for(disk, '/db')
        self.assertGreater(total(waits), 300 * MS)
        self.assertMostly(waits, 0.95, blame='disk:' + disk)

    @noisy(slack_ms=20)
    def test_two_rivals_share_by_what_the_disk_served(self):
        disk = self.null_disk(20)
        self.start_readers(disk, large=9, small=1)
        control('kind io split cgroup; reset')
        self.to_its_end('/db', read_directly, '/dev/' + disk, 15)
        served = culprits.rows(site='dev:' + disk, op='read')[0].parts
        waits = waits_for(disk, '/db')
        large, small, own = (
            total(waits, blame='task:' + name, blame_cgroup='/' + name)
            for name in ('large', 'small', 'db'))
        self.assertNear(served['cgroup:/large'].count,
                        9 * served['cgroup:/small'].count, 0.3)
        self.assertNear(large, 9 * small, 0.4, waits)
        self.assertGreater(own, 0)
        self.assertGreater(large + small + own, 0.8 * total(waits), waits)

    def test_brief_waits_are_shared_too(self):
        disk = self.null_disk(0.3)
        self.start_readers(disk, large=3, small=1)
        self.to_its_end('/db', read_directly, '/dev/' + disk, 300)
        waits = waits_for(disk, '/db')
        self.assertGreater(total(waits, blame='task:small'), 0, waits)
        self.assertGreater(total(waits, blame='task:large'),
                           total(waits, blame='task:small'), waits)

    def test_split_by_blame_has_the_largest_share(self):
        disk = self.null_disk(20)
        self.start_readers(disk, scan=4)
        self.make_cgroup('/db')
        control('kind sleep filter cgroup /db; kind sleep split blame; reset')
        self.to_its_end('/db', read_directly, '/dev/' + disk, 10)
        times = culprits.by_part(kind='sleep')
        self.assertGreater(times['blame:task:scan'], 400 * MS, times)

    def test_page_fault_names_its_file(self):
        def fault():
            with open('/dev/' + disk, 'rb') as file:
                memory = mmap.mmap(file.fileno(), PAGE, prot=mmap.PROT_READ)
            memory.madvise(mmap.MADV_RANDOM)
            return memory[0]
        disk = self.null_disk(200)
        pid = self.to_its_end('/db', fault)
        outlier, = self.new_outliers(pid=pid, kind='sleep', disk=disk)
        self.assertIn('filemap_fault', outlier.frames)
        self.assertFields(outlier, blame='disk:' + disk,
                          on='file:/dev/' + disk)

    def test_stacked_disk_that_is_slow_itself(self):
        def write():
            fd = os.open(device, os.O_WRONLY | os.O_DIRECT)
            os.write(fd, mmap.mmap(-1, PAGE))
        device = self.slow_disk(300)
        pid = self.to_its_end('/db', write)
        outlier, = self.new_outliers(pid=pid, kind='sleep', disk='dm-0')
        self.assertMostly(outlier.account, 0.8, blame='disk:dm-0')


class Limits(Case):
    def test_io_max_on_an_idle_disk(self):
        disk = self.null_disk(0.1)
        self.limit('/db', disk, 'riops=4')
        pid = self.to_its_end('/db', read_directly, '/dev/' + disk, 6)
        self.assertMostly(waits_for(disk, '/db'), 0.9, blame='quota:/db')
        self.assertGreater(total(waits_for(disk, '/db')), 800 * MS)
        self.assertTrue(self.new_outliers(
            pid=pid, kind='sleep', blame='quota:/db', disk=disk,
            on='file:/dev/' + disk))

    def test_io_max_beside_a_rival(self):
        disk = self.null_disk(2)
        self.limit('/db', disk, 'riops=2')
        self.in_cgroup('/scan', read_directly, '/dev/' + disk)
        self.to_its_end('/db', read_directly, '/dev/' + disk, 4)
        self.assertMostly(waits_for(disk, '/db'), 0.8, blame='quota:/db')

    def test_limit_that_is_not_reached_is_not_blamed(self):
        disk = self.null_disk(50)
        self.limit('/db', disk, 'riops=100000')
        self.to_its_end('/db', read_directly, '/dev/' + disk, 6)
        self.assertMostly(waits_for(disk, '/db'), 0.95, blame='disk:' + disk)


class Writeback(Case):
    def file_system(self, name, stacked=False, **settings):
        """Returns its disk and its folder."""
        self.need(name.upper() + '_FS')
        disk = self.null_disk(5, memory_backed=1)
        device = '/dev/' + disk
        for key, value in settings.items():
            guest.write_file(f'/sys/block/{disk}/queue/{key}', value)
        if stacked:
            self.need('BLK_DEV_DM', programs=['dmsetup'])
            if procfs.is_module():
                guest.run('modprobe', 'dm-mod')
            guest.dmsetup('create', 'volume', '--table',
                          f'0 {guest.DISK_SECTORS} linear {device} 0')
            self.addCleanup(guest.dmsetup, 'remove', '--retry', 'volume')
            device = '/dev/dm-0'
        return disk, self.mount(name, device)

    def check_commits(self, name, stacked):
        disk, folder = self.file_system(name, stacked)
        self.start_backup(folder + '/dump', disk)
        control('kind sleep threshold 10ms')
        pid = self.to_its_end('/db', commit, folder + '/wal', 3)
        waits = sleeps_of('/db', 'sys_fsync')
        self.assertMostly(waits, 0.6, disk=disk, blame='task:backup',
                          blame_cgroup='/backup')
        self.assertGreater(sum(entry.most_on_ns for entry in matching(
            waits, most_on=f'file:{folder}/wal')), 0.8 * total(waits), waits)
        causes = [cause for outlier in self.new_outliers(pid=pid, kind='sleep')
                  if 'sys_fsync' in outlier.stack for cause in outlier.account]
        self.assertMostly(causes, 0.6, on=f'file:{folder}/wal', disk=disk,
                          blame_cgroup='/backup')

    def test_fsync_on_ext4(self):
        control('kind sleep split blame')
        self.check_commits('ext4', False)
        commits = [row for row in culprits.rows(kind='sleep')
                   if 'jbd2_log_wait_commit' in row.site]
        self.assertTrue(any('blame:task:backup' in row.parts
                            for row in commits), commits)

    def test_fsync_on_xfs_over_device_mapper(self):
        self.check_commits('xfs', True)

    def test_journal_without_a_rival(self):
        disk, folder = self.file_system('ext4')
        self.to_its_end('/db', commit, folder + '/wal', 10)
        self.assertMostly(sleeps_of('/db', 'jbd2_log_wait_commit'), 0.5,
                          blame='disk:' + disk)
        self.assertEqual(total(waits_for(disk, '/db'), blame='task:db'), 0)

    def test_metadata_is_not_blamed_on_mkfs(self):
        """That was the last program to dirty a page of the disk itself."""
        disk, folder = self.file_system('ext4')
        control('kind io split comm; kind io reset')
        self.to_its_end('/db', commit, folder + '/wal', 1)
        os.sync()
        writers = culprits.by_part(site='dev:' + disk, op='write')
        self.assertIn('comm:db', writers)
        self.assertNotIn('comm:mkfs.ext4', writers)

    def test_store_waits_for_a_stable_page(self):
        def count():
            fd = os.open(folder + '/counters', os.O_RDWR | os.O_CREAT)
            os.ftruncate(fd, PAGE)
            memory = mmap.mmap(fd, PAGE)
            while True:
                memory[0] = 1
                time.sleep(0.005)

        def stores():
            return [outlier for outlier in
                    self.new_outliers(pid=pid, kind='sleep')
                    if 'folio_wait_writeback' in outlier.frames and
                    outlier.blame == 'task:backup']
        disk, folder = self.file_system('ext4', stable_writes=1)
        control('kind sleep threshold 20ms')
        pid = self.in_cgroup('/jvm', count)
        self.start_backup(folder + '/dump', disk)
        outlier = eventually(stores, 'a store behind the backup')[0]
        self.assertFields(outlier, on=f'file:{folder}/counters', disk=disk)
        self.assertTrue(matching(outlier.account, blame_cgroup='/backup'))

    def pauses_of(self, cgroup):
        def pauses():
            found = sleeps_of(cgroup, 'balance_dirty_pages')
            return total(found) > guest.SECOND and found
        return eventually(pauses, 'pauses')

    def test_dirty_throttling_is_shared_too(self):
        disk = self.null_disk(20)
        guest.write_file(f'/sys/block/{disk}/queue/scheduler', 'none')
        self.throttle_dirtying()
        for _ in range(8):
            self.in_cgroup('/scan', read_directly, '/dev/' + disk)
        self.in_cgroup('/log', write_through_cache, '/dev/' + disk)
        self.assertMostly(self.pauses_of('/log'), 0.4, disk=disk,
                          blame='task:scan')

    def test_pause_after_a_read_is_on_the_disk_that_is_written(self):
        def copy():
            fd = os.open('/dev/' + target, os.O_WRONLY)
            while True:
                read_directly('/dev/' + source, 1)
                os.write(fd, bytes(8 * PAGE))
        source = self.null_disk(0.1, 'source')
        target = self.null_disk(50, max_sectors=64)
        self.throttle_dirtying(1)
        self.in_cgroup('/log', copy)
        self.assertMostly(self.pauses_of('/log'), 0.8, disk=target)

    def test_dirty_throttling_under_io_max(self):
        self.need('CGROUP_WRITEBACK')
        disk = self.null_disk(0.1)
        self.limit('/log', disk, f'wbps={2 << 20}')
        guest.write_file(CGROUP_ROOT + '/cgroup.subtree_control', '+memory')
        self.throttle_dirtying()
        self.in_cgroup('/log', write_through_cache, '/dev/' + disk)
        eventually(lambda: waits_for(disk, '/log'), 'a request to be let go')
        control('reset')
        self.assertMostly(self.pauses_of('/log'), 0.8, disk=disk,
                          blame='quota:/log')
