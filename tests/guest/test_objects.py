# SPDX-License-Identifier: GPL-2.0
"""What a task waited on, in its outlier and in its hang."""
import fcntl
import itertools
import mmap
import os
import select
import signal
import socket
import struct
import time

import guest
import sleepers
import test_held
from guest import MS, eventually, matching, only, temporary
from procfs import control, escape, pending

CLONE_NEWNS = 0x20000
SYS_FUTEX = 202
CONTENDED = 2


def named(text):
    return escape(os.fsencode(text))


class Case(test_held.Case):
    def assertOn(self, pid, why, name, **fields):
        """For a task that is held up until it is killed."""
        self.assertHeld(pid, why, on=name, **fields)
        guest.reap(pid)
        outlier = self.assertKept(pid, why)
        self.assertEqual(outlier.on, name)
        self.assertEqual(outlier.causes[0].on, name)
        self.assertEqual(outlier.account[0].on, name)

    def locked(self, path):
        """Returns a descriptor of the file, whose lock another one has."""
        self.addCleanup(lambda: os.path.exists(path) and os.unlink(path))
        ours, theirs = (os.open(path, os.O_RDWR | os.O_CREAT)
                        for _ in range(2))
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        fcntl.flock(ours, fcntl.LOCK_EX)
        return theirs

    def wait_for_lock(self, fd):
        return self.fork(lambda: fcntl.flock(fd, fcntl.LOCK_EX))

    def listen(self, family=socket.AF_INET, address=('127.0.0.1', 0)):
        server = socket.socket(family)
        self.addCleanup(server.close)
        server.bind(address)
        server.listen()
        return server


class Files(Case):
    def test_name_stays_text(self):
        path = temporary('a b\n"<c>\\;=\udcff')
        self.assertOn(self.wait_for_lock(self.locked(path)), 'file-lock',
                      named('file:' + path), owner=os.getpid())

    def test_deleted_and_renamed(self):
        old, new = temporary('old'), temporary('new')
        pid = self.wait_for_lock(self.locked(old))
        self.assertHeld(pid, 'file-lock', on='file:' + old)
        os.rename(old, new)
        os.unlink(new)
        self.assertOn(pid, 'file-lock', named(f'file:{new} (deleted)'))

    def test_long_path_keeps_its_end(self):
        folder = temporary('/'.join(['d' * 200] * 3))
        os.makedirs(folder, exist_ok=True)
        self.assertOn(self.wait_for_lock(self.locked(folder + '/wal')),
                      'file-lock', f'file:.../{"d" * 200}/wal')

    def test_file_in_a_container(self):
        def contained():
            assert libc.unshare(CLONE_NEWNS) == 0
            guest.run('mount', '--make-rprivate', '/')
            guest.run('mount', '--bind', volume, inside)
            fcntl.flock(os.open(inside + '/db', os.O_RDONLY), fcntl.LOCK_EX)
        libc = guest.libc()
        volume, inside = temporary('volume'), temporary('inside')
        for folder in volume, inside:
            os.makedirs(folder, exist_ok=True)
        self.locked(volume + '/db')
        pid = self.fork(contained)
        eventually(lambda: matching(pending(), pid=pid, held='file-lock'),
                   'the wait')
        self.assertOn(pid, 'file-lock', f'file:{inside}/db')

    def test_stopped_task_waits_on_nothing(self):
        pid = self.wait_for_lock(self.locked(temporary('lock')))
        self.settle(pid)
        os.kill(pid, signal.SIGSTOP)
        self.assertOn(pid, 'stopped', None)


class Futexes(Case):
    modules = (guest.spans,)

    def setUp(self):
        self.need_x86_64()
        super().setUp()
        self.words = mmap.mmap(-1, 1 << 16, mmap.MAP_PRIVATE)
        self.words.write(struct.pack('i', CONTENDED) * (1 << 14))
        self.timeout = mmap.mmap(-1, 16)

    def wait(self, number, ns):
        """As for a pthread mutex. Returns the name of that."""
        import ctypes
        address = sleepers.address_of(self.words) + 4 * number
        self.timeout[:] = struct.pack('qq', *divmod(ns, guest.SECOND))
        guest.libc().syscall(*map(ctypes.c_long, (
            SYS_FUTEX, address, 0, CONTENDED,
            sleepers.address_of(self.timeout))))
        return f'futex:{address:#x}'

    def test_futex(self):
        name = self.wait(0, 0)
        self.assertOn(self.fork(lambda: self.wait(0, 600 * guest.SECOND)),
                      'mutex', name)

    def test_more_than_an_account_has_room_for_keep_their_cause(self):
        stamp = guest.spans.now()
        for number in range(40):
            self.wait(number, 20 * MS)
        guest.spans.finish(stamp)
        account = self.new_outliers(name='carried')[-1].account
        slept = matching(account, what='isleep', blame='timer')
        self.assertGreater(sum(cause.ns for cause in slept),
                           0.9 * 40 * 20 * MS, account)

    def test_many_crowd_out_no_culprit_and_the_newest_has_a_name(self):
        def has_a_name():
            name = self.wait(next(numbers), 20 * MS)
            return self.new_outliers(on=name)
        self.need(without=['KASAN'])
        control('kind isleep threshold 500us; kind isleep filter pid '
                f'{os.getpid()}')
        numbers = itertools.count()
        for number in itertools.islice(numbers, 2500):
            self.wait(number, MS)
        eventually(has_a_name, 'a name')
        self.assertEqual(self.growth('lost_culprits'), 0)


class Channels(Case):
    def test_pipe(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.assertOn(self.fork(lambda: sleepers.flood(writer)), 'write',
                      f'pipe:{os.fstat(writer).st_ino}')

    def check_socket(self, server, name):
        def send():
            client = socket.socket(server.family)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
            client.connect(server.getsockname())
            sleepers.flood(client.fileno())
        reader = self.fork(lambda: (server.accept(), time.sleep(600)))
        pid = self.fork(send)
        eventually(lambda: matching(pending(), pid=pid, owner=reader),
                   'the task at the other end')
        self.assertOn(pid, 'write', name, owner=reader)

    def test_local_tcp_peer(self):
        server = self.listen()
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.check_socket(server, 'socket:tcp:%s:%d' % server.getsockname())

    def test_unix_socket(self):
        path = temporary('socket')
        self.addCleanup(os.unlink, path)
        self.check_socket(self.listen(socket.AF_UNIX, path),
                          'socket:unix:' + path)

    def test_abstract_socket(self):
        self.check_socket(self.listen(socket.AF_UNIX, '\0log'),
                          'socket:unix:@log')

    def test_slow_one_of_three_back_ends(self):
        def answer(server, seconds):
            client = server.accept()[0]
            client.recv(1)
            time.sleep(seconds)
            client.send(b'x')
            time.sleep(600)

        def ask_all():
            poller = select.epoll()
            clients = {}
            for server in servers:
                client = socket.socket()
                client.connect(server.getsockname())
                clients[client.fileno()] = client
                poller.register(client, select.EPOLLIN)
            for client in clients.values():
                client.send(b'x')
            while True:
                for fd, _ in poller.poll():
                    clients[fd].recv(1)
        servers = [self.listen() for _ in range(3)]
        for server, name, seconds in zip(servers, (b'a', b'slow', b'c'),
                                         (0, 1.5, 0)):
            self.fork(lambda: answer(server, seconds), comm=name)
        self.make_cgroup('/proxy')
        control('kind isleep filter cgroup /proxy; kind isleep threshold 50ms')
        pid = self.fork(ask_all, cgroup='/proxy')
        outlier = eventually(lambda: self.new_outliers(
            pid=pid, kind='isleep', blame='task:slow'), 'the answer')[0]
        self.assertEqual(outlier.on,
                         'socket:tcp:%s:%d' % servers[1].getsockname())

    def test_poll_that_times_out_is_on_nothing(self):
        def poll():
            poller = select.epoll()
            poller.register(ours, select.EPOLLIN | select.EPOLLET)
            poller.poll(0)
            poller.poll(0.3)
        ours, theirs = socket.socketpair()
        self.addCleanup(ours.close)
        self.addCleanup(theirs.close)
        theirs.send(b'unread')
        self.make_cgroup('/proxy')
        control('kind isleep filter cgroup /proxy; kind isleep threshold 50ms')
        pid = self.fork(poll, cgroup='/proxy')
        os.waitpid(pid, 0)
        self.assertFields(only(self.new_outliers(pid=pid, kind='isleep',
                                                 blame='timer')), on=None)
