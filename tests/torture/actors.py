# SPDX-License-Identifier: GPL-2.0
"""What goes on while the load records.

An actor is a generator that runs in a thread of its own. It does one step,
leaves the system sound, and yields the seconds to rest before the next.
"""
import collections
import ctypes
import errno
import functools
import glob
import itertools
import os
import random
import re
import time

import faults
import guest
import ledger
import procfs
import programs
from procfs import check, control

VISITOR = 'torture_visitor'
# As in modules/torture_visitor.c.
VISIT_EVENTS, VISIT_NS = 2100, 777
THRESHOLDS = ('1ms', '100s', '400s', 'off')
SPLITS = ('cpu', 'task', 'cgroup', 'cgroup 1', 'comm', 'blame', 'blame cgroup',
          'off')
CPUS = os.cpu_count()
HOTPLUG_SWITCHES = glob.glob('/sys/devices/system/cpu/cpu[1-9]*/online')
TRACING = '/sys/kernel/tracing/'
TRACE_SWITCH = TRACING + 'events/codetag/enable'

libc = ctypes.CDLL(None, use_errno=True)
# What has happened so far. Each key has one thread that counts it.
done = collections.Counter()


def read_under_faults(name):
    """Returns None if an injected fault refused the snapshot."""
    with open(procfs.path(name), 'rb', buffering=0) as file:
        first = faults.in_call(8, file.read, 256)
        if first is None:
            done[f'failed reads of {name}'] += 1
            return None
        return (first + file.readall()).decode('latin-1')


def histogram_reader(phase):
    latest = {}
    while True:
        if text := read_under_faults('histograms'):
            rows = ledger.rows(text=text)
            check(all(name in rows for name in latest
                      if phase.is_exact(name)), 'a row vanished', list(rows))
            for name, row in rows.items():
                ledger.check_whole(row, phase.values, quiet=False)
                ledger.check_growth(latest.get(name, row), row)
            latest.update(rows)
            done['reads of histograms'] += 1
        yield 0.02


def check_outliers(text, values):
    text = ledger.thin_out(text, 1, 'outlier ', ' name=a_warm ')
    for outlier in procfs.with_causes(text):
        procfs.check_stack(outlier.stack)
        check(all(cause.site for cause in outlier.causes), 'no site', outlier)
        if outlier.module == ledger.MODULE and outlier.name in values:
            check(outlier.duration_ns in values[outlier.name] and
                  outlier.duration_ns > guest.MS, 'torn outlier', outlier)


def table_reader(phase):
    parsers = {
        'stats': lambda text: procfs.stats(
            ledger.thin_out(text, 2, '', '[torture_')),
        'outliers': lambda text: check_outliers(text, phase.values),
        'pending': procfs.pending,
        'ledger': procfs.ledger,
        'status': procfs.status,
        'sites': lambda text: procfs.body(
            'sites', ledger.thin_out(text, 1, '', '=torture_')),
    }
    while True:
        name = random.choice(list(parsers))
        if text := read_under_faults(name):
            parsers[name](text)
            done['reads of other files'] += 1
        yield 0.05


@functools.cache
def keyed_kinds():
    return re.findall(r'^kind name=(\w+) .* available=1', procfs.read('sites'),
                      re.M)


def rules_for_programs():
    rules = ['kind request on', 'kind request threshold 1ms']
    if programs.has_user_stacks():
        rules.append('user_stacks on')
    if programs.can_run() and 'CODETAG_TIME_STATS_UPROBES' in guest.config():
        rules.append(f'probe {programs.path("fuzz")}:probed later')
    return rules


def random_rule():
    """Returns a command that keeps no event of the load out."""
    pick = random.choice
    sites = pick(('name a_*', 'name b_*', 'name *_hot', 'module torture_*'))
    kind = 'kind ' + pick(keyed_kinds() + ['wait', 'iwait'])
    return pick((
        f'{sites} threshold {pick(THRESHOLDS)}',
        f'{sites} split {pick(SPLITS)}',
        f'{sites} split {pick(SPLITS)}',
        f'{sites} filter ' + pick((f'cpu 0-{CPUS - 1}', 'off')),
        'name a_tasks filter ' + pick(('cgroup /', 'off')),
        f'{sites} forget',
        'ledger ' + pick(('on', 'on', 'off')) if 'sleep' in keyed_kinds()
        else '',
        pick(rules_for_programs() + ['user_stacks off']),
        f'{kind} on',
        f'{kind} on',
        f'{kind} module torture_* ' + pick(('on', 'off', 'split blame')),
        'probe schedule_timeout' if 'call' in keyed_kinds() else '',
        f'{kind} ' + pick(('off', 'forget', 'threshold 20ms',
                           'split ' + pick(SPLITS))),
    ))


def rules_in_force():
    return re.sub(' #.*', '', procfs.read('control'))


def rule_changer(phase):
    while True:
        commands = ';'.join(random_rule() for _ in range(4))
        if random.random() < 0.1:
            commands = 'defaults;' + commands
        before = rules_in_force()
        with open(procfs.path('control'), 'wb', buffering=0) as file:
            failed = faults.in_call(12, file.write, commands.encode()) is None
        check(not failed or rules_in_force() == before,
              'a write that failed changed the rules', commands)
        done['failed writes' if failed else 'changes of rules'] += 1
        yield 0.05


def resetter(phase):
    while True:
        control(random.choice(phase.resets))
        done['resets'] += 1
        yield random.uniform(0, 0.5)


def call_libc(function, *args):
    if function(*args):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@functools.cache
def image_of(module):
    with open(f'{os.environ["MODULES"]}/{module}.ko', 'rb') as file:
        return file.read()


def load(module, parameters=''):
    image = image_of(module)
    call_libc(libc.init_module, image, ctypes.c_ulong(len(image)),
              parameters.encode())


def unload(module):
    call_libc(libc.delete_module, module.encode(), os.O_NONBLOCK)


def visit(phase, parameters):
    # No faults here: the module loader itself warns of some.
    try:
        load(VISITOR, parameters)
    except OSError as error:
        if error.errno != errno.ENODEV or 'fail' not in parameters:
            raise
        return
    try:
        if phase.is_exact('visit'):
            events = VISIT_EVENTS * (2 if parameters else 1)
            ledger.check_exact('visit', ledger.rows(VISITOR).get('visit'),
                               {VISIT_NS: events})
    finally:
        unload(VISITOR)


def module_loader(phase):
    while True:
        visit(phase, random.choice(('', 'early=1', 'early=fail', 'fail=1')))
        check(f'[{VISITOR}]' not in procfs.read('stats'),
              'a row outlived its module', VISITOR)
        done['module loads'] += 1
        yield 0.1


def passer_by(phase):
    """Leaves parts of dead threads and removed cgroups, to be evicted."""
    for number in itertools.count():
        cgroup = f'/torture{number}'
        os.mkdir(guest.CGROUP_ROOT + cgroup)
        guest.enter_cgroup(cgroup)
        for _ in range(3):
            guest.in_thread(ledger.command, 'burst')
        guest.enter_cgroup('/')
        guest.remove_cgroup(cgroup)
        done['cgroups removed'] += 1
        yield 0.1


def program_fuzzer(phase):
    while programs.can_run():
        counts = guest.run(programs.path('fuzz'), '0.5',
                           str(random.randrange(2**31))).split()
        for name, count in zip(('requests', 'placements', 'stacks'), counts):
            done[name + ' of programs'] += int(count)
        yield 0.5


def cpu_unplugger(phase):
    while HOTPLUG_SWITCHES:
        switch = random.choice(HOTPLUG_SWITCHES)
        time.sleep(random.uniform(0, 1))
        guest.write_file(switch, 0)
        time.sleep(0.1)
        guest.write_file(switch, 1)
        done['CPUs off line'] += 1
        yield 2


def memory_squeezer(phase):
    while True:
        time.sleep(random.uniform(0, 0.5))
        control('limit memory ' + random.choice(('0', '64K', '256K', '1M')))
        time.sleep(random.uniform(0, 0.3))
        if faults.available:
            with faults.in_reserves(random.choice((30, 100))):
                control('limit memory 8M')
                time.sleep(0.3)
        else:
            control('limit memory 8M')
        done['changes of the cap'] += 1
        yield 0.5


def tracer(phase):
    while os.path.exists(TRACE_SWITCH):
        time.sleep(random.uniform(0, 1))
        guest.write_file(TRACE_SWITCH, 1)
        time.sleep(0.1)
        guest.write_file(TRACE_SWITCH, 0)
        done['traces'] += 1
        yield 2


def graph_tracer(phase):
    """It replaces return addresses in the stacks that sleeps walk."""
    if 'FUNCTION_GRAPH_TRACER' not in guest.config():
        return
    guest.write_file(TRACING + 'set_ftrace_filter',
                     'vfs_read do_nanosleep schedule_timeout ')
    while True:
        guest.write_file(TRACING + 'current_tracer', 'function_graph')
        time.sleep(random.uniform(0, 1))
        guest.write_file(TRACING + 'current_tracer', 'nop')
        done['graph traces'] += 1
        yield 1


def wanderer(phase):
    """Uses the files, while they come and go with the module."""
    rules = ';'.join(rules_for_programs()).encode()
    while True:
        try:
            with open(procfs.path('control'), 'wb', buffering=0) as file:
                file.write(b'hold; kind * on; kind * split blame; '
                           b'kind * threshold 1ms; probe vfs_read')
                file.write(rules)
                for name in procfs.FILES:
                    procfs.read(name)
            done['visits between loads'] += 1
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):
                raise
        yield 0.05


def forker(phase):
    while True:
        guest.run('sh', '-c', 'echo | cat')
        yield 0.01


def reloader(phase):
    while True:
        time.sleep(random.uniform(0, 2))
        unload('latency_stats')
        load('latency_stats')
        done['reloads'] += 1
        yield 0
