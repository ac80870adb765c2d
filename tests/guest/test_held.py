# SPDX-License-Identifier: GPL-2.0
"""Held up, or waiting for work, under the rules that the service ships."""
import fcntl
import mmap
import os
import signal
import socket
import time

import culprits
import guest
import procfs
import sleepers
from guest import MS, eventually, matching, only, stalls
from procfs import control, pending

PTRACE_ATTACH = 16


def state_of(pid):
    return guest.read_file(f'/proc/{pid}/stat').rpartition(') ')[2][0]


def switches(pid):
    return guest.read_file(f'/proc/{pid}/status').split('voluntary')[1]


class Case(culprits.Case):
    def setUp(self):
        super().setUp()
        self.use_shipped_rules()

    def settle(self, *pids):
        """Waits until all of them have been in one sleep for a while."""
        def asleep():
            before = list(map(switches, pids))
            states = set(map(state_of, pids))
            time.sleep(0.2)
            return states <= set('STt') and before == list(map(switches, pids))
        eventually(asleep, 'all to sleep')

    def stalls_of(self, pid):
        return [outlier for outlier in self.new_outliers(pid=pid)
                if outlier.kind in ('isleep', 'iwait')]

    def assertHeld(self, pid, why, **fields):
        self.settle(pid)
        self.assertFields(only(pending(), pid=pid), held=why, **fields)

    def assertKept(self, pid, why, **fields):
        return eventually(lambda: matching(
            self.stalls_of(pid), kind='isleep', held=why, **fields),
            f'an outlier of {why} with {fields}')[-1]

    def check_held_up(self, **ways):
        pids = {name: self.fork(sleeper, comm=name.encode())
                for name, (_, sleeper) in ways.items()}
        self.settle(*pids.values())
        waits = pending()
        self.assertEqual({name: only(waits, pid=pid).held
                          for name, pid in pids.items()},
                         {name: why for name, (why, _) in ways.items()})
        for name, pid in pids.items():
            guest.reap(pid)
            outlier = self.assertKept(pid, ways[name][0])
            self.assertEqual(outlier.causes[0].held, ways[name][0])

    def check_for_work(self, **ways):
        pids = {name: self.fork(sleeper, comm=name.encode())
                for name, sleeper in ways.items()}
        self.settle(*pids.values())
        self.assertEqual([wait for wait in pending()
                          if wait.pid in pids.values() and wait.held], [])
        for pid in pids.values():
            guest.reap(pid)
            self.assertEqual(self.stalls_of(pid), [])

    def need_x86_64(self, *options):
        guest.libc()
        self.need('X86_64', *options)


class Definition(Case):
    modules = (stalls,)

    def test_what_waits_for_work_is_never_a_stall(self):
        self.check_for_work(**sleepers.FOR_WORK)
        rows = [row for row in culprits.rows(kind='isleep') if not row.held]
        self.assertGreaterEqual(sum(row.max_ns > 100 * MS for row in rows), 8)

    def test_condition_variable(self):
        guest.libc()
        self.check_for_work(condition=sleepers.wait_for_condition)

    def test_counter_at_2_is_no_mutex(self):
        """As a condition variable has from glibc 2.41 on, and in Rust."""
        self.need_x86_64()
        self.check_for_work(
            counter=lambda: sleepers.time_out_at_2(False, sleepers.FOR_EVER))

    def test_what_is_held_up(self):
        self.check_held_up(**sleepers.HELD_UP)

    def test_tcp(self):
        self.need('INET')
        self.check_for_work(read=sleepers.using(sleepers.tcp_pair,
                                                sleepers.read_first))
        self.check_held_up(write=('write', sleepers.using(
            sleepers.tcp_pair, lambda fd, other: sleepers.flood(fd))))

    def test_sleep_that_is_not_known_is_held_up(self):
        self.check_held_up(driver=('other', stalls.doze_interruptibly))

    def test_io_uring_by_what_is_in_flight(self):
        self.need_x86_64('IO_URING')
        self.check_for_work(nothing=sleepers.wait_for_ring(0))
        self.check_held_up(read=('io', sleepers.wait_for_ring(1)))

    def test_aio_by_what_is_in_flight(self):
        self.need_x86_64('AIO')
        self.check_for_work(nothing=sleepers.wait_for_aio)
        disk = self.slow_disk(300)
        self.assertKept(self.fork(lambda: sleepers.write_by_aio(disk)), 'io')

    def test_aio_of_a_process_with_threads(self):
        self.need_x86_64('AIO')
        disk = self.slow_disk(300)
        thread = guest.Thread(sleepers.write_by_aio, disk)
        thread.result()
        self.assertKept(thread.native_id, 'io')

    def test_userfaultfd(self):
        self.need_x86_64('USERFAULTFD')
        self.check_held_up(fault=('userfault', sleepers.userfault))

    def test_fuse_server(self):
        self.need_x86_64('FUSE_FS')
        if procfs.is_module():
            guest.run('modprobe', 'fuse')
        folder = guest.temporary('fuse')
        os.mkdir(folder)
        server = sleepers.mount_mute_fuse(folder)
        self.addCleanup(guest.libc().umount2, folder.encode(), 2)
        self.addCleanup(os.close, server)
        self.check_held_up(client=('fuse', lambda: os.stat(folder + '/a')))

    def test_threshold_that_names_the_kind_still_keeps_all(self):
        control('kind isleep threshold 150ms; threshold 50ms')
        pid = self.fork(lambda: time.sleep(0.2))
        os.waitpid(pid, 0)
        self.assertFields(only(self.stalls_of(pid)), kind='isleep', held=None)

    def test_idle_machine_has_no_stalls(self):
        time.sleep(1)
        self.assertEqual([outlier for outlier in self.new_outliers()
                          if outlier.held], [])
        self.assertEqual([wait for wait in pending() if wait.held], [])


class Roots(Case):
    def check_stopped_reader(self, reader, writer):
        def drain():
            while True:
                os.read(reader, 1 << 16)
        logd = self.fork(drain, comm=b'logd')
        server = self.fork(lambda: sleepers.flood(writer), comm=b'server')
        os.kill(logd, signal.SIGSTOP)
        self.assertHeld(logd, 'stopped', kind='isleep', owner=None)
        self.assertHeld(server, 'write', owner=logd)
        os.kill(logd, signal.SIGCONT)
        outlier = self.assertKept(server, 'write', blame='task:logd')
        self.assertEqual([(cause.pid, cause.held)
                          for cause in outlier.causes[:2]],
                         [(server, 'write'), (logd, 'stopped')])

    def test_full_pipe_has_its_stopped_reader(self):
        ends = os.pipe()
        for end in ends:
            self.addCleanup(os.close, end)
        self.check_stopped_reader(*ends)
        row, = [row for row in culprits.rows(kind='iwait')
                if str(row.func).endswith('pipe_write')]
        self.assertEqual(row.held_worst, 'write')

    def test_full_socket_has_its_stopped_reader(self):
        ends = socket.socketpair()
        for end in ends:
            self.addCleanup(end.close)
        self.check_stopped_reader(*(end.fileno() for end in ends))

    def test_reader_is_named_only_if_it_stands_out(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        copy = os.dup(reader)

        def shell():
            sleepers.wait_for_child(lambda: (os.close(reader), os.close(copy)))
        first, second = self.fork(signal.pause), self.fork(signal.pause)
        parent = self.fork(shell)
        os.close(reader)
        os.close(copy)
        server = self.fork(lambda: sleepers.flood(writer))
        self.settle(first, second, parent)
        self.assertHeld(server, 'write', owner=None)
        os.kill(first, signal.SIGSTOP)
        self.settle(first)
        self.assertHeld(server, 'write', owner=first)
        guest.reap(first)
        self.assertHeld(server, 'write', owner=second)

    def test_file_locks_have_their_holder(self):
        self.need('FILE_LOCKING')
        for take in fcntl.flock, fcntl.lockf:
            def hold():
                take(os.open(guest.temporary('lock'), os.O_RDWR | os.O_CREAT),
                     fcntl.LOCK_EX)
                signal.pause()
            holder = self.fork(hold, comm=b'holder')
            self.settle(holder)
            waiters = [self.fork(hold) for _ in range(2)]
            for pid in waiters:
                self.assertHeld(pid, 'file-lock', owner=holder)
            guest.reap(waiters[1])
            guest.reap(holder)
            self.assertKept(waiters[0], 'file-lock', blame='task:holder')
            guest.reap(waiters[0])

    def test_tracer(self):
        libc = guest.libc()
        pid = self.fork(signal.pause)
        self.assertEqual(libc.ptrace(PTRACE_ATTACH, pid, 0, 0), 0)
        os.waitpid(pid, 0)
        self.assertHeld(pid, 'traced', owner=os.getpid())

    def check_mutex(self, seconds=None, **attributes):
        import ctypes
        libc, memory = guest.libc(), mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
        mutex, options = (ctypes.c_void_p(sleepers.address_of(memory) + offset)
                          for offset in (0, 512))
        for name, value in attributes.items():
            getattr(libc, 'pthread_mutexattr_set' + name)(options, value)
        self.assertEqual(libc.pthread_mutex_init(mutex, options), 0)
        libc.pthread_mutex_lock(mutex)

        def take():
            if seconds:
                libc.pthread_mutex_timedlock(mutex, sleepers.deadline(seconds))
            else:
                libc.pthread_mutex_lock(mutex)
            libc.pthread_mutex_unlock(mutex)
        waiter = guest.Thread(take)
        try:
            self.assertHeld(waiter.native_id, 'mutex', owner=os.getpid())
        finally:
            libc.pthread_mutex_unlock(mutex)
        waiter.result()
        outlier = self.assertKept(waiter.native_id, 'mutex')
        self.assertRegex(outlier.blame, '^task:python')

    def test_plain_mutex(self):
        guest.libc()
        self.check_mutex()

    def test_robust_mutex(self):
        guest.libc()
        self.check_mutex(robust=1)

    def test_robust_mutex_with_a_timeout(self):
        guest.libc()
        self.check_mutex(sleepers.FOR_EVER, robust=1)

    def test_plain_mutex_with_a_timeout(self):
        self.need_x86_64()
        # UML cannot put a sleep's end off until the task's memory is there.
        self.need(without=['UML'])
        self.check_mutex(sleepers.FOR_EVER)

    def test_timeout_on_a_mutex_and_on_a_counter_at_2(self):
        self.need_x86_64()
        self.need(without=['UML'])
        control('kind isleep threshold 50ms')
        for owned, why in (True, 'mutex'), (False, None):
            pid = self.fork(lambda: sleepers.time_out_at_2(owned, 0.2))
            os.waitpid(pid, 0)
            self.assertFields(only(self.stalls_of(pid), kind='isleep'),
                              held=why)

    def test_mutex_with_priority_inheritance(self):
        guest.libc()
        self.need('FUTEX_PI')
        self.check_mutex(protocol=1)


class Futexes(Case):
    """A backend waits on a semaphore for another, as PostgreSQL's do."""
    modules = (stalls,)

    def stalls_behind(self, leader, cgroup=None):
        import ctypes
        libc, memory = guest.libc(), mmap.mmap(-1, 4096)
        semaphore = ctypes.c_void_p(sleepers.address_of(memory))
        libc.sem_init(semaphore, 1, 0)
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.fork(lambda: (os.read(reader, 1), leader(),
                           libc.sem_post(semaphore)),
                  comm=b'leader', cgroup=cgroup)
        backend = self.fork(lambda: (os.write(writer, b'x'),
                                     libc.sem_wait(semaphore)))
        os.waitpid(backend, 0)
        return self.stalls_of(backend)

    def test_waker_that_was_held_up_once_or_often(self):
        guest.libc()
        for times in 1, 30:
            outlier = only(self.stalls_behind(lambda: [
                stalls.doze(600 * MS // times) for _ in range(times)]))
            self.assertFields(outlier, held='futex', blame='task:leader')

    def test_waker_that_only_waited_itself(self):
        guest.libc()
        self.assertEqual(self.stalls_behind(
            lambda: (time.sleep(0.5), stalls.doze(20 * MS))), [])

    def test_waker_in_another_cgroup(self):
        guest.libc()
        self.make_cgroup('/client')
        self.assertEqual(self.stalls_behind(lambda: stalls.doze(300 * MS),
                                            '/client'), [])
