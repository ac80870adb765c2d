# SPDX-License-Identifier: GPL-2.0
"""The critical path, from made-up schedules with exact times in ms."""
import random
import subprocess
from pathlib import Path

from fixtures import MS
from harness import CODETAG, contains, equal
from schedule import HARDIRQ, NET_RX, SOFTIRQ, TIMER, Schedule, by_path
from test_fuzz import fuzz
from test_why_disks import behind_dd

COMMIT = "jbd2_log_wait_commit[jbd2];ext4_sync_file[ext4];do_fsync"
BUFFER = "__wait_on_buffer;jbd2_journal_commit_transaction[jbd2];kthread"
NAP = "do_nanosleep;hrtimer_nanosleep"
FUTEX = "futex_wait_queue;futex_wait"
WOKEN = f"{FUTEX} via:schedule"
FULL = "pipe_write;vfs_write via:schedule held:write"
STOP = "do_signal_stop;get_signal via:schedule held:stopped"
MUTEX = "foo_write[foo];vfs_write via:mutex_lock"


def commit():
    """The disk's interrupt lands on a bystander."""
    s = Schedule("git", "bystander", jbd2="kjournald2")
    s.at(10).wake("jbd2", "git", 2).sleep("git", COMMIT, "D")
    s.at(12).sleep("jbd2", BUFFER, "D")
    s.at(82).irq_wakes("jbd2", "virtio1-req.0", 1, 2).run("jbd2", 2)
    s.latency("jbd2", "wait fs/buffer.c:123 func:__wait_on_buffer", 12.001)
    s.at(85).waking("git", 2, 0).at(86).run("git", 0)
    s.latency("git", "wait fs/jbd2/journal.c:688 [jbd2] func:f", 9)
    return s.at(100).exit("git").at(120)


def test_path_leads_through_the_journal_to_the_disk():
    equal(commit().causes(), {
        "git running": 24, "git > jbd2 running": 5, "git wakeup idle": 1,
        "git > jbd2 sleep irq:virtio1-req.0": 70})


def test_formats():
    answer = commit().replay()
    equal((answer["version"], answer["wall_ns"], answer["lost"]),
          (1, 100 * MS, 0))
    top = answer["causes"][0]
    contains(top.pop("reason"), "journal")
    equal(top, dict(
        ns=70 * MS, what="sleep", task="jbd2", callsite=BUFFER,
        wait="fs/buffer.c:123 func:__wait_on_buffer",
        blame="irq:virtio1-req.0",
        via=[dict(task="git", what="wait", stack=COMMIT,
                  callsite="fs/jbd2/journal.c:688 [jbd2] func:f")]))
    contains(commit().replay("text"), "it took 100ms\n  70.0%  70.0ms  ",
             "woken by interrupt virtio1-req.0\n", "24.0ms  Running: git\n",
             " git             fs/jbd2/journal.c:688  jbd2_log_wait_commit")
    folded = [line.rsplit(" ", 1)
              for line in commit().replay("folded").splitlines()]
    equal(sum(int(ns) for _, ns in folded), 100 * MS)
    contains(folded[0][0], "git;do_fsync;ext4_sync_file[ext4];"
             "jbd2_log_wait_commit[jbd2];jbd2;kthread;")
    equal([(event["ts"], event["dur"], event["cat"]) for event
           in commit().replay("trace")["traceEvents"] if event["ph"] == "X"],
          [(0, 10000, "running"), (10000, 2000, "running"),
           (12000, 70000, "sleep"), (82000, 3000, "running"),
           (85000, 1000, "wakeup"), (86000, 14000, "running")])


def test_short_stack_shows_who_called_the_means_of_waiting():
    for inner, called in [
        ("__wait_rcu_gp;synchronize_rcu_normal.part.0;synchronize_rcu_normal",
         "synchronize_rcu"),
        ("synchronize_rcu_expedited;synchronize_rcu", "synchronize_net"),
        ("__synchronize_srcu.part.0", "synchronize_srcu_expedited"),
        ("__flush_work;__cancel_work_sync", "cancel_delayed_work_sync"),
        ("__flush_workqueue", "drain_workqueue"),
        ("folio_wait_bit_common;folio_wait_bit", "folio_wait_stable"),
        ("blk_wait_io", "submit_bio_wait"),
    ]:
        s = Schedule("job").sleep("job", f"{inner};{called};a;b[foo];c", "D")
        contains(s.at(9).timer_wakes("job", 0).run("job", 0).replay("text"),
                 f" job             {called} < a < b[foo]\n")
    s = Schedule("job").sleep("job", "__wait_rcu_gp;synchronize_rcu;a", "D")
    contains(s.at(9).timer_wakes("job", 0).run("job", 0).replay("text"),
             "Waiting for an RCU grace period, in a, woken by a timer")


def test_one_function_does_not_tell_what_a_page_is_busy_with():
    s = Schedule("job").sleep("job", "folio_wait_bit_common", "D")
    contains(s.at(9).timer_wakes("job", 0).run("job", 0).replay("text"),
             "Waiting for a page's lock or I/O, woken by a timer")


def test_hog_is_blamed_and_not_the_last_to_have_the_cpu():
    s = Schedule("job", hog="msleep", late="msleep")
    s.at(5).timer_wakes("hog", 0).run("hog", 0)
    s.at(205).timer_wakes("late", 0).run("late", 0)
    s.at(205.05).sleep("late", "msleep", to="job").at(210)
    equal(s.causes(), {"job running": 9.95, "job preempted task:hog": 200,
                       "job preempted task:late": 0.05})


def test_wait_for_a_cpu_follows_a_migration():
    s = Schedule("job", "other", hog="msleep")
    s.at(5).timer_wakes("hog", 0).run("hog", 0)
    s.at(25).add("migrate", 0, 0, s.pid("job"), 1).at(28).run("job", 1)
    equal(s.causes(), {"job running": 5, "job preempted task:hog": 20,
                       "job preempted task:other": 3})


def test_quota():
    s = Schedule("job").at(10).run(None, 0)
    s.at(100).latency("job", "throttled class:fair", 10, "quota:/pod")
    s.at(101).run("job", 0).at(102)
    equal(s.causes(), {"job running": 11, "job throttled quota:/pod": 90,
                       "job preempted idle": 1})
    contains(s.replay("text"), "Throttled by the CPU quota of /pod")


def test_priority_inversion_leads_to_who_had_the_holders_cpu():
    s = Schedule("high", "low", middle="msleep")
    s.at(1).timer_wakes("middle", 1).run("middle", 1)
    s.at(3).sleep("high", MUTEX, "D").at(50).exit("middle", to="low")
    s.at(52).wake("high", "low", 0)
    s.at(53).latency("high", "lock foo_write+0x1a [foo] type:mutex", 2).at(54)
    equal(s.causes(), {"high running": 3, "high lock unknown": 2,
                       "high > low preempted task:middle": 47,
                       "high > low running": 2})
    equal(s.replay()["causes"][0]["via"], [dict(
        task="high", what="lock", stack=MUTEX,
        callsite="foo_write+0x1a [foo] type:mutex")])


def test_queue_behind_a_sleeping_holder_is_one_step():
    names = [f"waiter#{n}" for n in range(40)]
    s = Schedule("job", "holder", **dict.fromkeys(names, "msleep"))
    s.sleep("holder", NAP)
    for name in names:
        s.wake(name, "job", 1).sleep(name, MUTEX, "D")
    s.at(1).sleep("job", MUTEX, "D")
    s.at(1000).timer_wakes("holder", 0).run("holder", 0)
    for before, name in zip(["holder", *names], [*names, "job"]):
        s.wake(name, before, 1 - s.cpu(before)).exit(before)
    equal(s.causes(), {"job running": 1,
                       "job > waiter > holder isleep timer": 999})


def test_reclaim_covers_its_sleeps_and_its_running():
    s = Schedule("job").at(20).sleep("job", "mem_cgroup_handle_over_high", "D")
    s.at(70).timer_wakes("job", 0).at(71).run("job", 0)
    s.at(75).latency("job", "reclaim class:memcg", 15).at(80)
    equal(s.causes(), {"job running": 20, "job reclaim unknown": 9,
                       "job reclaim timer": 50, "job wakeup idle": 1})


def test_softirq_is_the_task_only_if_the_task_raised_it():
    for context, cause in (0, "client > server running"), \
            (HARDIRQ, "client isleep softirq:NET_RX"):
        s = Schedule("client", "server").at(1).sleep("client", "sk_wait_data")
        s.at(31).add("raise", 1, context, 0, NET_RX)
        s.add("softirq", 1, SOFTIRQ, 0, NET_RX).waking("client", 1, 0, SOFTIRQ)
        s.add("/softirq", 1, SOFTIRQ).run("client", 0)
        equal(s.causes(), {"client running": 1, cause: 30})


def test_interrupts_are_not_the_running_of_their_victim():
    s = Schedule("job").at(5).add("irq", 0, HARDIRQ, text="eth0")
    s.at(7).add("/irq", 0, HARDIRQ).add("softirq", 0, SOFTIRQ, 0, NET_RX)
    equal(s.at(10).add("/softirq", 0, SOFTIRQ).at(11).causes(),
          {"job running": 6, "job hardirq irq:eth0": 2,
           "job softirq softirq:NET_RX": 3})


def test_work_that_a_timer_queued_hides_the_workers_other_jobs():
    Path("kallsyms").write_text("0000000000001000 t other_work\n"
                                "0000000000002000 t flush_bios\t[dm_delay]\n")
    s = Schedule("job", "kworker").add("work", 1, 0, 0, 8, 0x1000)
    s.at(1).sleep("job", BUFFER, "D")
    s.at(51).add("softirq", 2, SOFTIRQ, 0, TIMER)
    s.add("queue", 2, SOFTIRQ, 0, 9).add("/softirq", 2, SOFTIRQ)
    s.at(54).add("/work", 1).add("work", 1, 0, 0, 9, 0x2000)
    s.at(56).wake("job", "kworker", 0)
    equal(s.causes(), {"job running": 1, "job sleep timer": 50,
                       "job > work:other_work running": 3,
                       "job > work:flush_bios running": 2})
    contains(s.replay("text"), "woken by a timer through work:flush_bios")


def test_before_its_birth_a_waker_is_its_dead_parent():
    s = Schedule("reader", "sh").at(1).sleep("reader", "pipe_read")
    s.at(11).fork("sh", "sub", 2).run("sub", 2).at(12).exit("sh")
    s.at(15).fork("sub", "echo", 1).run("echo", 1).exit("sub")
    s.at(22).wake("reader", "echo", 0)
    equal(s.causes(), {"reader running": 1, "reader > sh running": 10,
                       "reader > sub running": 4, "reader > echo running": 7})


def test_no_path_leads_into_a_new_task_with_the_wakers_pid():
    s = Schedule("job", "old", "cron").at(1).sleep("job", "pipe_read")
    s.at(9).waking("job", 1, 0).exit("old")
    s.pids["new"] = s.pid("old")
    s.fork("cron", "new", 1).run("new", 1).at(10).run("job", 0)
    equal(s.causes(), {"job running": 1, "job > old running": 8,
                       "job wakeup idle": 1})


def test_command_lasts_until_its_last_thread_ends():
    s = Schedule("main").at(2).fork("main", "worker", 1, thread=True)
    s.run("worker", 1).at(5).exit("main").at(12).exit("worker").at(99)
    equal(s.causes(), {"main running": 5, "worker running": 7})


def test_thread_that_calls_exec():
    s = Schedule("main").fork("main", "worker", 1, thread=True)
    s.run("worker", 1).at(5).exit("main")
    old, s.pids["worker"] = s.pid("worker"), s.pid("main")
    s.add("rename", 1, text="ls").add("exec", 1, 0, old)
    s.pids["ls"], s.on[1] = s.pid("main"), "ls"
    equal(s.at(9).exit("ls").at(99).causes(),
          {"main running": 5, "ls running": 4})


def test_waking_that_is_stamped_before_the_switch():
    s = Schedule("job", "other").add("/timer", 0).at(4).waking("job", 1, 0)
    s.switch(0, "S", None).at(5).run("job", 0)
    equal(s.causes(), {"job running": 4, "job wakeup idle": 1})


def test_lost_events_are_unknown_and_cost_only_their_time():
    s = Schedule("sh", "cc").at(1).sleep("sh", "do_wait")
    s.at(10).add("timer", 1, HARDIRQ).at(30).add("gap", 0)
    equal(s.at(50).wake("sh", "cc", 0).causes(),
          {"sh running": 1, "sh > cc running": 29, "unknown": 20})


def test_sleep_that_was_broken_during_a_loss_is_no_guess():
    s = Schedule("job").at(1).sleep("job", "pipe_read")
    s.at(30).add("gap", 0).sleeps["job"] = f"isleep {NAP}", 20
    equal(s.at(50).timer_wakes("job", 0).run("job", 0).causes(),
          {"job running": 1, "unknown": 19, "job isleep timer": 30})


def test_missing_waking_is_unknown():
    s = Schedule("job").at(1).sleep("job", NAP).at(8).run("job", 0)
    equal(s.causes(), {"job running": 1, "unknown": 7})


def threads(*names):
    """The first, and a stranger called "client", run. The rest are idle."""
    s = Schedule(names[0], "client")
    for name in names[1:]:
        s.fork(names[0], name, 2, thread=True).run(name, 2).sleep(name, WOKEN)
    return s


def service():
    s = threads("loop", "pool", "spare").fork("loop", "child", 3)
    s.sleep("loop", "ep_poll").at(60).wake("loop", "client", 0)
    s.at(61).wake("pool", "loop", 2).sleep("loop", "ep_poll")
    s.at(70).sleep("pool", COMMIT, "D").at(100)
    return s.pending("loop", "ep_poll").pending("spare", FUTEX)


def test_service_has_waiting_for_work_set_apart():
    equal(service().causes("threads"), {
        "loop running": 1, "pool running": 9, "pool sleep unknown": 30})
    answer = service().replay("json", "threads")
    equal(by_path(answer["idle"]), {"loop isleep unknown": 99,
                                    "pool isleep unknown": 61,
                                    "spare isleep unknown": 100})
    equal((answer["threads"], answer["idle_threads"], answer["idle_ns"]),
          (3, 1, 260 * MS))
    equal(service().replay("json", "descendants")["threads"], 4)
    contains(service().replay("text", "threads"),
             "3 threads in 100ms, of which 1 only waited for work")


def test_time_outside_the_cgroup_is_left_out():
    s = Schedule("stays", "moves").members("stays", "moves")
    s.sleep("stays", COMMIT, "D")
    s.at(10).members("stays").at(20).fork("moves", "child", 2).run("child", 2)
    s.at(30).sleep("moves", COMMIT, "D").at(40).members("stays")
    s.at(50).members("stays", "moves").at(60).timer_wakes("moves", 1)
    s.run("moves", 1).at(75).members("stays").at(100)
    equal(s.causes("descendants"), {
        "stays sleep unknown": 100, "moves running": 25,
        "moves sleep timer": 10})
    equal(s.replay("json", "descendants")["threads"], 2)


def test_says_who_ended_each_wait_for_work():
    s = Schedule("proxy", "db").sleep("proxy", "ep_poll")
    s.at(10).sleep("db", COMMIT, "D").at(70).timer_wakes("db", 1).run("db", 1)
    s.wake("proxy", "db", 0).sleep("proxy", "ep_poll")
    s.at(90).timer_wakes("proxy", 0).run("proxy", 0).sleep("proxy", "ep_poll")
    s.at(100).pending("proxy", "ep_poll")
    [wait] = s.replay("json", "threads")["idle"]
    equal([(end["ns"] / MS, end["waker"], end.get("task"), end.get("what"))
           for end in wait["ended_by"]],
          [(60, "task:db", "db", "sleep"), (20, "timer", None, None),
           (10, "task:db", "db", "running")])
    contains(s.replay("text", "threads"), "20.0% ended by a timer\n",
             "60.0% ended by db, meanwhile: Waiting for a journal commit",
             "10.0% ended by db, meanwhile: Running\n")


def test_held_up_is_the_kernels_word_whoever_ends_the_sleep():
    for site, cause in (FULL, {"job isleep timer": 9}), ("pipe_read", {}), \
            ("other", {"job isleep timer": 9}):
        s = Schedule("job").sleep("job", site)
        equal(s.at(9).timer_wakes("job", 0).run("job", 0).causes("threads"),
              cause)


def test_wait_and_the_holders_work_are_two_causes():
    s = Schedule("holder").fork("holder", "waiter", 1, thread=True)
    s.run("waiter", 1).sleep("waiter", f"{WOKEN} held:mutex")
    s.at(30).wake("waiter", "holder", 1)
    contains(s.replay("text", "threads"), "30.0ms  Running: holder\n",
             "30.0ms  Waiting for a pthread mutex, behind holder: Running\n")


def test_path_ends_at_a_stopped_task():
    s = Schedule("server", "logd", "sh").sleep("server", FULL)
    s.sleep("logd", STOP).at(40).wake("logd", "sh", 1)
    s.at(41).wake("server", "logd", 0)
    equal(s.causes(), {"server > logd isleep task:sh": 40,
                       "server > logd running": 1})
    contains(s.replay("text"), "Waiting for room in a pipe, behind logd: "
             "Stopped by a signal, woken by sh\n")


def test_sleep_that_outlasts_the_run_leads_to_the_owner():
    s = Schedule("server", "shim", "logd").sleep("server", FULL)
    s.at(5).sleep("shim", FULL).at(20).sleep("logd", STOP).at(50)
    s.pending("server", FULL, owner="shim").pending("shim", FULL, owner="logd")
    equal(s.pending("logd", STOP, "T").causes("threads"), {
        "server > shim running": 5, "server > shim > logd running": 15,
        "server > shim > logd isleep unknown": 30})
    s.pending("logd", STOP, owner="server")
    equal(sum(s.causes("threads").values()), 50)


def test_events_after_the_end_only_explain_it():
    s = Schedule("job", "holder").sleep("job", FULL).at(50).add("until", 0)
    s.at(60).wake("job", "holder", 0).fork("job", "late", 2, thread=True)
    equal(s.at(70).causes("threads"), {"job > holder running": 50})
    equal(s.replay("json", "threads")["threads"], 1)


def test_futex_is_not_idle_while_another_thread_is_held_up():
    s = threads("writer", "queued").at(10).sleep("writer", COMMIT, "D")
    s.at(100).pending("queued", FUTEX)
    answer = s.replay("json", "threads")
    equal((answer["idle_threads"], answer["idle_ns"], answer["undecided_ns"]),
          (0, 0, 100 * MS))
    equal([cause.get("undecided") for cause in answer["causes"]],
          [1, None, None])
    contains(s.replay("text", "threads"), "At work or held up: 100ms",
             "the wake-up will tell: 100ms")


def test_futex_is_held_up_through_its_waker_with_or_without_an_event():
    for has_event in True, False:
        s = threads("writer", "queued").sleep("writer", COMMIT, "D")
        s.pending("queued", FUTEX).sleeps.pop("queued")
        if has_event:
            s.sleeps["queued"] = f"isleep {WOKEN} held:futex", 0
        s.at(80).timer_wakes("writer", 0).run("writer", 0)
        equal(s.wake("queued", "writer", 2).causes("threads"),
              {"writer sleep timer": 80, "queued > writer sleep timer": 80})
        contains(s.replay("text", "threads"),
                 "behind writer: Waiting for a journal commit")


def test_names_stay_text():
    name = 'a;"<\x1b'
    s = Schedule(name).add("/timer", 0).at(1)
    equal(s.replay()["causes"][0]["task"], name)
    contains(s.replay("text"), 'Running: a;"<\\033')
    equal(s.replay("folded"), 'a\\073"<\\033;Running: a\\073"<\\033 1000000\n')


def random_schedule(seed, steps):
    """Tasks that sleep, wake, preempt and fork at random, under one shell."""
    rng = random.Random(seed)
    s = Schedule("sh").fork("sh", "a#0", 0).sleep("sh", "do_wait", to="a#0")
    asleep, ready = [], []
    for step in range(1, steps):
        s.at(step)
        cpu, dice = rng.randrange(3), rng.random()
        task, alive = s.on[cpu], len(asleep + ready)
        if dice < 0.3 and asleep:
            name = asleep.pop(rng.randrange(len(asleep)))
            ready.append(name)
            s.waking(name, cpu, cpu) if task else s.timer_wakes(name, cpu)
        elif dice < 0.6 and ready:
            s.run(ready.pop(0), cpu)
            ready += [task] * bool(task)
        elif dice < 0.9 and task:
            s.sleep(task, rng.choice([NAP, "pipe_read"]))
            asleep.append(task)
        elif task and alive < 6:
            ready.append(f"{rng.choice('ab')}#{step}")
            s.fork(task, ready[-1], cpu)
        elif task:
            s.exit(task)
    if not any(s.on.values()):
        s.timer_wakes(asleep[0], 0).run(asleep[0], 0) if asleep else \
            s.run(ready[0], 0)
    return s.wake("sh", next(filter(None, s.on.values())), 3)


def test_summing_changes_no_figure_of_a_random_schedule():
    for seed in range(4):
        causes = random_schedule(seed, 1500).causes()
        equal(sum(causes.values()), 1499)
        assert len(causes) > 5 and "unknown" not in causes, causes


def test_memory_is_the_same_for_ten_times_the_events():
    def build(count):
        s = Schedule("sh").fork("sh", "make", 0)
        s.sleep("sh", "do_wait", to="make")
        for n in range(count):
            name = f"cc#{n}"
            s.at(3 * n + 1).fork("make", name, 1).run(name, 1)
            s.sleep("make", "do_wait").at(3 * n + 2).sleep(name, NAP)
            s.at(3 * n + 3).timer_wakes(name, 1).run(name, 1)
            s.wake("make", name, 0).exit(name)
        return s.wake("sh", "make", 1)

    for count in 500, 5000:
        size = build(count).replay("size", budget=200)
        assert size["pieces"] < 400 and size["paths"] < 10, size
        assert size["tasks"] < 20 and size["pids"] < 20, size
    equal(by_path(build(5000).replay(budget=200)["causes"]),
          {"sh > make running": 5000, "sh > make > cc running": 5000,
           "sh > make > cc isleep timer": 5000})


def test_pages_read_as_libtraceevent_reads_them():
    same, different = map(int, subprocess.check_output(
        Path(CODETAG).with_name("trace-pages")).split())
    assert same > 10000, same
    equal(different, 0)


def test_fuzzed_events():
    fuzz("why", commit().events(), service().events(), behind_dd().events(),
         random_schedule(1, 40).at(20).add("gap", 0).events())
