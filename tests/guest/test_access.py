# SPDX-License-Identifier: GPL-2.0
"""Who may read and who may write."""
import os
import stat
import struct

import guest
import procfs
from guest import in_child

NOBODY = 65534
CAP_DAC_OVERRIDE, CAP_SYS_ADMIN, CAP_PERFMON = 1, 21, 38
CLONE_NEWUSER = 0x10000000
CONTROL = procfs.path('control')
RULE = b'name access off'


def all_files():
    alias = [] if 'LATENCYTOP' in guest.config() else ['/proc/latency_stats']
    return [procfs.path(name) for name in procfs.FILES] + alias


def allowed(action, *args):
    try:
        action(*args)
    except PermissionError:
        return False
    return True


def rights():
    """Returns the files that open for reading, and whether a write works."""
    readable = [path for path in all_files()
                if allowed(lambda: os.close(os.open(path, os.O_RDONLY)))]
    return readable, allowed(procfs.write, RULE)


class Access(guest.Case):
    def capability_setter(self):
        """Returns a function that sets the effective capabilities."""
        libc = guest.libc()
        permitted = int(guest.read_file('/proc/self/status')
                        .partition('CapPrm:')[2].split()[0], 16)

        def set_effective(*capabilities):
            bits = sum(1 << capability for capability in capabilities)
            header = struct.pack('Ii', 0x20080522, 0)
            data = struct.pack('6I', bits % 2**32, permitted % 2**32, 0,
                               bits >> 32, permitted >> 32, 0)
            self.assertEqual(libc.capset(header, data), 0)
        return set_effective

    def assertRights(self, become, read, write):
        expected = all_files() if read else [], write
        self.assertEqual(in_child(lambda: (become(), rights())[1]),
                         repr(expected))
        self.assertEqual(len(procfs.rules()), int(write))

    def test_modes(self):
        self.assertCountEqual(os.listdir('/proc/latency'),
                              [*procfs.FILES, 'request', 'user_stacks'])
        for path in all_files():
            self.assertEqual(stat.S_IMODE(os.stat(path).st_mode),
                             0o644 if path == CONTROL else 0o444, path)

    def test_unprivileged_user(self):
        self.need('MULTIUSER')
        self.assertRights(lambda: os.setuid(NOBODY), read=False, write=False)

    def test_root_in_a_user_namespace(self):
        self.need('USER_NS')
        libc = guest.libc()

        def become():
            self.assertEqual(libc.unshare(CLONE_NEWUSER), 0)
            guest.write_file('/proc/self/uid_map', '0 0 1')
            self.assertEqual(os.geteuid(), 0)
        self.assertRights(become, read=False, write=False)

    def with_capabilities(self, *capabilities, read, write):
        self.need('MULTIUSER')
        set_effective = self.capability_setter()
        self.assertRights(lambda: set_effective(*capabilities), read, write)

    def test_root_without_capabilities(self):
        self.with_capabilities(CAP_DAC_OVERRIDE, read=False, write=False)

    def test_cap_perfmon_only_reads(self):
        self.with_capabilities(CAP_PERFMON, read=True, write=False)

    def test_cap_sys_admin_reads_and_writes(self):
        self.with_capabilities(CAP_SYS_ADMIN, read=True, write=True)

    def test_descriptor_keeps_the_rights_of_its_opener(self):
        self.need('MULTIUSER')
        with open(CONTROL, 'wb', buffering=0) as file:
            self.assertEqual(in_child(lambda: (os.setuid(NOBODY),
                                               allowed(file.write, RULE))[1]),
                             'True')
        self.assertEqual(procfs.rules(), [(RULE.decode(), 0)])

    def test_writer_lends_no_rights_to_a_descriptor(self):
        self.need('MULTIUSER')
        set_effective = self.capability_setter()

        def open_weak_and_write_strong():
            set_effective(CAP_PERFMON)
            fd = os.open(CONTROL, os.O_WRONLY)
            set_effective(CAP_PERFMON, CAP_SYS_ADMIN)
            os.write(fd, RULE)
        self.assertEqual(in_child(lambda: allowed(open_weak_and_write_strong)),
                         'False')
        self.assertEqual(procfs.rules(), [])

    def test_only_control_takes_writes(self):
        for path in set(all_files()) - {CONTROL}:
            with self.assertRaises(OSError, msg=path):
                guest.write_file(path, 'reset')
        self.assertEqual(self.growth('resets'), 0)
