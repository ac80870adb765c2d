# SPDX-License-Identifier: GPL-2.0
"""The kind io: each request of a disk, with its owner."""
import contextlib
import fcntl
import mmap
import os
import struct
import threading
import time

import culprits
import devices
import ftrace
import guest
import procfs
from devices import BLOCK, FIELDS, KIB, SCSI_DEBUG, SECTORS, Sum
from guest import MS, eventually, matching, only, write_file
from procfs import control

BLKDISCARD = 0x1277
SCHEDULERS = 'none', 'mq-deadline'
LARGE = 512 * KIB
JIFFY = 4 * MS
ROUNDS = 10


def rows(disk, **fields):
    return culprits.rows(kind='io', site='dev:' + disk.name, **fields)


def recorded(disk):
    sums = dict.fromkeys(FIELDS, Sum(0, 0))
    sums.update({row.op: Sum(row.count, row.total_ns) for row in rows(disk)})
    return sums


def counts(sums):
    return {op: each.count for op, each in sums.items()}


def is_close(disk, ours, theirs):
    """The kernel prints whole ms, and times a stacked disk in jiffies."""
    each = JIFFY // 2 if os.listdir(disk.sysfs + 'slaves') else MS // 4
    return abs(ours.ns - theirs.ns) <= \
        MS + 0.03 * theirs.ns + each * theirs.count


def parts(disk, op):
    return {key: part.count
            for key, part in only(rows(disk), op=op).parts.items()
            if part.count}


def pending(disk):
    return matching(procfs.pending(), kind='io', site='dev:' + disk.name)


def discard(fd, offset):
    fcntl.ioctl(fd, BLKDISCARD, struct.pack('QQ', offset, LARGE))


def transfers(disk):
    """Small ones, and large ones that have to be split."""
    disk.read(times=4)
    disk.read(LARGE, BLOCK)
    disk.write(times=2)
    disk.write(LARGE, BLOCK)


def each_operation(disk):
    """With a flush by itself, and as part of a write."""
    transfers(disk)
    with disk.open() as fd:
        for _ in range(3):
            os.pwritev(fd, [mmap.mmap(-1, BLOCK)], 0)
            os.fsync(fd)
        os.pwritev(fd, [mmap.mmap(-1, BLOCK)], 0, os.RWF_DSYNC)
        for offset in 0, 2 * LARGE:
            discard(fd, offset)
    # Each page is a bio of its own, which the plug merges with the last.
    with disk.open(0) as fd:
        os.write(fd, bytes(8 * BLOCK))
        os.fsync(fd)


class Case(devices.Case):
    is_short = False

    def setUp(self):
        self.need('CODETAG_TIME_STATS_IO', 'CGROUPS')
        if not self.is_short:
            self.need(without=['KASAN'])
        super().setUp()
        control('kind io on')

    def schedule(self, disk, scheduler):
        if scheduler != 'none':
            self.need('MQ_IOSCHED_DEADLINE')
        disk.set(scheduler=scheduler)

    @contextlib.contextmanager
    def agreeing(self, *disks):
        """Yields, for each disk, what /proc/diskstats will have gained."""
        def idle():
            eventually(lambda: not any(disk.in_flight() for disk in disks),
                       'idle disks')

        idle()
        control('kind io reset')
        before = {disk: disk.sums() for disk in disks}
        gained = {}
        yield gained
        idle()
        for disk in disks:
            gained[disk] = {
                op: Sum(now.count - before[disk][op].count,
                        now.ns - before[disk][op].ns)
                for op, now in disk.sums().items()}
        ours = {disk: recorded(disk) for disk in disks}
        self.assertEqual({disk.name: counts(ours[disk]) for disk in disks},
                         {disk.name: counts(gained[disk]) for disk in disks})
        self.assertNothingLeft()

    def assertAgree(self, work, *disks):
        """Counts must agree in each round, and each time in one of them.

        The kernel reads its clock a moment before or after we do. If the guest
        stalls in between, that spoils one time of one round.
        """
        apart = {(disk, op): [] for disk in disks for op in FIELDS}
        for _ in range(ROUNDS):
            with self.agreeing(*disks) as gained:
                work()
            for disk in disks:
                for op, ours in recorded(disk).items():
                    theirs = gained[disk][op]
                    if is_close(disk, ours, theirs):
                        apart.pop((disk, op), None)
                    elif (disk, op) in apart:
                        apart[disk, op].append((disk.name, op, ours, theirs))
            if not apart:
                return gained
        self.fail(f'ours and those of diskstats: {list(apart.values())}')

    def assertNothingLeft(self):
        self.assertEqual(matching(procfs.pending(), kind='io'), [])
        self.assertEqual(self.growth('lost_requests'), 0)

    def as_owner(self, name, function, cgroup=None):
        """Starts a child by that name, in a cgroup by that name."""
        cgroup = cgroup or '/' + name
        if not os.path.exists(guest.CGROUP_ROOT + cgroup):
            self.make_cgroup(cgroup)
        return self.fork(function, comm=name.encode(), cgroup=cgroup)


class Diskstats(Case):
    def assertAgrees(self, disk, scheduler):
        self.schedule(disk, scheduler)
        disk.set(max_sectors_kb=64)
        merges = disk.merges()
        gained = self.assertAgree(lambda: each_operation(disk), disk)
        # Each operation has occurred, and so have splits and merges.
        self.assertNotIn(0, counts(gained[disk]).values())
        self.assertGreaterEqual(gained[disk]['read'].count, 4 + 8)
        self.assertGreater(disk.merges(), merges)

    def test_virtio(self):
        self.assertAgrees(self.virtio(), 'none')

    def test_virtio_with_a_scheduler(self):
        self.assertAgrees(self.virtio(), 'mq-deadline')

    def test_nvme(self):
        self.assertAgrees(self.nvme(), 'none')

    def test_nvme_with_a_scheduler(self):
        self.assertAgrees(self.nvme(), 'mq-deadline')

    def test_nvme_multipath(self):
        """The requests of a hidden path go by the name that users know."""
        head = self.nvme(multipath='Y')
        path = devices.Disk(head.name.replace('n1', 'c0n1'))
        if not os.path.exists(path.sysfs):
            self.skipTest('needs a QEMU whose NVMe disks can be shared')
        hidden, path.name = devices.Disk(path.name), head.name
        gained = self.assertAgree(lambda: each_operation(head), path)
        self.assertNotIn(0, counts(gained[path]).values())
        self.assertEqual(rows(hidden), [])

    def test_scsi(self):
        self.assertAgrees(self.scsi(), 'none')

    def test_scsi_with_a_scheduler(self):
        self.assertAgrees(self.scsi(), 'mq-deadline')

    def members(self):
        return [self.null_blk(name, 20, cache_size=4)
                for name in ('left', 'right')]

    def assertStackAgrees(self, top, *below):
        gained = self.assertAgree(lambda: each_operation(top), top, *below)
        self.assertGreater(gained[top]['write'].count, 0)
        for disk in below:
            for op in 'write', 'discard', 'flush':
                self.assertGreater(gained[disk][op].count, 0)
        return gained

    def test_dm_linear(self):
        disk = self.null_blk('below', 20, cache_size=4)
        self.assertStackAgrees(self.mapped('top', f'linear {disk.path} 0'),
                               disk)

    def test_dm_striped(self):
        left, right = self.members()
        top = self.mapped('top', f'striped 2 128 {left.path} 0 {right.path} 0')
        gained = self.assertStackAgrees(top, left, right)
        self.assertGreater(gained[right]['read'].count, 0)

    def assertArrayAgrees(self, level):
        members = self.members()
        array = self.raid(level, members)
        gained = self.assertAgree(lambda: transfers(array), array, *members)
        self.assertGreater(gained[members[1]]['write'].count, 0)

        # md leaves some bios out of /proc/diskstats, and we do not.
        with self.agreeing(*members) as gained, array.open() as fd:
            os.fsync(fd)
            discard(fd, 0)
        for member in members:
            self.assertEqual(counts(gained[member]),
                             {'read': 0, 'write': 1, 'flush': 1, 'discard': 1})
        self.assertEqual(counts(recorded(array)),
                         {'read': 0, 'write': 1, 'flush': 0, 'discard': 1})

    def test_md_raid0(self):
        self.assertArrayAgrees('raid0')

    def test_md_raid1(self):
        self.assertArrayAgrees('raid1')

    def test_partition_counts_for_its_disk(self):
        self.need(programs=['addpart', 'delpart'])
        disk = self.virtio()
        guest.run('addpart', disk.path, '1', '2048', '8192')
        self.addCleanup(guest.run, 'delpart', disk.path, '1')
        partition = devices.Disk(disk.name + '1')
        with self.agreeing(disk) as gained:
            partition.read(times=3)
        self.assertEqual(gained[disk]['read'].count, 3)
        self.assertEqual(rows(partition), [])

    def test_requests_that_the_scheduler_merges(self):
        """A block that fills the gap between two requests makes them one."""
        disk = self.null_blk('slow', 100, hw_queue_depth=1)
        self.schedule(disk, 'mq-deadline')
        disk.set(nr_requests=16)
        ftrace.enable(self, 'block/block_rq_merge')

        def merged():
            with disk.open(0) as fd:
                for block in 100, 200, 300, 10, 12, 11:
                    os.posix_fadvise(fd, block * BLOCK, BLOCK,
                                     os.POSIX_FADV_WILLNEED)
            return ftrace.events('block_rq_merge')

        with self.agreeing(disk):
            eventually(merged, 'two requests to be merged')

    def with_scsi_fault(self, option, scheduler, event):
        """Returns the events of 12 reads, if every third command fails."""
        disk = self.scsi()
        self.schedule(disk, scheduler)
        major, minor = map(int, disk.number.split(':'))
        ftrace.enable(self, 'block/' + event, f'dev == {major << 20 | minor}')
        self.set_file(SCSI_DEBUG + 'opts', option)
        self.set_file(SCSI_DEBUG + 'every_nth', 3)

        def work():
            ftrace.clear()
            disk.read(16 * BLOCK, times=12)

        gained = self.assertAgree(work, disk)
        self.assertEqual(gained[disk]['read'].count, 12)
        return len(ftrace.events(event))

    def test_requeued(self):
        host_busy = 0x8000
        self.assertGreater(
            self.with_scsi_fault(host_busy, 'none', 'block_rq_requeue'), 0)

    def test_completed_in_part(self):
        short_transfer = 0x100
        self.assertGreater(self.with_scsi_fault(
            short_transfer, 'mq-deadline', 'block_rq_complete'), 12)


class Readers:
    """Threads that read a disk, a request at a time, until it fails."""

    def __init__(self, disk, threads=2):
        self.done = [0] * threads
        self.stopping = threading.Event()
        self.threads = [guest.Thread(self.read, disk, number)
                        for number in range(threads)]
        self.progress()

    def read(self, disk, number):
        buffer = mmap.mmap(-1, BLOCK)
        with disk.open() as fd, contextlib.suppress(OSError):
            # The gaps keep the requests from being merged.
            while not self.stopping.is_set() and \
                    os.preadv(fd, [buffer], 2 * number * BLOCK):
                self.done[number] += 1

    def progress(self):
        before = list(self.done)
        eventually(lambda: all(map(int.__gt__, self.done, before)),
                   'each thread to read')

    def stop(self):
        """Returns the reads that have succeeded."""
        self.stopping.set()
        for thread in self.threads:
            thread.result()
        return sum(self.done)


class Churn(Case):
    is_short = True

    def test_disks_come_and_go_under_load(self):
        """A name comes back with another number, and a number another name."""
        steady = self.null_blk('steady', 2)
        control('kind io split cgroup; kind io threshold 1ms; ledger on')
        for name in 'ab':
            self.addCleanup(devices.remove_null_blk, name)
        least = {'a': 0, 'b': 0}
        with self.agreeing(steady):
            load = Readers(steady, 1)
            self.addCleanup(load.stop)
            for names in 'ab', 'ba':
                readers = {}
                for name in names:
                    disk = devices.add_null_blk(name, 5)
                    # These have looked for partitions.
                    least[name] += disk.sums()['read'].count
                    readers[name] = Readers(disk)
                for name in names:
                    devices.remove_null_blk(name)
                    least[name] += readers[name].stop()
                procfs.pending()
            load.stop()
        for name, reads in least.items():
            # Twice, two threads had a read that failed, perhaps as a request.
            self.assertIn(recorded(devices.Disk(name))['read'].count,
                          range(reads, reads + 5), (name, reads))


class Changes(Case):
    def test_scsi_disk_is_removed_with_requests_queued(self):
        disk = self.scsi()
        self.schedule(disk, 'mq-deadline')
        write_file(disk.sysfs + 'device/queue_depth', 1)
        control('kind io reset')
        readers = Readers(disk, 4)
        write_file(disk.sysfs + 'device/delete', 1)
        reads = readers.stop()
        self.assertIn(recorded(disk)['read'].count, range(reads, reads + 5))
        self.assertNothingLeft()

    def test_dm_disk_is_renamed_and_reloaded_under_load(self):
        old, new = self.null_blk('old', 2), self.null_blk('new', 2)
        top = self.mapped('before', f'linear {old.path} 0')
        with self.agreeing(top, old, new) as gained:
            readers = Readers(top)
            self.addCleanup(readers.stop)
            guest.dmsetup('rename', 'before', 'after')
            readers.progress()
            guest.dmsetup('reload', 'after', '--table',
                          f'0 {SECTORS} linear {new.path} 0')
            guest.dmsetup('resume', 'after')
            eventually(lambda: new.sums()['read'].count, 'the new table')
            reads = readers.stop()
        self.assertEqual(gained[top]['read'].count, reads)

    def test_kind_goes_off_and_on_under_load(self):
        disk = self.null_blk('busy', 5)
        readers = Readers(disk)
        self.addCleanup(readers.stop)
        for _ in range(3):
            control('kind io off')
            readers.progress()
            control('kind io on')
            readers.progress()
        readers.stop()
        self.assertEqual(pending(disk), [])
        self.before = procfs.status()
        with self.agreeing(disk):
            disk.read(times=3)


class Hangs(Case):
    @contextlib.contextmanager
    def suspended(self, name):
        guest.dmsetup('suspend', '--nolockfs', name)
        try:
            yield
        finally:
            guest.dmsetup('resume', name)

    def hung(self, disk, **requests):
        """Returns the disk's lines, once each operation has its requests."""
        def complete():
            lines = pending(disk)
            return requests == {op: sum(line.requests for line in
                                        matching(lines, op=op))
                                for op in requests} and lines
        return eventually(complete, f'{requests} in pending')

    def assertHangs(self, disk, issued):
        began = time.monotonic_ns()
        with self.suspended('held'):
            reader = self.as_owner('reader', disk.read)
            writer = self.as_owner(
                'writer', lambda: disk.write(3 * 64 * KIB, LARGE))
            self.hung(disk, read=1, write=3 if issued else 1)
            seen = time.monotonic_ns()
            time.sleep(0.1)
            least = time.monotonic_ns() - seen
            lines = pending(disk)
            most = time.monotonic_ns() - began
            self.assertEqual(rows(disk), [])
        self.assertFields(only(lines, op='read'), pid=reader, comm='reader',
                          cgroup='/reader', requests=1)
        self.assertFields(only(lines, op='write'), pid=writer, comm='writer',
                          cgroup='/writer')
        for line in lines:
            self.assertBetween(line.age_ns, least, most)
            if issued:
                self.assertEqual(line.issued, line.requests)
        for pid in reader, writer:
            os.waitpid(pid, 0)
        eventually(lambda: not disk.in_flight(), 'an idle disk')
        self.assertNothingLeft()
        self.assertGreater(only(rows(disk), op='read').max_ns, least)

    def held(self):
        return self.mapped('held', f'linear {self.null_blk("below").path} 0')

    def test_bios_of_a_suspended_disk(self):
        disk = self.held()
        control('kind io reset')
        self.assertHangs(disk, issued=False)

    def test_requests_that_a_driver_keeps(self):
        disk = self.loop(self.held())
        self.schedule(disk, 'none')
        disk.set(max_sectors_kb=64)
        control('kind io reset')
        self.assertHangs(disk, issued=True)


class Outliers(Case):
    DELAY = 100 * MS

    def four_at_once(self, scheduler):
        """Returns their outliers, from a disk that serves one at a time."""
        disk = self.null_blk('slow', self.DELAY // MS, hw_queue_depth=1)
        self.schedule(disk, scheduler)
        disk.set(max_sectors_kb=64)
        if scheduler != 'none':
            disk.set(nr_requests=16)
        control('kind io threshold 50ms')
        began = time.monotonic_ns()
        pid = self.as_owner('reader', lambda: disk.read(4 * 64 * KIB))
        os.waitpid(pid, 0)
        elapsed = time.monotonic_ns() - began
        found = self.new_outliers(kind='io', site='dev:slow')
        self.assertEqual(len(found), 4, found)
        for outlier in found:
            self.assertFields(outlier, op='read', pid=pid, comm='reader')
            self.assertEqual(outlier.queued_ns + outlier.device_ns,
                             outlier.duration_ns)
            self.assertBetween(outlier.device_ns, self.DELAY, elapsed)
        self.assertBetween(sum(outlier.device_ns for outlier in found),
                           4 * self.DELAY, elapsed)
        return found

    def test_time_in_the_device(self):
        self.four_at_once('none')

    def test_time_in_the_scheduler(self):
        found = self.four_at_once('mq-deadline')
        # The plug lets go of all four at once.
        for turn, outlier in enumerate(found):
            self.assertGreaterEqual(outlier.queued_ns,
                                    0.99 * turn * self.DELAY, found)


class Owners(Case):
    def two_readers(self, disk, rule):
        control(f'kind io {rule}; kind io reset')
        pids = [self.as_owner('few', lambda: disk.read(times=3)),
                self.as_owner('many', lambda: disk.read(BLOCK, LARGE, 7))]
        for pid in pids:
            os.waitpid(pid, 0)
        return pids

    def assertSplits(self, top, *below):
        for split, keys in (('cgroup', ('cgroup:/few', 'cgroup:/many')),
                            ('comm', ('comm:few', 'comm:many')),
                            ('task', None)):
            pids = self.two_readers(top, 'split ' + split)
            keys = keys or [f'task:{pid}' for pid in pids]
            for disk in top, *below:
                self.assertEqual(parts(disk, 'read'), dict(zip(keys, (3, 7))))

    def test_splits(self):
        """With a scheduler, most of these are issued by a worker."""
        disk = self.null_blk('shared', 5, hw_queue_depth=1)
        if 'MQ_IOSCHED_DEADLINE' in guest.config():
            self.schedule(disk, 'mq-deadline')
        self.assertSplits(disk)

    def test_splits_under_device_mapper(self):
        disk = self.null_blk('shared', 5)
        self.assertSplits(self.mapped('top', f'linear {disk.path} 0'), disk)

    def test_filters(self):
        disk = self.null_blk('shared', 5)
        self.make_cgroup('/many')
        self.two_readers(disk, 'filter cgroup /many')
        self.assertEqual(recorded(disk)['read'].count, 7)
        self.two_readers(disk, f'filter pid {os.getpid()}')
        disk.read(times=2)
        self.assertEqual(recorded(disk)['read'].count, 2)

    def assertWritebackIsTheDirtiers(self, filesystem, *controlling):
        """The dirtier has gone before a worker writes its 32 requests."""
        self.need('CGROUP_WRITEBACK')
        disk = devices.Disk(os.path.basename(self.disk()))
        folder = self.mount(filesystem, disk.path)
        self.set_file(disk.sysfs + 'queue/max_sectors_kb', 64)
        self.make_cgroup('/pod')
        for path in '', '/pod':
            write_file(f'{guest.CGROUP_ROOT}{path}/cgroup.subtree_control',
                       '+io +memory' if path in controlling else '-io -memory')
        self.make_cgroup('/pod/app')

        def dirty():
            with open(f'{folder}/{time.monotonic_ns()}', 'wb') as file:
                file.write(bytes(32 * 64 * KIB))

        for split, key in ('cgroup', '/pod/app'), ('comm', 'dirtier'):
            os.sync()
            control(f'kind io split {split}; kind io reset')
            os.waitpid(self.as_owner('dirtier', dirty, '/pod/app'), 0)
            os.sync()
            found = parts(disk, 'write')
            self.assertGreaterEqual(found.get(f'{split}:{key}', 0), 32, found)

    def test_writeback_with_controllers(self):
        self.assertWritebackIsTheDirtiers('ext4', '', '/pod')

    def test_writeback_with_controllers_for_the_parent_only(self):
        self.assertWritebackIsTheDirtiers('xfs', '')

    def test_writeback_without_controllers(self):
        self.assertWritebackIsTheDirtiers('ext4')
