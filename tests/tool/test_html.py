# SPDX-License-Identifier: GPL-2.0
"""html, in headless Chromium."""
import re

from browser import browsing
from fixtures import (HOSTILE_NAMES, MS, S, US, WALL_OFFSET, busy_machine,
                      cause, escape, hostile_machine, outlier, proc,
                      recording, row, snapshot, split_row)
from harness import codetag, contains, equal, eventually, lacks, near, table

KINDS = "#rows td:nth-last-child(2)"
CALLSITES = "#rows td .callsite"
DRIVER = dict(file="drivers/net/ethernet/mellanox/mlx5/core/en_main.c",
              module="mlx5_core", func="mlx5e_open_channels", name="miss")
DEEP_STACK = "folio_wait_bit_common;filemap_update_page;filemap_get_pages;" \
    "filemap_read;xfs_file_buffered_read[xfs];xfs_file_read_iter[xfs];" \
    "vfs_read;ksys_read;do_syscall_64;entry_SYSCALL_64_after_hwframe"

# Whether nothing covers or clips the node, from its top left to bottom right.
IN_SIGHT = """(box => [[box.left + 1, box.top + 2],
                       [box.right - 2, box.bottom - 2]].every(
    ([x, y]) => node.contains(document.elementFromPoint(x, y))))
    (node.getBoundingClientRect())"""


def opened(snapshots, *options, **how):
    codetag("html", recording(snapshots), *options, "-o", "page.html")
    return browsing("page.html", **how)


def busy():
    return (busy_machine(n) for n in range(1, 12))


def many_rows(count):
    """Row N is at line 10 x N, and took N us."""
    return [snapshot(*(row(n, [n * US]) for n in range(1, count + 1)))]


def events_in(page, plot):
    return sum(page.each(f"#{plot} rect", "+node.dataset.count"))


def focus(page):
    """What has the focus, which must be in sight."""
    assert page.one(":focus", IN_SIGHT), "the focus is hidden"
    return page.one(":focus", "node.querySelector('.callsite')?.textContent "
                    "?? (node.id || node.textContent)")


def after(page, *keys):
    page.press(*keys)
    return focus(page)


def line(n):
    return f"fs/foo.c:{10 * n} func:f{n}"


def test_table_histogram_heat_map_and_flame_graph():
    with opened(busy()) as page:
        equal(page.each(KINDS), ["sleep", "wait", "span", "wakeup"])
        equal(page.each("#rows tr:nth-child(2) td")[:3],
              ["20", "2/s", "160 ms"])
        page.click("#sort-p50")
        equal(page.each(KINDS), ["wait", "sleep", "wakeup", "span"])
        page.click("#sort-p50")
        equal(page.each(KINDS), ["span", "wakeup", "sleep", "wait"])
        equal([events_in(page, "histogram"), events_in(page, "heatmap")],
              [120, 120])
        page.click("#rows tbody tr:nth-child(3)")
        equal([events_in(page, "histogram"), events_in(page, "heatmap")],
              [20, 20])
        equal(page.each("#parts td:last-child"), ["task:7 dd", "other "])
        equal(page.each(".frame"), ["all", "uninterruptible", "xfs_read[xfs]",
                                    "filemap_read", "folio_wait_bit_common"])
        equal(len(page.each("#pending tbody tr")), 2)
        page.click("#idle")
        contains(page.each(KINDS), "iwait")
        page.click("#search")
        page.press(*"FILEMAP.C")
        equal(page.each(KINDS), ["wait"])


def test_long_recording_keeps_every_event_at_its_time():
    def at(second):
        return snapshot(row(1, [US] * (second + 1) + [S] * (second >= 900)),
                        row(2, [3 * MS] * second + [1], kind="sleep",
                            site="a;top"),
                        row(3, [MS] * second + [1], kind="sleep",
                            site="b;top"), now=second * S, lost_rows=second)
    with opened(map(at, range(1001))) as page:
        equal(events_in(page, "heatmap"), 3001)
        assert len(set(page.each("#heatmap rect",
                                 "node.getAttribute('x')"))) <= 128
        equal([re.findall(r"\d+:\d+:\d+", tip) for tip
               in page.each("#heatmap title") if "1.07 s" in tip],
              [["08:14:56", "08:15:04"]])
        contains(page.each("#remarks")[0], "Lost: rows 1000")
        equal(page.each(".frame", "node.style.width")[-2:], ["75%", "25%"])
        page.click(".frame:last-child")
        equal(page.each(".frame", "node.textContent + node.style.width")[-2:],
              ["top100%", "b100%"])


def test_names_stay_text():
    with opened([hostile_machine()]) as page:
        names = [text.split("name:")[-1]
                 for text in page.each("#rows td:last-child")]
        equal(names[:6], [name.decode() for name in HOSTILE_NAMES[:6]])
        page.click("#rows tbody tr:nth-child(6)")
        contains(page.each("#worst")[0], "</script><img>")
        equal(page.each("img, c"), [])
        contains(page.each("#heatmap")[0], "two snapshots")


def test_keys_reach_every_row_and_leave_the_table():
    for width in (1280, 640):
        with opened(many_rows(60), width=width) as page:
            equal([after(page, "Tab") for _ in range(4)],
                  ["search", "idle", "sort-total", line(60)])
            equal(after(page, "ArrowUp"), line(60))
            equal(after(page, "ArrowDown", "PageDown"), line(49))
            equal(after(page, "End", "ArrowDown"), line(1))
            # Upwards, the rows come out from under the headings.
            for n in (11, 21):
                equal(after(page, "PageUp"), line(n))
            equal(after(page, "ArrowUp"), line(22))
            page.press("Control+Home")
            equal(page.one(":focus .callsite"), line(22))
            equal(after(page, "Shift+Tab"), "sort-total")
            equal(after(page, "Tab", " "), line(22))
            equal(page.one("#subject"), "span " + line(22))
            equal(page.one("[aria-selected] .callsite"), line(22))
            equal(after(page, "Escape"), line(22))
            equal(page.each("[aria-selected]"), [])
            equal(after(page, "Enter", "Tab"), "unselect")
            equal(after(page, "Enter"), line(22))
            equal(page.one("#subject"), "All rows in the table")
            equal(after(page, "Home"), line(60))


def test_5000_rows_sort_from_the_top_and_filter():
    with opened(many_rows(5000)) as page:
        contains(page.one("#shown"), "first 1,000 of 5,000 rows")
        drawn = len(page.each(KINDS))
        page.value("scroller.scrollTop = scroller.scrollHeight")
        eventually(lambda: len(page.each(KINDS)) > drawn, lambda: drawn)
        equal(after(page, *["Tab"] * 4), line(5000))
        equal(after(page, "End"), line(4001))
        equal(after(page, "Shift+Tab", "Enter"), "sort-total")
        equal(page.one("#scroller", "node.scrollTop"), 0)
        equal(after(page, "Tab"), line(1))
        equal(after(page, "PageDown", "PageDown", "Shift+Tab", "End",
                    "ArrowLeft", "ArrowLeft", " "), "sort-max")
        equal(page.one("[aria-sort=descending]"), "max")
        equal(after(page, "ArrowDown"), line(5000))
        page.press(*["Shift+Tab"] * 3, *"f250 :2500")
        equal(page.each(CALLSITES), [line(2500), line(250)])
        equal(events_in(page, "histogram"), 2)


def test_stack_starts_at_the_function_that_was_called_to_wait():
    stack = "__wait_rcu_gp;synchronize_rcu_normal.part.0;synchronize_rcu;foo"
    with opened([snapshot(row(1, [S], kind="sleep", site=stack))]) as page:
        equal(set(page.each(".stack")), {"\u2026synchronize_rcu;foo"})


def test_keys_walk_and_zoom_the_flame_graph():
    stacks = {"msleep;foo;main": 6 * S, "msleep;bar;main": 2 * S,
              "msleep;rare;bar;main": MS}
    rows = [row(id_, [ns], kind="sleep", site=stack)
            for id_, (stack, ns) in enumerate(stacks.items(), 1)]
    with opened([snapshot(*rows)], width=640) as page:
        equal(after(page, *["Tab"] * 5), "all")
        equal(after(page, *["ArrowDown"] * 3), "foo")
        equal(after(page, "ArrowRight", "ArrowLeft", "ArrowLeft"), "bar")
        equal(page.one("#frame-detail"), "bar: 2 s, 25.0%")
        contains(page.one("#flame-shown"), "Too narrow to draw: 1 frame")
        equal(after(page, "Enter"), "bar")
        equal(page.each(".frame"),
              ["all", "uninterruptible", "main", "bar", "msleep"])
        equal(after(page, "Shift+Tab", "Tab"), "bar")
        equal(after(page, "ArrowUp"), "main")
        equal(after(page, "Escape"), "all")
        contains(page.each(".frame"), "foo")


def test_back_and_reload_keep_the_choices():
    def shown(page):
        return [page.value("[search.value, idle.checked]"), page.each(KINDS),
                page.one("[aria-sort]"), page.one("#subject"),
                page.each("[aria-selected] .callsite"),
                page.one(".frame[tabindex='0']")]
    with opened(busy()) as page:
        at_first = shown(page)
        page.press("Tab", *"read", "Tab", " ", "Tab", "Home", "Enter", "Enter",
                   "Tab", "Enter", "Tab", "Tab", "ArrowDown", "Enter")
        chosen = shown(page)
        equal(chosen[:3], [["read", True], ["sleep"], "count"])
        equal(chosen[5], "uninterruptible")
        contains(chosen[3], "folio_wait_bit_common")
        page.leave_and_come_back()
        equal(shown(page), chosen)
        page.load("Page.reload")
        equal(shown(page), chosen)
        page.value("location.hash = 'sort=x&picked=length&zoom=x&%'")
        eventually(lambda: shown(page) == at_first, lambda: shown(page))


def test_filter_takes_words_and_tells_of_idle_matches():
    rows = [row(1, [S], kind="iwait", file="fs/pipe.c", func="pipe_read"),
            row(2, [S], kind="iwait", file="fs/pipe.c", func="pipe_write"),
            row(3, [S], kind="iwait", func="do_wait"), row(4, [MS])]
    with opened([snapshot(*rows)]) as page:
        page.press("Tab", *"pipe")
        equal(page.each(KINDS), [])
        contains(page.one("#shown"), "0 of 4 rows", "2 matching idle rows")
        page.press(*" READ ")
        contains(page.one("#shown"), "1 matching idle row.")
        page.press("Tab", " ")
        equal(page.each(CALLSITES), ["fs/pipe.c:10 func:pipe_read"])
        lacks(page.one("#shown"), "idle")


def test_callsites_fit_at_any_width():
    rows = [row(1, [123 * MS] * 1234, **DRIVER),
            row(2, [S], kind="sleep", site=DEEP_STACK, via="io_schedule")]
    pending = [f"{12 * S} 731 kworker/u8:3 sleep {DEEP_STACK}"]
    with opened([snapshot(*rows, pending=pending)]) as page:
        for width in (1280, 1050, 640, 400):
            page.resize(width)
            assert page.value("document.documentElement.scrollWidth") <= width
            equal(page.each("#scroller, th, td, .callsite > :not(.stack)",
                            "node.scrollWidth > node.clientWidth + 1 ? "
                            "node.textContent : ''"),
                  page.each("#scroller, th, td, .callsite > :not(.stack)",
                            "''"))
            equal(page.each(CALLSITES + " span", IN_SIGHT), [True] * 6)


def heat(page, words):
    """How far the colour of the cell with these words is from white."""
    colour, = [colour for tip, colour in page.each(
        "#heatmap rect", "[node.textContent, getComputedStyle(node).fill]")
        if all(word in tip for word in words)]
    return 3 - sum(map(float, re.findall(r"[\d.]+", colour)))


def marked_time(page):
    """Reads the mark's place off the axis, in seconds after 08:00."""
    (x0, t0), (x1, t1), *_ = [
        (x, 60 * int(label[3:5]) + int(label[6:])) for x, label in page.each(
            "#heatmap text.x", "[+node.getAttribute('x'), node.textContent]")]
    x = page.one("#heatmap circle", "+node.getAttribute('cx')")
    return t0 + (x - x0) * (t1 - t0) / (x1 - x0)


def test_heat_map_shows_the_worst_event_at_its_time_of_day():
    def at(now):
        return snapshot(
            row(1, [10 * US] * 20 * now + [2 * S] * (now > 47),
                worst_time_ns=47 * S if now > 47 else S),
            row(2, [9 * S] + [100 * MS] * (now > 25)), now=now * S)
    with opened(map(at, range(10, 71, 10))) as page:
        contains(page.one("#worst"), "2 s at 2027-01-15 08:00:47 UTC", line(1))
        equal(page.one("#heatmap text.mark"),
              "worst: 2 s at 2027-01-15 08:00:47 UTC")
        assert heat(page, ["1.07 s"]) > heat(page, ["67.1 ms"]) > \
            heat(page, ["08:00:40 UTC to", "8.19"])
        for width in (1280, 640):
            page.resize(width)
            near(marked_time(page), 47, 0.001)
        # This one set no record, so only its interval is known.
        page.click("#rows tbody tr:last-child")
        contains(page.one("#worst"), "about 100 ms, between 2027-01-15 "
                 "08:00:20 UTC and 2027-01-15 08:00:30 UTC")
        near(marked_time(page), 25, 0.001)


def test_times_of_day_survive_a_reboot():
    def rebooted(now):
        files = snapshot(row(1, [MS] * now), now=now * S, boot="b-2")
        files["histograms"] = files["histograms"].replace(
            str(WALL_OFFSET), str(WALL_OFFSET + 3600 * S))
        return files
    with opened([snapshot(now=S), snapshot(row(1, [2 * S]), now=31 * S),
                 rebooted(30)]) as page:
        contains(page.one("#worst"), "08:00:05 UTC")
        contains(page.each("#heatmap text.x"), "08:00:15", "09:00:14")


def test_one_snapshot_without_sleeps_or_events():
    with opened(many_rows(1)) as page:
        contains(page.one("#worst"), "08:00:05 UTC")
        contains(page.one("#flame-shown"), "--enable sleep")
        contains(page.one("#outliers-shown"), "need a threshold")
        equal(after(page, *["Tab"] * 4, "End", "Enter"), line(1))
    hang = [f"{600 * S} 731 fio wait fs/foo.c:120 func:foo_drain",
            f"{900 * S} 88 sh iwait fs/pipe.c:391 func:pipe_read"]
    with opened([snapshot(pending=hang)]) as page:
        equal(page.one("#shown"), "No events.")
        contains(page.one("#remarks"), "1 wait had not ended", "10 min")
        equal(page.one("#pending-shown"), "1 idle wait hidden.")
        equal(after(page, *["Tab"] * 3, "Enter", "ArrowDown"), "sort-total")


def test_rate_is_over_the_period_that_the_page_names():
    new = row(1, [MS], kind="sleep", site="msleep", since_ns=99_900 * MS)
    old = row(2, [US] * 40, kind="wait", site="f+0x1", since_ns=80 * S)
    for rows, period, rate in (([new], "boot or reset", "0.01/s"),
                               ([new, old], "2027-01-15 08:01:20", "0.05/s")):
        with opened([snapshot(*rows, now=100 * S, build="module")]) as page:
            contains(page.one("#window"), "Since " + period)
            equal(page.each("#rows td:nth-child(2)")[0], rate)


def test_thresholds_that_nothing_crossed_are_not_asked_for():
    def at(now, events):
        return snapshot(row(1, [MS] * events, threshold_ns=100 * MS),
                        row(2, [US] * now), now=now * S)
    for events in (1, 2):
        with opened([at(10, 1), at(20, events)]) as page:
            contains(page.one("#outliers-shown"), "no event crossed one")
            page.click("#rows tbody tr:last-child")
            contains(page.one("#outliers-shown"), "need a threshold")


def test_only_what_waits_for_work_is_hidden_as_in_the_tables():
    def of_pipe(seq, seconds, **held):
        return outlier(seq, id=4, kind="iwait", line=40, func="f4",
                       duration_ns=seconds * S, **held)

    files = snapshot(
        row(1, [9 * S], kind="isleep", site="futex_wait"),
        row(2, [3 * S], kind="isleep", site="futex_wait", held="mutex"),
        row(3, [S], kind="sleep", site="msleep"),
        row(4, [8 * S, 2 * S], kind="iwait"),
        outliers=[of_pipe(1, 8), of_pipe(2, 2, held="write"),
                  outlier(3, id=2, kind="isleep", site="futex_wait",
                          held="mutex", file=None, line=None, func=None,
                          duration_ns=3 * S)],
        pending=[f"{60 * S} 7 log isleep pipe_write held:write owner:8",
                 f"{900 * S} 88 sh iwait fs/pipe.c:391 func:pipe_read"])
    with opened([files]) as page:
        equal(page.each(CALLSITES), ["futex_wait held:mutex", "msleep"])
        equal(page.each(CALLSITES), [
            line["callsite"] for line in table(codetag("-i", "test.rec"))])
        equal(page.each("#outliers strong"), ["3 s isleep", "2 s iwait"])
        contains(page.each("#outliers .callsite"), line(4) + " held:write")
        contains(page.each(".frame"), "interruptible, held up")
        contains(page.one("#remarks"), "1 wait had not ended", "1 min")
        equal(page.each("#pending .remark"), ["waiting for pid 8"])
        equal(page.one("#pending-shown"), "1 idle wait hidden.")
        page.click("#idle")
        equal(page.each(KINDS), ["iwait", "isleep", "isleep", "sleep"])
        equal(page.each("#outliers strong"), ["8 s iwait", "3 s isleep"])


def blamed(id_, seconds_by_blame, **fields):
    return split_row(id_, [("blame:" + blame, [seconds * S]) for blame, seconds
                           in seconds_by_blame.items()], **fields)


def test_new_kinds_and_their_culprits():
    rows = [
        blamed(1, {"task:sh": 1, "task:backup": 14, "unknown": 3,
                   "work:wb_workfn": 2}, kind="lock",
               site="vm_mmap_pgoff+0x1a", type="rwsem-write"),
        blamed(2, {"quota:/pod": 9}, kind="throttled", site="class:fair"),
        blamed(3, {"task:" + escape(b"</script><img>"): 8}, kind="preempted",
               site="class:fair"),
        row(4, [7 * S], kind="sleep", site="foo;bar", via="mutex_lock"),
        row(5, [6 * S], kind="sleep", site="foo;bar", via="down_read"),
        row(6, [5 * S], kind="reclaim", site="class:memcg"),
        row(7, [4 * S], kind="call", site="xfs_file_fsync", module="xfs"),
        row(8, [MS], kind="softirq", site="name:NET_RX")]
    pending = [f"{12 * S} 731 fio sleep foo;bar via:mutex_lock approx:1 "
               "lock:mutex owner:88",
               f"{S} 732 fio sleep foo;bar via:schedule frozen:1"]
    with opened([snapshot(*rows, pending=pending)]) as page:
        equal(page.each(KINDS), ["lock", "throttled", "preempted", "sleep",
                                 "sleep", "reclaim", "call", "softirq"])
        equal(page.each(CALLSITES),
              ["vm_mmap_pgoff+0x1a type:rwsem-write", "class:fair",
               "class:fair", "foo;bar via:mutex_lock", "foo;bar via:down_read",
               "class:memcg", "xfs_file_fsync [xfs]", "name:NET_RX"])
        equal([" ".join(text.split()) for text in page.each("#rows .remark")],
              ["70.0% held by backup, 15.0% unknown, "
               "10.0% held by work item wb_workfn, 5.0% the rest",
               "100.0% CPU quota of /pod",
               "100.0% CPU taken by </script><img>"])
        equal(page.each(".frame")[-3:], ["foo", "down_read", "mutex_lock"])
        equal(page.each("#pending td:first-child, #pending .remark"),
              ["~12 s", "mutex held by pid 88", "1 s", "frozen"])
        page.press("Tab", *"backup", *["Tab"] * 3, "Enter")
        equal(page.each(KINDS), ["lock"])
        equal(page.each("#parts td:last-child")[::3],
              ["held by backup", "held by sh"])


def test_longest_outliers_tell_their_causes():
    def of_row(n, seq, ns, start, type_="outlier"):
        return outlier(seq, type_, id=n, line=10 * n, func=f"f{n}",
                       duration_ns=ns, start_ns=start * S)

    old = [of_row(1, 1, 5 * S, 1, "longest"), cause(1, 0, duration_ns=4 * S)]
    commit = [of_row(1, 2, 800 * MS, 15), cause(2, 0, duration_ns=790 * MS),
              cause(2, 1, pid=88, comm="jbd2/vda-8", duration_ns=770 * MS,
                    site="__wait_on_buffer;kjournald2[jbd2]",
                    via="out_of_line_wait_on_bit", blame="irq:virtio1-req.0")]
    flood = [of_row(n, n + 1, n * MS, 25) for n in range(2, 9)]
    snapshots = [
        snapshot(row(1, [5 * S]), outliers=old),
        snapshot(row(1, [5 * S, 800 * MS]), now=20 * S, outliers=commit + old),
        snapshot(row(1, [5 * S, 800 * MS]),
                 *(row(n, [n * MS]) for n in range(2, 9)), now=30 * S,
                 outliers=flood + old)]
    with opened(snapshots) as page:
        equal(page.each("#outliers strong"),
              [f"{ms} ms span" for ms in (800, 8, 7, 6, 5)])
        contains(page.one("#outliers-shown"), "first 5 of 8")
        contains(page.each("#outliers article")[0], "08:00:15.000", line(1))
        equal(page.each("#outliers li > *"), [
            "fio (pid 731) slept for 790 ms, waiting for jbd2/vda-8",
            "jbd2_log_wait_commit[jbd2];do_fsync via:schedule",
            "jbd2/vda-8 (pid 88) slept for 770 ms, "
            "woken by interrupt virtio1-req.0",
            "__wait_on_buffer;kjournald2[jbd2] via:out_of_line_wait_on_bit"])
        page.press(*["Tab"] * 4, "End", "Enter")
        contains(page.one("#outliers article"), "2 ms", "No cause is known")
    # Without an interval, what happened before the recording counts too.
    for source in (["test.rec", "--last"], [proc(snapshots[-1])]):
        codetag("html", *source, "-o", "page.html")
        with browsing("page.html") as page:
            equal(page.each("#outliers strong")[0], "5 s span")
            contains(page.one("#outliers li"), "slept for 4 s")


def test_a_command_covers_the_whole_machine():
    codetag("html", proc(busy_machine()), "-o", "page.html", "--", "true")
    with browsing("page.html") as page:
        contains(page.one("#window"), "whole machine")
