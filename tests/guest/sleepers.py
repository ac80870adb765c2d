# SPDX-License-Identifier: GPL-2.0
"""Ways for a program to sleep. Most return only when interrupted."""
import fcntl
import mmap
import os
import pty
import select
import signal
import socket
import struct
import time

import guest

FOR_EVER = 3600
# Of x86_64, which the tests that use them ask for.
IO_SETUP, IO_GETEVENTS, IO_SUBMIT, USERFAULTFD = 206, 208, 209, 323
IO_URING_SETUP, IO_URING_ENTER, FUTEX = 425, 426, 202


def syscall(*args):
    import ctypes
    call = guest.libc().syscall
    call.restype = ctypes.c_long
    result = call(*(ctypes.c_long(arg) for arg in args))
    assert result >= 0, args
    return result


def address_of(memory):
    import ctypes
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def flood(fd):
    while True:
        os.write(fd, bytes(4096))


def listener(backlog=0):
    server = socket.socket(socket.AF_UNIX)
    server.bind('')
    server.listen(backlog)
    return server


def tcp_pair():
    server = socket.create_server(('127.0.0.1', 0))
    return socket.create_connection(server.getsockname()), server.accept()[0]


def using(make, use):
    """Keeps both ends of a channel open while one is used."""
    def sleeper():
        ends = make()
        use(*(end if isinstance(end, int) else end.fileno() for end in ends))
    return sleeper


def connect():
    server = listener()
    for client in [socket.socket(socket.AF_UNIX) for _ in range(3)]:
        client.connect(server.getsockname())


def open_fifo(flags):
    def sleeper():
        path = guest.temporary(f'fifo{os.getpid()}')
        os.mkfifo(path)
        os.open(path, flags)
    return sleeper


def wait_for_child(first=lambda: None):
    reader, writer = os.pipe()
    if not os.fork():
        first()
        os.close(writer)
        os.read(reader, 1)
        os._exit(0)
    os.wait()


def wait_for_condition():
    memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
    import ctypes
    condition, mutex = (ctypes.c_void_p(address_of(memory) + offset)
                        for offset in (0, 512))
    guest.libc().pthread_mutex_lock(mutex)
    guest.libc().pthread_cond_wait(condition, mutex)


def deadline(seconds):
    return struct.pack('ll', *divmod(int((time.time() + seconds) * 1e9),
                                     10 ** 9))


def time_out_at_2(owned, seconds):
    """The call of pthread_mutex_timedlock(), on a mutex or a bare word."""
    memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
    struct.pack_into('4I16s', memory, 0, 2, 0, owned * os.getpid(), owned,
                     deadline(seconds))
    # FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME
    syscall(FUTEX, address_of(memory), 0x189, 2, address_of(memory) + 16, 0,
            -1)


def wait_for_ring(in_flight):
    def sleeper():
        parameters = mmap.mmap(-1, 4096)
        ring = syscall(IO_URING_SETUP, 1, address_of(parameters))
        if in_flight:
            queue = mmap.mmap(ring, 4096)
            entry = mmap.mmap(ring, 64, offset=0x10000000)
            # IORING_OP_READ, of a pipe that stays empty.
            struct.pack_into('BBHiQQI', entry, 0, 22, 0, 0, os.pipe()[0], 0,
                             address_of(parameters) + 2048, 1)
            tail, = struct.unpack_from('I', parameters, 44)
            struct.pack_into('I', queue, tail, 1)
        syscall(IO_URING_ENTER, ring, in_flight, 1, 1, 0, 0)
    return sleeper


def aio_context(memory):
    syscall(IO_SETUP, 1, address_of(memory))
    return struct.unpack_from('q', memory)[0]


def wait_for_aio():
    memory = mmap.mmap(-1, 4096)
    syscall(IO_GETEVENTS, aio_context(memory), 1, 1, address_of(memory), 0)


def write_by_aio(path):
    memory, data = mmap.mmap(-1, 4096), mmap.mmap(-1, 4096)
    context, base = aio_context(memory), address_of(memory)
    fd = os.open(path, os.O_WRONLY | os.O_DIRECT)
    struct.pack_into('QIIHhIQQ', memory, 64, 0, 0, 0, 1, 0, fd,
                     address_of(data), 4096)
    struct.pack_into('Q', memory, 8, base + 64)
    syscall(IO_SUBMIT, context, 1, base + 8)
    syscall(IO_GETEVENTS, context, 1, 1, base + 256, 0)
    os.close(fd)


def userfault():
    fd = syscall(USERFAULTFD, 0)
    page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
    fcntl.ioctl(fd, 0xc018aa3f, struct.pack('3Q', 0xaa, 0, 0))
    fcntl.ioctl(fd, 0xc020aa00,
                struct.pack('4Q', address_of(page), 4096, 1, 0))
    page[0] = 1


def mount_mute_fuse(folder):
    """Returns the descriptor of a server that answers nothing but INIT."""
    fd = os.open('/dev/fuse', os.O_RDWR)
    options = f'fd={fd},rootmode=40000,user_id=0,group_id=0'
    assert not guest.libc().mount(b'mute', folder.encode(), b'fuse', 0,
                                  options.encode())
    unique, = struct.unpack_from('Q', os.read(fd, 1 << 20), 8)
    os.write(fd, struct.pack('IiQII56x', 80, 0, unique, 7, 31))
    return fd


def read_first(fd, other):
    os.read(fd, 1)


FOR_WORK = {
    'poll': lambda: select.poll().poll(),
    'select': lambda: select.select([], [], []),
    'epoll': lambda: select.epoll().poll(),
    'accept': lambda: listener().accept(),
    'pipe': using(os.pipe, read_first),
    'socket': using(socket.socketpair, read_first),
    'terminal': using(pty.openpty, lambda master, slave: os.read(slave, 1)),
    'eventfd': lambda: os.read(os.eventfd(0), 8),
    'fifo': open_fifo(os.O_RDONLY),
    'time': lambda: time.sleep(FOR_EVER),
    'pause': signal.pause,
    'sigwait': lambda: signal.sigwait([signal.SIGUSR2]),
    'child': wait_for_child,
}
HELD_UP = {
    'pipe': ('write', using(os.pipe, lambda reader, writer: flood(writer))),
    'socket': ('write', using(socket.socketpair, lambda fd, other: flood(fd))),
    'terminal': ('write', using(pty.openpty, lambda master, fd: flood(fd))),
    'fifo': ('write', open_fifo(os.O_WRONLY)),
    'connect': ('connect', connect),
}
