# SPDX-License-Identifier: GPL-2.0
"""The guest as the tests see it, and the base class of all tests."""
import errno
import fcntl
import functools
import gzip
import os
import re
import shutil
import signal
import struct
import subprocess
import threading
import time
import unittest

import procfs

US = 1000
MS = 1000 * US
SECOND = 1000 * MS
PATIENCE_SECONDS = 30
CGROUP_ROOT = '/sys/fs/cgroup'
SOURCES = os.path.join(os.path.dirname(__file__), 'modules')
DISK_SECTORS = 320 << 11
MKFS_OPTIONS = {'ext4': ['-F', '-Enodiscard,lazy_journal_init=1', '-N1000'],
                'xfs': ['-f', '-K']}
HOSTILE_NAMES = (b'a b\n"<c>', b'other', b'', b'\\001=;#\xff\x1b[2J', b'42')


def read_file(path):
    with open(path, encoding='latin-1') as file:
        return file.read()


def write_file(path, text):
    """Writes once, without O_TRUNC, which tracefs takes as a command."""
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, text if isinstance(text, bytes) else str(text).encode())
    finally:
        os.close(fd)


def temporary(name):
    return os.path.join(os.environ['TMPDIR'], name)


@functools.cache
def config():
    """Returns the options that are set, without "CONFIG_"."""
    path = os.environ['KCONFIG']
    with (gzip.open if path.endswith('.gz') else open)(path, 'rt') as file:
        options = set(re.findall(r'^CONFIG_(\w+)=[ym]$', file.read(), re.M))
    if procfs.is_module():
        options |= {'CODETAG_TIME_STATS_' + option for option in
                    ('WAITS', 'SCHED', 'STALLS', 'TIMERS', 'CALLS', 'IO',
                     'UPROBES')}
    return options


@functools.cache
def throttles_each_task():
    """Whether a quota stops tasks one by one, and not their whole queue."""
    return ' throttle_cfs_rq_work\n' in read_file('/proc/kallsyms')


def wait_at(file, text):
    """Returns the fields that only a tag gives a wait of a test module."""
    return {} if procfs.is_module() else {'line': line_of(file, text)}


def in_pipe_read(wait):
    return wait.kind == 'iwait' and str(wait.func).endswith('pipe_read')


def run(*command):
    """Returns the output of a command that should work."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, text=True,
                          capture_output=True, cwd=os.environ['TMPDIR'],
                          errors='replace')
    procfs.check(done.returncode == 0, f'{command} gave {done.returncode}',
                 done.stdout[-2000:] + done.stderr[-2000:])
    return done.stdout


def eventually(probe, what, seconds=PATIENCE_SECONDS):
    """Returns the first true value of probe()."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        procfs.check(time.monotonic() < deadline, 'waited in vain for', what)
        time.sleep(0.01)
    return value


def timed(function, *args):
    """Returns how many ns a call took, which bounds any event inside it."""
    began = time.monotonic_ns()
    function(*args)
    return time.monotonic_ns() - began


@functools.cache
def source_lines(file):
    return read_file(os.path.join(SOURCES, file)).splitlines()


def line_of(file, text):
    """Returns the number of the one line of a test module with this text."""
    number, = (number for number, line in enumerate(source_lines(file), 1)
               if text in line)
    return number


def matching(records, **fields):
    return [record for record in records if fields.items() <= record.items()]


def only(records, **fields):
    found = matching(records, **fields)
    procfs.check(len(found) == 1, f'{len(found)} records have {fields}',
                 (found or records)[:12])
    return found[0]


def calling(records, frame):
    """Returns the records with this frame in their stack."""
    return [record for record in records if frame in record.frames]


class KernelLog:
    """Yields the messages that came since it was last iterated."""

    def __init__(self):
        self.fd = os.open('/dev/kmsg', os.O_RDONLY | os.O_NONBLOCK)

    def __iter__(self):
        while True:
            try:
                record = os.read(self.fd, 8192).decode('latin-1')
            except BrokenPipeError:  # The ring has wrapped.
                continue
            except BlockingIOError:
                return
            yield record.partition(';')[2].rstrip()


@functools.cache
def unread_log():
    return KernelLog()


def whole_log():
    log = KernelLog()
    try:
        return list(log)
    finally:
        os.close(log.fd)


def parameter(name):
    """Returns the path of one of the framework's parameters."""
    owner = {'module': 'latency_stats', 'builtin': 'latency'}
    return f'/sys/module/{owner[procfs.status().build]}/parameters/{name}'


class Module:
    """A test module. Its operations are methods, and load it if need be."""
    CALL = struct.Struct('32s32s5q')  # struct call in modules/ops.h

    def __init__(self, name):
        self.name = name
        self.fd = None

    @property
    def loaded(self):
        return os.path.exists('/sys/module/' + self.name)

    def insmod(self, *parameters):
        """Returns the command that loads it."""
        return ['insmod', f'{os.environ["MODULES"]}/{self.name}.ko',
                *parameters]

    def load(self, *parameters):
        if not self.loaded:
            run(*self.insmod(*parameters))

    def unload(self):
        if self.fd is not None:
            os.close(self.fd)
            self.fd = None
        if self.loaded:
            run('rmmod', self.name)

    def connect(self):
        if self.fd is None:
            self.load()
            self.fd = os.open('/proc/' + self.name, os.O_RDONLY)

    def call(self, op, *args, text=''):
        self.connect()
        call = bytearray(self.CALL.pack(op.encode(), text.encode(),
                                        *(args + (0,) * 5)[:5]))
        fcntl.ioctl(self.fd, 0, call)
        return self.CALL.unpack(call)[-1]

    def __getattr__(self, op):
        return functools.partial(self.call, op)


spans = Module('test_spans')
waits = Module('test_waits')
delays = Module('test_delays')
loadable = Module('test_load')
stalls = Module('test_stalls')


class Thread(threading.Thread):
    """Starts at once. result() gives what the function returned or raised."""

    def __init__(self, function, *args, comm=None, cpu=None):
        super().__init__(daemon=True)
        self.work = functools.partial(function, *args)
        self.comm, self.cpu = comm, cpu
        self.value = self.error = None
        self.start()

    def run(self):
        try:
            if self.comm is not None:
                write_file('/proc/thread-self/comm', self.comm + b'\0')
            if self.cpu is not None:
                os.sched_setaffinity(0, {self.cpu})
            self.value = self.work()
        except Exception as error:
            self.error = error

    def result(self):
        self.join()
        if self.error:
            raise self.error
        return self.value


def in_thread(function, *args, **options):
    """Runs a function in a thread of its own, and returns that one's pid."""
    thread = Thread(function, *args, **options)
    thread.result()
    return thread.native_id


def in_child(function):
    """Runs a function in a child process, and returns repr() of the result."""
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.write(writer, repr(function()).encode())
        except BaseException as error:
            os.write(writer, f'raised {error!r}'.encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answer = pipe.read()
    os.waitpid(pid, 0)
    return answer


def reap(pid):
    """Ends a child, unless it has been waited for already."""
    try:
        if not os.waitpid(pid, os.WNOHANG)[0]:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    except ChildProcessError:
        pass


def spin():
    while True:
        pass


def dmsetup(*arguments):
    return run('dmsetup', '--noudevsync', *arguments)


def libc():
    try:
        import ctypes
    except ImportError:
        raise unittest.SkipTest("needs Python's ctypes") from None
    return ctypes.CDLL(None)


def enter_cgroup(path):
    write_file(f'{CGROUP_ROOT}{path}/cgroup.procs', 0)


def remove_cgroup(path):
    """A thread that has been joined is still a member for a moment."""
    def removed():
        try:
            os.rmdir(CGROUP_ROOT + path)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            return False
        return True
    eventually(removed, f'cgroup {path} to be empty')


@functools.cache
def status_at_start():
    return procfs.status()


class Case(unittest.TestCase):
    """Each test starts with no rules and no events, and may not warn."""
    maxDiff = 4000
    modules = ()

    def setUp(self):
        self.addCleanup(self.check_log)
        for module in self.modules:
            module.connect()
        limit = status_at_start().memory_limit_bytes
        self.addCleanup(procfs.control,
                        f'defaults; enable; limit memory {limit}')
        procfs.control('reset')
        self.before = procfs.status()

    def check_log(self):
        self.assertEqual([line for line in unread_log() if re.search(
            r'WARNING:|BUG:|UBSAN:|Oops|Call [Tt]race:', line)], [])

    def need(self, *options, without=(), cpus=1, programs=(), build=None):
        """Skips the test unless the guest has what it takes."""
        if build not in (None, status_at_start().build):
            self.skipTest(f'is about the {build} build')
        for option in options:
            if option not in config():
                self.skipTest(f'needs CONFIG_{option}')
        for option in without:
            if option in config():
                self.skipTest(f'needs a kernel without CONFIG_{option}')
        if os.cpu_count() < cpus:
            self.skipTest(f'needs {cpus} CPUs')
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f'needs {program}')

    def growth(self, counter):
        """Returns by how much a counter has risen during the test."""
        return procfs.status()[counter] - self.before[counter]

    def new_outliers(self, **fields):
        return [outlier for outlier in matching(procfs.outliers(), **fields)
                if outlier.seq > self.before.outliers]

    def pin(self, cpu):
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cpu})

    def become_realtime(self):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        self.addCleanup(os.sched_setscheduler, 0, os.SCHED_OTHER,
                        os.sched_param(0))

    def set_file(self, path, value):
        """Changes a setting in /proc or /sys until the test ends."""
        self.addCleanup(write_file, path, read_file(path))
        write_file(path, value)

    def make_cgroup(self, path, **settings):
        """A setting such as cpu_max="1000 10000" enables its controller."""
        self.need('CGROUPS')
        os.mkdir(CGROUP_ROOT + path)
        self.addCleanup(remove_cgroup, path)
        self.addCleanup(enter_cgroup, '/')
        for name, value in settings.items():
            controller, _, file = name.partition('_')
            write_file(f'{CGROUP_ROOT}{os.path.dirname(path)}/'
                       'cgroup.subtree_control', '+' + controller)
            write_file(f'{CGROUP_ROOT}{path}/{controller}.{file}', value)

    def fork(self, function, comm=None, cpu=None, cgroup=None):
        """Runs a function in a child, which lives until the test ends."""
        reader, writer = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                if comm is not None:
                    write_file('/proc/self/comm', comm + b'\0')
                if cpu is not None:
                    os.sched_setaffinity(0, {cpu})
                if cgroup:
                    enter_cgroup(cgroup)
                os.write(writer, b'x')
                function()
            finally:
                os._exit(0)
        self.addCleanup(reap, pid)
        os.close(writer)
        with open(reader, 'rb') as pipe:
            self.assertEqual(pipe.read(1), b'x')
        return pid

    def disk(self):
        if 'DISK' not in os.environ or not os.path.exists(os.environ['DISK']):
            self.skipTest('needs a virtio disk')
        return os.environ['DISK']

    def mount(self, filesystem, device):
        """Makes a file system for this test, and returns where it is."""
        self.need(filesystem.upper() + '_FS', programs=['mkfs.' + filesystem])
        folder = temporary(filesystem)
        os.makedirs(folder, exist_ok=True)
        run('mkfs.' + filesystem, '-q', *MKFS_OPTIONS[filesystem], device)
        run('mount', '-t', filesystem, device, folder)
        self.addCleanup(run, 'umount', folder)
        return folder

    def slow_disk(self, delay_ms):
        """Returns dm-delay over the disk, which delays writes and flushes."""
        self.need('DM_DELAY', programs=['dmsetup'])
        disk = self.disk()
        if procfs.is_module():
            run('modprobe', 'dm-delay')
        dmsetup('create', 'slow', '--table',
                f'0 {DISK_SECTORS} delay {disk} 0 0 {disk} 0 {delay_ms}')
        self.addCleanup(dmsetup, 'remove', '--retry', 'slow')
        return '/dev/dm-0'

    def block_on_pipe(self, first=lambda: None, **options):
        """Blocks a thread until the test ends. Returns its pending wait."""
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        thread = Thread(lambda: (first(), os.read(reader, 1)), **options)
        self.addCleanup(thread.result)
        self.addCleanup(os.close, writer)
        return only(eventually(lambda: list(filter(in_pipe_read, matching(
            procfs.pending(), pid=thread.native_id))),
            'a read to block'))

    def assertFields(self, record, **expected):
        self.assertEqual({key: record.get(key) for key in expected}, expected,
                         record)

    def assertBetween(self, ns, low, high, message=None):
        """For times from two clocks, which differ in rate and have steps."""
        slack = 2 * self.before.clock_step_ns + US
        self.assertGreaterEqual(ns, low * 0.99 - slack, message)
        self.assertLessEqual(ns, high * 1.01 + slack, message)

    def assertNear(self, value, expected, share, message=None):
        self.assertAlmostEqual(value, expected, delta=expected * share,
                               msg=message)
