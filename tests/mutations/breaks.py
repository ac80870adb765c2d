# SPDX-License-Identifier: GPL-2.0
"""Ways to break the code, each with the suite that has to notice."""
from typing import NamedTuple


class Break(NamedTuple):
    name: str
    suite: str
    file: str
    right: str
    wrong: str


# Its two CPUs run at the host's speed, and it links in seconds.
KUNIT = 'tests/kunit/run uml-7.3'
GUEST = 'tests/guest/run uml-7.3 waits. access. splits. loading.'
CODEC = 'tests/tool/run packed'
DELETING = 'tests/tool/run expiry packed'
RECORDING = 'tools/codetag/recording/'
BLAME = ('tests/guest/run debian-6.12 blame. locks.queue '
         'runnable.four_threads')
HOOKS = ('tests/guest/run debian-6.12 waits.woken waits.signal module.20000 '
         'blame.task_that tracing.no_symbol')
LEDGER = 'tests/guest/run debian-6.12 accounts.lock ledger.totals'
DISKS = ('tests/guest/run debian-6.12 disk_blame.two disk_blame.io_max_on '
         'disk_blame.fsync_on_ext4')
CHECK = ('scripts/vm --target debian-6.12 -- env ONLY=passes '
         '/usr/bin/python3 -BS tests/tool/harness.py guest_check')
MODULE = 'kernel/latency/host/module/'

BREAKS = [
    Break('plain_increment', KUNIT, 'include/linux/latency_tally.h',
          '\tatomic64_inc(counter);',
          '\tatomic64_set(counter, atomic64_read(counter) + 1);'),
    Break('bucket_off_by_one', KUNIT, 'include/linux/latency_tally.h',
          '+ (ns >> shift);', '+ (ns >> shift) + 1;'),
    Break('rank_rounded_down', KUNIT, 'lib/latency/summary.c',
          'DIV_ROUND_UP(rest * permille, 1000)', 'rest * permille / 1000'),
    Break('reset_without_grace_period', KUNIT,
          'kernel/latency/control/rules.c',
          '!makes_rows()))\n\t\tsynchronize_rcu();', '!makes_rows()))\n\t\t;'),
    Break('eviction_without_grace_period', KUNIT,
          'kernel/latency/core/evict.c',
          '\tif (sweep.evicted)\n\t\tsynchronize_rcu();\n', ''),
    Break('two_writers_of_the_worst_event', KUNIT,
          'include/linux/latency_tally.h',
          'return !(old & 1) && atomic_try_cmpxchg(seq, &old, old + 1U);',
          'return atomic_try_cmpxchg(seq, &old, old | 1);'),
    Break('reserve_gives_an_object_twice', KUNIT, 'lib/latency/pool.c',
          '} while (!atomic_long_try_cmpxchg(&pool->taken, &taken, '
          'taken + 1UL));',
          '} while (0);\n\tatomic_long_set(&pool->taken, taken + 1UL);'),
    Break('wait_counts_without_sleeping', GUEST,
          'kernel/latency/sources/wait.h',
          'wait->nvcsw != (u32)current->nvcsw;', 'true;'),
    Break('wait_outlives_its_module', GUEST, 'kernel/latency/sources/wait.c',
          'if (!going)', 'if (true)'),
    Break('anyone_may_read', GUEST, 'kernel/latency/proc/files.c',
          'if (!perfmon_capable() || (type->role', 'if ((type->role'),
    Break('blame_is_not_passed_on', BLAME, 'kernel/latency/blame/waker.c',
          'STOPPED)\n\t\t\treturn past;', 'STOPPED)\n\t\t\treturn NULL;'),
    Break('interrupt_blames_the_bystander', BLAME,
          'kernel/latency/blame/waker.c',
          'unlikely(!is_task(context))', 'is_idle_task(current)'),
    Break('last_run_takes_all_blame', BLAME, 'kernel/latency/blame/cpu_log.h',
          'unlikely(share < (now - from) / 2)', 'false'),
    Break('quota_of_the_own_group_only', BLAME, 'kernel/latency/blame/quota.c',
          'level && css->parent;', 'false;'),
    Break('sleep_leads_nowhere', LEDGER, 'kernel/latency/blame/account.c',
          'if (now <= left || !waker)', 'if (true)'),
    Break('evicted_time_is_lost', LEDGER, 'kernel/latency/blame/ledger.c',
          'take_out(removed, true);', 'take_out(removed, false);'),
    Break('disk_takes_the_rivals_blame', DISKS, 'kernel/latency/blame/disk.c',
          'owner ?: disk, since', 'disk, since'),
    Break('io_max_is_blamed_on_the_disk', DISKS,
          'kernel/latency/blame/io_owner.c',
          'return history->work == READ_ONCE(dispatcher);', 'return false;'),
    Break('writeback_has_no_dirtier', DISKS, 'kernel/latency/blame/io_owner.c',
          'is_writeback ? mapping : NULL', 'NULL'),
    Break('completion_is_over_at_any_waking', HOOKS, MODULE + 'waits.c',
          '&completion->done) || done;', '&completion->done) || true;'),
    Break('signal_leaves_the_wait_open', HOOKS, MODULE + 'waits.c',
          'unlikely(signal_pending_state(task_state, current)) &&',
          'false &&'),
    Break('dead_task_keeps_its_state', HOOKS, MODULE + 'task.c',
          '\tset_bit(chain_of(task), dirty);\n', ''),
    Break('sources_share_one_room', HOOKS, 'kernel/latency/core/task.c',
          'room->offset = total_size;', 'room->offset = 0;'),
    Break('names_are_looked_up_under_the_lock', HOOKS,
          'kernel/latency/record/postpone.c',
          '!arch_irq_work_has_interrupt()', 'true'),
    Break('throttled_time_is_halved', CHECK,
          'kernel/latency/sources/throttled.c',
          'row, stay->throttled.ns,', 'row, stay->throttled.ns / 2,'),
    Break('falling_number_decodes_as_rising', CODEC,
          RECORDING + 'delta-decode.c',
          'base - distance : base + distance',
          'base + distance : base + distance'),
    Break('fallen_bucket_is_no_restart', CODEC, RECORDING + 'delta-encode.c',
          'return BUCKETS_GROW | BUCKETS_RESTART;', 'return BUCKETS_GROW;'),
    Break('changed_line_reads_as_before', CODEC, RECORDING + 'delta-decode.c',
          'if (mask)\n', 'if (numbers)\n'),
    Break('block_is_not_checked', CODEC, RECORDING + 'unpack.c',
          ' ||\n\t    block_checksum(body, block.size) != block.crc)', ')'),
    Break('chain_goes_on_in_a_changed_file', CODEC,
          RECORDING + 'archive-writer.c',
          ' || file->size != writer->size)', ')'),
    Break('day_goes_a_day_early', DELETING, RECORDING + 'archive-writer.c',
          'writer->max_age_ns) / NSEC_PER_DAY;',
          'writer->max_age_ns) / NSEC_PER_DAY + 1;'),
    Break('cap_takes_the_newest', DELETING, RECORDING + 'archive-writer.c',
          'compare_u64(a->end_ns, b->end_ns)',
          'compare_u64(b->end_ns, a->end_ns)'),
    Break('cap_takes_more_than_it_needs', DELETING,
          RECORDING + 'archive-writer.c', '\t\ttotal -= file->size;\n', ''),
    Break('current_file_is_deleted', DELETING, RECORDING + 'archive-writer.c',
          'streq(file->path, current->path) ||', 'false ||'),
    Break('leap_of_the_clock_ages_files', DELETING, RECORDING + 'ages.c',
          '<= TRUSTED_STEP_NS)', '<= U64_MAX)'),
]
