# SPDX-License-Identifier: GPL-2.0
"""The page's incidents, victims and culprits, in headless Chromium."""
import json
import shlex
from pathlib import Path

from browser import browsing
from fixtures import (HOSTILE_NAMES, MS, S, WALL_OFFSET, account, escape, held,
                      ledger, night, outlier, proc, row, site, snapshot)
from harness import codetag, contains, equal, eventually, lacks, near
from test_html import CALLSITES, after, opened

FSYNC = "jbd2_log_wait_commit[jbd2];ext4_sync_file[ext4];do_fsync"
BACKUP = dict(blame="task:dd", blame_cgroup="/backup")


def stall(seq, second, ns, cgroup, *causes):
    sleep = dict(id=7, kind="sleep", site=FSYNC, via="schedule", file=None,
                 line=None, func=None)
    return [outlier(seq, start_ns=(100 + second) * S, duration_ns=ns,
                    cgroup=cgroup, **sleep),
            *account(seq, *causes, sites=[site(7, FSYNC)])]


def three_stalls():
    """/db has two, and /web one. Their outliers are all of one callsite."""
    behind_dd = dict(what="sleep", row=7, at="task:dd", at_cgroup="/backup",
                     blame="task:sh", blame_cgroup="/", via="sleep", via_row=7)
    stalls = {
        40: stall(1, 32, 2 * S, "/db", behind_dd | dict(ns=1500 * MS),
                  dict(what="wakeup", blame="idle", ns=500 * MS)),
        80: stall(2, 72, 3 * S, "/web", dict(
            what="throttled", blame="quota:/web", ns=3 * S)),
        120: stall(3, 112, S, "/db", dict(
            what="wakeup", blame="task:java", blame_cgroup="/batch", ns=S))}
    for second, files in zip(range(0, 141, 10), night(
            140,
            ("/db", (30, 50, 400 * MS), dict(what="sleep", row=7, **BACKUP)),
            ("/web", (70, 80, 500 * MS),
             dict(what="throttled", blame="quota:/web")),
            ("/db", (110, 120, 200 * MS), dict(by=("java", "/batch"))),
            ("/web", (0, 140, 5 * MS), dict(by=("nginx", "/web"))),
            sites=[site(7, FSYNC)])):
        events = [MS] * (second + 1)
        yield files | {name: text for name, text in snapshot(
            row(7, events * 3, kind="sleep", site=FSYNC, via="schedule"),
            row(8, events * 2, kind="throttled", site="class:fair"),
            row(9, events, kind="wakeup", site="class:fair"),
            now=(100 + second) * S, outliers=stalls.get(second, ())).items()}


def cells(page, table):
    return page.each(f"#{table} tr",
                     "[...node.cells].map(cell => cell.textContent)")


def shown(page):
    """The victims of the causes, the outliers, and the kinds of the rows."""
    return ([line[2] for line in cells(page, "causes")[1:]],
            page.each("#outliers strong"),
            page.each("#rows td:nth-last-child(2)"))


WHOLE = (["/db", "/web", "/db", "/web"], ["3 s sleep"],
         ["sleep", "throttled", "wakeup"])


def test_leads_with_the_answer_of_why():
    with opened(three_stalls()) as page:
        contains(page.one("#verdict"), "3 incidents")
        incidents = cells(page, "incidents")[1:]
        equal([line[1:5] for line in incidents], [
            ["2027-01-15 08:02:10", "20 s", "8 s", "/db"],
            ["2027-01-15 08:02:50", "10 s", "5.05 s", "/web"],
            ["2027-01-15 08:03:30", "10 s", "2 s", "/db"]])
        contains(incidents[0][5], "journal commit", "dd in /backup")
        why = json.loads(codetag("why", "-i", "test.rec", "-fjson"))
        equal([[each["cgroup"], each["held_up_ns"]]
               for each in why["incidents"] + why["services"]],
              page.value("[...data.ledger.incidents, ...data.ledger.services]"
                         ".map(each => [each.cgroup, each.held_up_ns])"))
        equal([line[1:] for line in cells(page, "matrix")], [
            ["held up", "/backup", "quota /web", "/batch", "itself"],
            ["10 s", "8 s", "", "2 s", ""],
            ["5.7 s", "", "5 s", "", "700 ms"]])
        (x0, width), (x1, _), (x2, _) = page.each(
            ".incident", "[node.x.baseVal.value, node.width.baseVal.value]")
        near(x1 - x0, 2 * width, 0.001)
        near(x2 - x0, 4 * width, 0.001)
        assert page.one("#scope", "node.hidden")
        equal(shown(page), WHOLE)


def test_a_click_narrows_the_page_and_another_undoes_it():
    with opened(three_stalls()) as page:
        page.click("#bar-0")
        contains(page.one("#scope"), "incident 1", "08:02:10", "victim /db",
                 "of all tasks and the whole time")
        equal(shown(page), (["/db"], ["2 s sleep"], ["sleep"]))
        contains(page.one("#outliers article"), "fio (pid 731) in /db")
        first, second = page.each(".account li")
        contains(first, "75.0% 1.5 s", "journal commit", "dd in /backup")
        contains(second, "25.0% 500 ms", "idle")
        equal(cells(page, "matrix")[1:], [["/db", "8 s", "8 s"]])
        near(page.one("#heatmap .band", "node.width.baseVal.value"),
             2 * page.each("#heatmap [data-count]",
                           "node.width.baseVal.value")[0], 0.001)
        program, *command = shlex.split(page.one("#command"))
        contains(codetag(*command), "/db was held up for 8.00s")
        page.load("Page.reload")
        equal(shown(page)[1], ["2 s sleep"])
        page.click("#bar-0")
        equal(shown(page), WHOLE)

        page.click("#matrix tbody tr:first-child th")
        equal(shown(page), (["/db", "/db"], ["2 s sleep", "1 s sleep"],
                            ["sleep", "wakeup"]))
        equal([line[0] for line in cells(page, "incidents")], ["#", "1", "3"])
        page.click("#matrix thead th:nth-child(3)")
        equal(shown(page), (["/db"], ["2 s sleep"], ["sleep"]))
        page.click("#matrix thead th:nth-child(5)")
        equal(page.one("#scope-name"), "Narrowed to culprit /batch.")
        equal(shown(page), (["/db"], ["1 s sleep"], ["wakeup"]))
        page.click("#causes tbody tr")
        contains(page.one("#scope-name"), "victim /db; culprit /batch")
        page.click("#widen")
        equal(shown(page), WHOLE)
        page.click("#matrix thead th:nth-child(6)")
        contains(page.one("#incidents"), "/web")
        contains(page.one("#outliers-shown"), "none of this choice")
        page.value("location.hash = 'incident=9&victim=/no&culprit=length'")
        eventually(lambda: shown(page) == WHOLE, lambda: shown(page))


def test_keys_pick_an_incident_a_victim_and_a_culprit():
    for width in (1280, 640):
        with opened(three_stalls(), width=width) as page:
            assert page.value("document.documentElement.scrollWidth") <= width
            contains(after(page, "Tab", "ArrowDown", "Enter"), "08:02:50")
            equal(shown(page), (["/web", "/web"], ["3 s sleep"],
                                ["throttled", "wakeup"]))
            contains(after(page, "Escape"), "08:02:50")
            equal(shown(page), WHOLE)
            equal(after(page, "Tab", "Home", " "), "/db")
            equal(shown(page)[1], ["2 s sleep", "1 s sleep"])
            equal(after(page, "ArrowRight", "ArrowRight", "Enter"), "2 s")
            equal(shown(page), (["/db"], ["1 s sleep"], ["wakeup"]))
            equal(after(page, "ArrowUp", "ArrowLeft", "Enter"), "quota /web")
            equal(page.one("#matrix [aria-selected=true]"), "quota /web")
            contains(after(page, "Tab"), "CPU quota of /web")
            # The remark stays on top, and hides nothing that has the focus.
            equal([after(page, "Tab") for _ in range(5)],
                  ["widen", "search", "idle", "sort-total", "class:fair"])
            equal(after(page, *["Shift+Tab"] * 4, "Enter"), "quota /web")
            equal(shown(page), WHOLE)


def test_quiet_off_and_absent_each_take_a_line():
    def still(**how):
        return [snapshot(row(1, [MS] * now), now=now * S, **how)
                for now in (10, 20)]

    steady = night(140, ("/db", (0, 140, 300 * MS), dict(by=("a", "/b"))))
    for snapshots, words, has_matrix in (
            (steady, "No incident: no service was held up far", True),
            (still(ledger=ledger()), "Quiet: no incident", False),
            (still(ledger=ledger(state="off", gen=0, since_ns=0)),
             "ledger on", False),
            (still(), "no ledger", False)):
        with opened(snapshots) as page:
            contains(page.one("#verdict"), words)
            equal(page.each("#timeline, #incidents, #matrix",
                            "node.checkVisibility()"),
                  [False, False, has_matrix])
            equal(len(page.each(CALLSITES)), int(not has_matrix))


def test_a_hang_before_a_reboot_is_not_quiet():
    hang = [f"{600 * S} 731 fio wait fs/foo.c:120 func:foo_drain"]
    with opened([snapshot(now=690 * S, ledger=ledger()),
                 snapshot(now=700 * S, ledger=ledger(), pending=hang),
                 snapshot(boot="b-2", wall=WALL_OFFSET + 800 * S,
                          ledger=ledger())]) as page:
        lacks(page.one("#verdict"), "Quiet")
        contains(page.one("#hangs"), "before a reboot", "08:11:40",
                 "fio (pid 731), for 10 min")


def test_totals_have_victims_but_no_incidents():
    files = snapshot(ledger=ledger(held(1, "/db", S, by=("dd", "/backup"))))
    codetag("html", proc(files), "-o", "page.html")
    with browsing("page.html") as page:
        contains(page.one("#verdict"), "totals since", "two snapshots")
        equal(cells(page, "matrix")[1], ["/db", "1 s", "1 s"])


def test_2000_cgroups_make_a_small_page_that_says_what_it_left_out():
    def at(second):
        count = 2000 * (second > 20)
        return snapshot(
            row(1, [MS] * second), now=second * S,
            ledger=ledger(*(
                held(n + 1, f"/c{n}", S + n, by=("java", f"/c{n + 1}"))
                for n in range(count)), *(
                held(n + 2001, "/c0", MS, by=("java", f"/c{n + 2}"))
                for n in range(count))),
            outliers=[outlier(n + 1, cgroup=f"/c{n}", start_ns=21 * S,
                              duration_ns=S + n) for n in range(count)])

    with opened(map(at, (10, 20, 30))) as page:
        assert Path("page.html").stat().st_size < 300_000
        matrix = cells(page, "matrix")
        equal((len(matrix), len(matrix[0])), (51, 10))
        equal([text for text in matrix[1] if text],
              ["/c0", "3 s", "1 s", "2 s"])
        contains(page.one("#matrix-shown"), "1,950 more services", "32.5 min")
        contains(page.each("#timeline text"), "1, 2, 3, 4, 5, 6, 7, 8, 9")
        contains(page.one("#incidents-shown"), "worst 50 of 2,000")
        equal(after(page, "Tab", "Tab", "End", "Enter"), "/c1951")
        contains(page.one("#outliers article"), "in /c1951")
        equal(after(page, *["ArrowUp"] * 20), "/c1971")


def test_names_stay_text():
    names = ["/" + escape(name) for name in HOSTILE_NAMES if name]
    with opened(night(60, *(
            (name, (30, 40, (99 - n) * MS), dict(by=(name[1:], name + "2")))
            for n, name in enumerate(names)))) as page:
        equal(page.each("#matrix tbody th")[4], "/</script><img>")
        page.click("#matrix tbody tr:nth-child(5) [style]")
        page.load("Page.reload")
        contains(page.one("#scope-name"), "culprit /</script><img>2")
        contains(page.one("#causes tbody"), "behind </script><img> in /<")
        lacks(page.one("#ledger"), "\u202e")
        equal(page.each("img, c"), [])
