# SPDX-License-Identifier: GPL-2.0
"""Who is to blame for a sleep, and for a wait for a CPU."""
import mmap
import os
import socket
import threading
import time

import culprits
import guest
import procfs
from guest import MS, only, spin, stalls
from procfs import control
from stops import noisy


class Wakers(culprits.Case):
    modules = (stalls,)

    def setUp(self):
        super().setUp()
        control('kind *sleep on; kind *sleep split blame; '
                f'kind *wait split blame; kind * filter pid {os.getpid()}')

    def blamed(self, frame):
        """Returns the culprits of the sleeps that have this in their stack."""
        return {key.removeprefix('blame:') for row in culprits.rows()
                if 'sleep' in row.kind and frame in row.site
                for key in row.parts}

    def read_after(self, comm, cgroup=None):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        me = os.getpid()

        def write():
            guest.eventually(lambda: any(
                guest.in_pipe_read(wait) and wait.age_ns > 100 * MS
                for wait in guest.matching(procfs.pending(), pid=me)), 'it')
            os.write(writer, b'x')
        pid = self.fork(write, comm=comm, cgroup=cgroup)
        control('reset')
        os.read(reader, 1)
        os.waitpid(pid, 0)

    def test_task_that_has_exited_under_any_name(self):
        for name in guest.HOSTILE_NAMES[:4]:
            self.read_after(name)
            self.assertEqual(self.blamed('pipe_read'),
                             {'task:' + procfs.escape(name)})
            row, = filter(guest.in_pipe_read, culprits.rows())
            self.assertEqual(list(row.parts),
                             ['blame:task:' + procfs.escape(name)])

    def test_cgroup_in_place_of_the_task(self):
        self.make_cgroup('/shop')
        self.make_cgroup('/shop/db')
        for depth, path in ('', '/shop/db'), ('1', '/shop'), ('0', '/'):
            control(f'kind *sleep split blame cgroup {depth}')
            self.read_after(b'db', '/shop/db')
            self.assertEqual(self.blamed('pipe_read'), {'cgroup:' + path})

    def test_timer(self):
        time.sleep(0.05)
        self.assertEqual(self.blamed('nanosleep'), {'timer'})

    def test_worker_goes_by_its_work_function(self):
        control('func wait_for_work threshold 1ms')
        stalls.wait_for_work(50 * MS)
        self.assertEqual(self.blamed('wait_for_work'), {'work:planted_work'})
        self.assertEqual(only(self.new_outliers()).blame, 'work:planted_work')

    def test_futex(self):
        lock = threading.Lock()
        lock.acquire()
        thread = guest.Thread(lambda: (time.sleep(1), lock.release()),
                              comm=b'releaser')
        lock.acquire()
        thread.result()
        futex = max((row for row in culprits.rows(kind='isleep')
                     if 'futex' in row.site), key=lambda row: row.max_ns)
        self.assertBetween(futex.parts['blame:task:releaser'].max_ns,
                           futex.max_ns, futex.max_ns)

    def test_server_on_loopback_and_not_the_softirq(self):
        self.need('INET')
        with socket.create_server(('127.0.0.1', 0)) as listener:
            def serve():
                peer = listener.accept()[0]
                while peer.recv(1):
                    time.sleep(0.05)
                    peer.send(b'x')
            self.fork(serve, comm=b'server')
            with socket.create_connection(listener.getsockname()) as client:
                control('reset')
                for _ in range(10):
                    client.send(b'x')
                    client.recv(1)
        self.assertIn('task:server', self.blamed('tcp_recvmsg'))
        self.assertBlamed('task:server', 0.7, func='sk_wait_data')

    def test_disk_interrupt_and_never_the_bystander(self):
        disk = os.open(self.disk(), os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, disk)
        for cpu in range(os.cpu_count()):
            self.fork(spin, comm=b'bystander', cpu=cpu)
        buffer = mmap.mmap(-1, 1 << 20)
        for _ in range(50):
            os.preadv(disk, [buffer], 0)
        found = self.blamed('blkdev_read_iter')
        handler = ('task:irq/' if 'PREEMPT_RT' in guest.config() else
                   ('irq:virtio', 'softirq:BLOCK'))
        self.assertTrue(any(each.startswith(handler) for each in found), found)
        self.assertNotIn('task:bystander', found)


class Runners(culprits.Case):
    modules = (stalls,)

    @noisy(slack_ms=50)
    def test_hog_and_not_the_worker_after_it(self):
        self.pin(0)
        control('kind wakeup on; kind wakeup threshold 100ms')
        waiter = guest.Thread(stalls.wait_for_hog)
        guest.eventually(lambda: guest.matching(
            procfs.pending(), func='wait_for_hog'), 'the waiter to sleep')
        guest.in_thread(stalls.hog_then_work, 200 * MS, comm=b'hog')
        waiter.result()
        outlier = self.new_outliers(pid=waiter.native_id)[0]
        self.assertEqual(outlier.blame, 'task:hog')

    def take_turn(self, comm, priority, seconds, wake=()):
        """Returns a task that runs for that long once its pipe is written."""
        def run():
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
            os.read(reader, 1)
            for other in wake:
                os.write(other, b'x')
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                pass
            time.sleep(600)
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        pid = self.fork(run, comm=comm, cpu=0)
        guest.eventually(lambda: any(map(
            guest.in_pipe_read, guest.matching(procfs.pending(), pid=pid))
        ), 'it to wait for its turn')
        return pid, writer

    def blame_for_turns(self, *turns):
        """Of a wake-up behind tasks that each have a name and a time."""
        control('kind wakeup on; kind wakeup threshold 200ms')
        victim, pipe = self.take_turn(b'victim', 1, 0)
        pipes = [pipe]
        for priority, (comm, seconds) in enumerate(reversed(turns), 2):
            is_first = priority > len(turns)
            pipes.append(self.take_turn(comm, priority, seconds,
                                        list(pipes) if is_first else ())[1])
        os.write(pipes[-1], b'x')
        outlier = guest.eventually(lambda: self.new_outliers(pid=victim), 'it')
        return outlier[-1].blame

    @noisy(slack_ms=100)
    def test_longest_turn_and_not_the_last(self):
        self.assertEqual(self.blame_for_turns((b'hog', 0.4), (b'last', 0.04)),
                         'task:hog')

    @noisy(slack_ms=100)
    def test_tasks_of_one_name_count_together(self):
        self.assertEqual(
            self.blame_for_turns((b'pool', 0.13), (b'hog', 0.22),
                                 (b'pool', 0.13), (b'pool', 0.13)),
            'task:pool')

    @noisy(slack_ms=20)
    def test_cpu_that_only_had_to_wake_up(self):
        if 'PREEMPT_RT' in guest.config():
            # An ordinary task's timer expires in a thread, which has the CPU.
            self.become_realtime()
        control('kind wakeup on; kind wakeup split blame; '
                f'kind wakeup filter pid {os.getpid()}')
        control('reset')
        for _ in range(30):
            time.sleep(0.01)
        self.assertGreater(
            only(culprits.rows(kind='wakeup')).parts['blame:idle'].count, 15)
