# SPDX-License-Identifier: GPL-2.0
"""Writes the trace of a made-up schedule for why-replay. Times are in ms."""
import json
import subprocess
from pathlib import Path

from fixtures import MS
from harness import CODETAG, equal

HARDIRQ, SOFTIRQ = 1, 2
TIMER, NET_RX = 1, 3
STATES = dict(R=0x100, S=1, D=2, X=0x10, I=0x80)


class Schedule:
    """Tasks go by name. Those given here exist, and the first is followed."""

    def __init__(self, *running, **asleep):
        self.lines, self.now, self.pids, self.sleeps = [], 0, {None: 0}, {}
        self.shares = {}
        self.on = dict.fromkeys(range(4)) | dict(enumerate(running))
        for name in running:
            self.add("old", 0, 0, self.pid(name), self.pid(name), 0,
                     f"R {name}")
        for name, wchan in asleep.items():
            self.add("old", 0, 0, self.pid(name), self.pid(name), 0,
                     f"S {name} {wchan}")
        self.follow(running[0])

    def pid(self, name):
        return self.pids.setdefault(name, 99 + len(self.pids))

    def cpu(self, name):
        return next(cpu for cpu, task in self.on.items() if task == name)

    def add(self, type_, cpu, context=0, task=0, number=0, other=0, text=""):
        self.lines.append(
            f"{type_} {self.now} {cpu} {self.pid(self.on[cpu])} {context} "
            f"{task} {number} {other} {text}")
        return self

    def at(self, ms):
        self.now = round(ms * MS)
        return self

    def pending(self, name, site, state="S", owner=None):
        """What /proc says of a sleep that has not ended."""
        return self.add("old", 0, 0, self.pid(name), self.pid(name),
                        self.pid(owner), f"{state} {name} {site}")

    def members(self, *names):
        """What a look at the cgroup has found."""
        for name in names:
            self.follow(name)
        return self.add("only", 0, 0, 0)

    def follow(self, name):
        return self.add("follow", 0, 0, self.pid(name))

    def switch(self, cpu, state, to):
        """A sleep is recorded when its task next gets a CPU."""
        comm = (self.on[cpu] or "swapper").split("#")[0]
        self.add("switch", cpu, 0, self.pid(to), STATES[state], 0, comm)
        for ms, text in self.shares.pop(to, ()):
            self.add("share", 0, 0, self.pid(to), 0, round(ms * MS), text)
        if to in self.sleeps:
            self.latency(to, *self.sleeps.pop(to))
        self.on[cpu] = to
        return self

    def run(self, name, cpu):
        return self.switch(cpu, "R", name)

    def sleep(self, name, stack, state="S", to=None):
        kind = "sleep" if state == "D" else "isleep"
        self.sleeps[name] = f"{kind} {stack}", self.now / MS
        return self.switch(self.cpu(name), state, to)

    def share(self, name, ms, blame, cgroup="", disk="vda"):
        """So much of the task's present sleep is a share of a disk's time."""
        self.shares.setdefault(name, []).append(
            (ms, f"{blame} disk={disk} cgroup={cgroup}"))
        return self

    def exit(self, name, to=None):
        return self.switch(self.cpu(name), "X", to)

    def waking(self, name, by_cpu, onto, context=0):
        return self.add("waking", by_cpu, context, self.pid(name), onto, 0,
                        name.split("#")[0])

    def wake(self, name, by, onto):
        return self.waking(name, self.cpu(by), onto).run(name, onto)

    def irq_wakes(self, name, irq, cpu, onto):
        self.add("irq", cpu, HARDIRQ, text=irq)
        return self.waking(name, cpu, onto, HARDIRQ).add("/irq", cpu, HARDIRQ)

    def timer_wakes(self, name, cpu):
        self.add("timer", cpu, HARDIRQ).waking(name, cpu, cpu, HARDIRQ)
        return self.add("/timer", cpu, HARDIRQ)

    def fork(self, parent, child, onto, thread=False):
        cpu, pid = self.cpu(parent), self.pid(child)
        self.add("fork", cpu, 0, pid, int(thread))
        self.add("migrate", cpu, 0, pid, onto)
        return self.add("rename", cpu, 0, pid, text=child.split("#")[0])

    def latency(self, name, site, since_ms, blame="-"):
        start = round(since_ms * MS)
        return self.add("latency", 0, 0, self.pid(name), start,
                        self.now - start, f"{blame} {site}")

    def events(self):
        return "\n".join([*self.lines, f"end {self.now} 0 0 0 0 0 0"])

    def replay(self, output="json", following="command", budget=0):
        text = subprocess.check_output(
            [Path(CODETAG).with_name("why-replay"), following, output,
             str(budget)], input=self.events(), encoding="utf-8")
        return text if output in ("text", "folded") else json.loads(text)

    def causes(self, following="command"):
        """The ms of each "task > task what blame", with or without summing."""
        answers = []
        for budget in 1, 10**9:
            answer = self.replay("json", following, budget)
            times = [cause["ns"] for cause in answer["causes"]]
            equal(sum(times), answer["wall_ns"])
            equal(times, sorted(times, reverse=True))
            answers.append(by_path(answer["causes"]))
        equal(*answers)
        return answers[0]


def by_path(causes):
    sums = {}
    for cause in causes:
        tasks = " > ".join(step.get("waiter") or step["task"]
                           for step in [*cause["via"], cause])
        key = "unknown" if cause["what"] == "unknown" else \
            f"{tasks} {cause['what']} {cause['blame']}".strip()
        sums[key] = sums.get(key, 0) + cause["ns"]
    return {key: ns / MS for key, ns in sums.items()}
