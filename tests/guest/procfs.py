# SPDX-License-Identifier: GPL-2.0
"""Reads /proc/latency/, and checks on every read what abi.rst promises.

A line becomes a Record. Outside text keeps its escapes.
"""
import functools
import os
import re
import time

FILES = ('stats', 'histograms', 'changes', 'sites', 'pending', 'outliers',
         'ledger', 'status', 'control')
COLUMNS = ('count', 'total_ns', 'min_ns', 'mean_ns', 'p50_ns', 'p90_ns',
           'p99_ns', 'p999_ns', 'max_ns')
U64_MAX = 2**64 - 1

TEXT = r'(?:[!-\[\]-~]|\\[0-3][0-7][0-7])+'
SYMBOL = r'[A-Za-z_.$][\w.$]*'
FRAME = rf'(?:\?|{SYMBOL}(?:\[\w+\])?)'
STACK = rf'{FRAME}(?:;{FRAME}){{0,31}}'
PLACE = rf'(?:\?|{SYMBOL}\+0x[0-9a-f]{{1,5}})'
MODULE = r'(?: \[(?P<module>\w+)\])?'
TAGGED = (rf'(?P<file>{TEXT}):(?P<line>\d+){MODULE} func:(?P<func>\w+)'
          rf'(?: name:(?P<name>{TEXT}))?')
CALLER = rf'(?P<site>other|{PLACE}){MODULE}(?: func:(?P<func>\w+))?'
LOCK_TYPES = ('mutex', 'rwsem-read', 'rwsem-write', 'percpu-rwsem-read',
              'percpu-rwsem-write', 'rtmutex', 'semaphore', 'spinlock',
              'rwlock-read', 'rwlock-write')
LOCK_TYPE = '|'.join(LOCK_TYPES)
BLAME = (rf'(?:task|work|irq|softirq|disk):{TEXT}|(?:quota|cgroup):/{TEXT}?|'
         'timer|idle|unknown|rt-limit|other').replace('+?', '*')
CALLSITES = {
    'span': TAGGED,
    **dict.fromkeys(('sleep', 'isleep'),
                    rf'(?P<site>{STACK})(?: via:(?P<via>\w+))?'),
    **dict.fromkeys(('irqsoff', 'preemptoff', 'critical'),
                    rf'(?P<site>other|{PLACE}){MODULE}'),
    **dict.fromkeys(('wakeup', 'preempted', 'throttled'),
                    r'(?P<site>other|class:(?:deadline|rt|fair))'),
    **dict.fromkeys(('timer', 'call'), rf'(?P<site>\?|{SYMBOL}){MODULE}'),
    **dict.fromkeys(('hardirq', 'softirq'), rf'(?P<site>other|name:{TEXT})'),
    'lock': (rf'(?P<site>other|{PLACE}){MODULE}'
             rf'(?: type:(?P<type>{LOCK_TYPE}))?'),
    'request': (rf'(?:(?P<file>{TEXT}):(?P<line>\d+)|(?P<site>other|/{TEXT}))'
                rf'(?: \[(?P<module>{TEXT})\])?(?: func:(?P<func>{TEXT}))?'
                rf'(?: name:(?P<name>{TEXT}))?(?: uid:(?P<uid>\d+))?'),
    'reclaim': r'(?P<site>other|class:(?:direct|memcg|compaction))',
    'io': (rf'(?P<site>other|dev:{TEXT})'
           r'(?: op:(?P<op>read|write|flush|discard))?'
           r'(?: requests:(?P<requests>\d+) issued:(?P<issued>\d+)'
           r'(?: cgroup:(?P<cgroup>/\S*))?)?'),
}
HELD = ('write|connect|file-lock|fuse|userfault|stopped|traced|mutex|futex|io|'
        'request|other')
OBJECT = (rf'file:{TEXT}|pipe:\d+|socket:(?:tcp|udp|unix):{TEXT}|'
          r'futex:0x[0-9a-f]+')
TRAILER = (rf'(?: held:(?P<held>{HELD}))?'
           r'(?: unbucketed:(?P<unbucketed>\d+))?'
           r'(?: saturated:(?P<saturated>1))?(?: approx:(?P<approx>1))?'
           rf'(?: lock:(?P<lock>{LOCK_TYPE}))?(?: owner:(?P<owner>\d+))?'
           r'(?: frozen:(?P<frozen>1))?'
           rf'(?: on:(?P<on>{OBJECT}))?(?: disk:(?P<disk>{TEXT}))?')
# A futex has an address in user space.
ADDRESS = r'ffff[0-9a-f]{12}|(?<!futex:)(?<!abi=)0x[0-9a-f]{7}'
# A frame of hex digits alone is an address that lost its "0x".
HEX_FRAME = r'(?:^|;)[0-9a-f]{8,}(?:;|$)'
TEXT_KEYS = {'kind', 'file', 'module', 'func', 'name', 'site', 'key', 'comm',
             'worst_comm', 'holder_comm', 'buckets', 'via', 'type', 'lock',
             'blame', 'held', 'cgroup', 'at', 'at_cgroup', 'blame_cgroup',
             'op', 'on', 'most_on', 'disk', 'label', 'build_id', 'reason'}
WHATS = ('running', 'wakeup', 'preempted', 'throttled', 'sleep', 'isleep',
         'lock', 'reclaim', 'unknown', 'other')

pattern = functools.cache(re.compile)


class Record(dict):
    """The fields of a line, also as attributes. An absent one is None."""
    __getattr__ = dict.get

    @property
    def frames(self):
        """The symbols of its stack, without suffixes such as ".isra.0"."""
        return frames(self.stack or self.site or '')


def frames(stack):
    return re.sub(r'\.[\w.]+', '', stack).split(';')


def check(condition, what, where):
    if not condition:
        raise AssertionError(f'{what}: {where!r}')


def escape(data):
    return ''.join(chr(byte) if 0x21 <= byte <= 0x7e and byte != 0x5c
                   else f'\\{byte:03o}' for byte in data or b'\0')


def unescape(text):
    return pattern(r'\\(\d{3})').sub(lambda m: chr(int(m[1], 8)), text)


def path(name):
    return '/proc/latency/' + name


def read(name):
    with open(path(name), 'rb', buffering=0) as file:
        return file.readall().decode('latin-1')


def write(commands):
    """Sends text or bytes to the control file in one write(2)."""
    data = commands.encode() if isinstance(commands, str) else commands
    with open(path('control'), 'wb', buffering=0) as file:
        check(file.write(data) == len(data), 'short write', data)


def control(commands):
    """As write(), for commands that should work."""
    try:
        write(commands)
    except OSError as error:
        raise AssertionError(f'{commands!r}: {error.strerror}: '
                             f'{status().last_error}') from None


def body(name, text):
    """Returns the lines of a file that are neither header nor comment."""
    text = read(name) if text is None else text
    header, *lines = text.split('\n')
    comment = '# ' if name == 'control' else ''
    check(header == f'{comment}latency_{name} - version: 1.0', 'header',
          header)
    check(lines.pop() == '', 'no last newline', text[-200:])
    for what, regex in ('raw byte', r'[^ -~\n]'), ('address', ADDRESS):
        found = pattern(regex).search(text)
        check(not found, f'{what} in {name}',
              found and text[max(found.start() - 200, 0):found.end() + 50])
    return [line for line in lines if not line.startswith('#')]


@functools.cache
def is_module():
    return status().build == 'module'


def check_stack(stack):
    check(pattern(STACK).fullmatch(stack) and
          not pattern(HEX_FRAME).search(stack), 'bad stack', stack)


def parse_callsite(kind, text):
    """Parses the end of a line of a table."""
    if kind in ('wait', 'iwait'):
        form = CALLER if is_module() else TAGGED
    else:
        check(kind in CALLSITES, 'unknown kind', kind)
        form = CALLSITES[kind]
    match = pattern(form + TRAILER).fullmatch(text)
    check(match, f'bad callsite of kind {kind}', text)
    record = Record(kind=kind)
    for key, value in match.groupdict().items():
        if value is not None:
            record[key] = int(value) if key not in TEXT_KEYS else value
    if kind in ('sleep', 'isleep'):
        check_stack(record.site)
    return record


def callsite(record):
    """Returns the callsite of any record as the tables print it."""
    module = f' [{record.module}]' if record.module else ''
    if record.site:
        return record.site + module + ''.join(
            f' {key}:{record[key]}' for key in
            ('func', 'name', 'via', 'type', 'op', 'held', 'uid')
            if key in record)
    return f'{record.file}:{record.line}{module}' + ''.join(
        f' {key}:{record[key]}' for key in ('func', 'name', 'uid')
        if key in record)


def check_order(records):
    keys = [(1, record.kind, callsite(record).partition(' uid:')[0])
            if record.site else
            (0, unescape(record.file), record.line) for record in records]
    for before, after in zip(keys, keys[1:]):
        check(before <= after, 'rows out of order', (before, after))
    seen = set()
    for record in records:
        identity = record.kind, callsite(record)
        check(identity not in seen, 'two rows for one callsite', identity)
        seen.add(identity)


def stats(text=None):
    rows = []
    for line in body('stats', text):
        *numbers, kind, rest = line.split(None, len(COLUMNS) + 1)
        row = parse_callsite(kind, rest)
        row.update(zip(COLUMNS, map(int, numbers), strict=True))
        rising = [row.min_ns, row.p50_ns, row.p90_ns, row.p99_ns, row.p999_ns,
                  row.max_ns]
        check(row.count > 0, 'row without events', line)
        check(rising == sorted(rising), 'quantiles out of order', line)
        check(row.mean_ns == min(max(row.total_ns // row.count, row.min_ns),
                                 row.max_ns), 'wrong mean', line)
        check(bool(row.saturated) == (row.total_ns == U64_MAX),
              'wrong saturation mark', line)
        rows.append(row)
    check_order(rows)
    return rows


def parse_record(line):
    check(not pattern(r'\\(?![0-3][0-7][0-7])').search(line), 'bad escape',
          line)
    record_type, *fields = line.split(' ')
    record = Record(record=record_type)
    for field in fields:
        key, _, value = field.partition('=')
        check(key not in record and (value or key == 'buckets'), 'bad field',
              line)
        is_number = key not in TEXT_KEYS and value.lstrip('-').isdigit()
        record[key] = int(value) if is_number else value
    if record.blame:
        check(pattern(BLAME).fullmatch(record.blame), 'bad blame', line)
    if record.on:
        check(pattern(OBJECT).fullmatch(record.on) and
              record_type not in ('held', 'slow'), 'bad object', line)
    if record.site and record.site != '?':
        parse_callsite(record.kind, callsite(record))
    return record


def bucket_of(ns):
    """Returns the bounds of the bucket that holds a duration."""
    width = 1 << max(ns.bit_length() - 6, 0)
    low = ns - ns % width
    return low, low + width - 1


def parse_tally(tally):
    """Turns the buckets of a row or part into {(low, high): count}."""
    buckets = {}
    previous = -1
    for item in filter(None, tally.buckets.split(',')):
        bounds, _, count = item.partition(':')
        low, high = map(int, bounds.split('-'))
        check((low, high) == bucket_of(low) and low > previous and
              int(count) > 0, f'bad bucket {item}', tally)
        buckets[low, high] = int(count)
        previous = high
    check(sum(buckets.values()) + tally.unbucketed == tally.count,
          'buckets do not add up', tally)
    check(tally.min_ns <= tally.max_ns, 'min above max', tally)
    worst = {key for key in tally if key.startswith('worst_')}
    check(len(worst) in (0, 5), 'half a worst event', tally)
    tally['buckets'] = buckets


def check_parts(row):
    if not row.parts:
        check(row.split == 'off', 'a split without parts', row)
        return
    parts = row.parts.values()
    check(sum(part.count for part in parts) == row.count and
          min(sum(part.total_ns for part in parts), U64_MAX) == row.total_ns,
          'parts do not add up', row)


def histograms(text=None):
    """Returns the rows, each with its parts by key in "parts"."""
    boot, *records = map(parse_record, body('histograms', text))
    check(boot.record == 'boot', 'no boot record', boot)
    rows = []
    for record in records:
        parse_tally(record)
        if record.record == 'row':
            record.update(parts={}, shares={})
            rows.append(record)
            continue
        if record.record == 'share':
            check(record.id == rows[-1].id and rows[-1].split == 'blame' and
                  record.key.startswith('blame:cgroup:/') and
                  record.key not in rows[-1].shares, 'bad share', record)
            rows[-1].shares[record.key] = record
            continue
        check(record.record == 'part' and record.id == rows[-1].id and
              record.key not in rows[-1].parts and
              pattern(rf'other|(cpu|task):\d+|cgroup:/.*|comm:{TEXT}|'
                      rf'blame:({BLAME})').fullmatch(record.key),
              'bad part', record)
        rows[-1].parts[record.key] = record
    for row in rows:
        check_parts(row)
    check_order(rows)
    check(len({row.id for row in rows}) == len(rows), 'shared id', rows)
    return rows


def boot():
    return parse_record(body('histograms', None)[0])


def sites(containing=''):
    """The file is long, so this parses only the lines that have some text."""
    return [parse_record(line) for line in body('sites', None)
            if containing in line]


def kinds():
    """Returns the settings of the kinds without a file, by name."""
    return {record.name: record for record in sites('kind name=')}


def available_kinds():
    return {name: kind for name, kind in kinds().items() if kind.available}


def pending(text=None):
    waits = []
    for line in body('pending', text):
        age, pid, comm, kind, rest = line.split(None, 4)
        check(kind in ('wait', 'iwait', 'sleep', 'isleep', 'io') and
              (int(pid) > 0 or kind == 'io') and
              pattern(TEXT).fullmatch(comm), 'bad line in pending', line)
        wait = parse_callsite(kind, rest)
        check(kind != 'isleep' or wait.held, 'an idle task in pending', line)
        wait.update(age_ns=int(age), pid=int(pid), comm=comm)
        waits.append(wait)
    keys = [(wait.kind == 'iwait', -wait.age_ns) for wait in waits]
    check(keys == sorted(keys), 'pending out of order', waits)
    return waits


def add_sites(cause, sites):
    """Gives a cause the callsites "site" and "via_site" of its rows."""
    check(cause.what in WHATS and cause.via in (None, *WHATS) and
          (cause.at or not cause.via), 'bad cause', cause)
    cause['site'] = sites.get(cause.row)
    cause['via_site'] = sites.get(cause.via_row)
    return cause


def with_causes(text):
    """Returns the outliers and the longest, with "causes" and "account"."""
    records = []
    for record in map(parse_record, body('outliers', text)):
        if record.record in ('account_site', 'peak_account_site'):
            records[-1].sites[record.id] = callsite(record)
        elif record.record in ('account', 'peak_account'):
            check(record.seq == records[-1].seq, 'stray account', record)
            records[-1].account.append(add_sites(record, records[-1].sites))
        elif record.record in ('ran', 'peak_ran'):
            check(record.seq == records[-1].seq and record.samples >=
                  record.in_user + record.get('in_syscall', 0), 'bad run',
                  record)
            records[-1].ran.append(record)
        elif record.record in ('cause', 'peak_cause'):
            causes = records[-1].causes
            check(record.seq == records[-1].seq and record.blame and
                  record.hop == len(causes) < 4, 'bad cause', record)
            causes.append(record)
        else:
            check(record.record in ('outlier', 'longest', 'peak_outlier'),
                  'bad type', record)
            record.update(causes=[], account=[], ran=[], sites={})
            records.append(record)
    for record in records:
        check(len(record.account) <= 13 and
              sum(cause.ns for cause in record.account) in
              (0, record.duration_ns), 'account does not add up', record)
    return records


def longest():
    records = [record for record in with_causes(None)
               if record.record == 'longest']
    check(len({record.id for record in records}) == len(records),
          'two longest of one row', records)
    return records


def peaks():
    return [record for record in with_causes(None)
            if record.record == 'peak_outlier']


def outliers(text=None):
    records = [record for record in with_causes(text)
               if record.record == 'outlier']
    numbers = [record.seq for record in records]
    check(len(records) <= 256 and numbers == sorted(set(numbers)),
          'bad sequence numbers', numbers)
    now_ns = time.monotonic_ns()
    for record in records:
        check(-1 <= record.prio <= 139 and
              record.cpu < os.cpu_count() and record.start_ns < now_ns * 1.01,
              'bad outlier', record)
        check_stack(record.stack)
        check(pattern(r'\+0x[0-9a-f]+').sub('', record['frames']) ==
              record.stack, 'frames differ from the stack', record)
        if record.holder_stack:
            check_stack(record.holder_stack)
        if record.end:
            check(pattern(PLACE + r'(\[\w+\])?').fullmatch(record.end),
                  'bad end', record)
    return records


def ledger(text=None):
    """Returns its first record, with lists "held", "slow" and "slow_count"."""
    head, *records = map(parse_record, body('ledger', text))
    check(head.record == 'ledger', 'no ledger record', head)
    head.update(held=[], slow=[], slow_count=[])
    sites = {}
    serial = 0
    for record in records:
        if record.record == 'site':
            sites[record.id] = callsite(record)
            continue
        check(record.n > serial, 'entries out of order', record)
        serial = record.n
        if record.record != 'slow_count':
            add_sites(record, sites)
            record['total_ns'] = record.ns + record.get('folded_ns', 0)
        check(record.record != 'held' or record.cgroup.startswith('/'),
              'no victim', record)
        head[record.record].append(record)
    return head


def status(text=None):
    values = Record()
    for line in body('status', text):
        name, value = line.split(None, 1)
        check(name not in values, 'repeated name', line)
        values[name] = int(value) if value.isdigit() else value
    return values


def bytes_in_rows():
    now = status()
    return now.memory_bytes - now.memory_reserve_bytes


def rules():
    """Returns each rule with the number of sites that it reaches."""
    found = []
    for line in body('control', None):
        match = pattern(r'(.+) # (\d+) sites'
                        rf'( held_pid:\d+ held_comm:{TEXT})?').fullmatch(line)
        check(match, 'bad rule', line)
        found.append((match[1], int(match[2])))
    return found


def read_everything():
    for reader in (stats, histograms, kinds, pending, outliers, ledger, status,
                   rules):
        reader()
