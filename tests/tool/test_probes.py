# SPDX-License-Identifier: GPL-2.0
"""Where a probe of a program lies, by binutils' account, and what is refused.

A preloaded ioctl() stands in for the kernel.
"""
import functools
import os
import random
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import (CODETAG, ROOT, Background, codetag, contains, equal,
                     eventually, lacks, refused, run)
from test_rules import kernel, written

SOURCES = ROOT / "tests/tool/probed"
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
QUERY = "shop:query__start..query__done"
START, END, CALL, ENTRY, EXIT = range(5)
FOLDER = tempfile.TemporaryDirectory(prefix="codetag-probed-")


def output(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


@functools.cache
def built(name=""):
    if name:
        return built() / name
    output(ROOT / "scripts/need-packages", "libc6-dbg", "lld")
    output(SOURCES / "build", FOLDER.name)
    output("gcc", "-shared", "-fPIC", "-I", ROOT / "include/uapi", "-o",
           f"{FOLDER.name}/kernel.so", SOURCES / "kernel.c")
    output("gcc", "-O2", "-fPIC", "-fno-semantic-interposition", "-DBUILD=1",
           "-c", "-o", f"{FOLDER.name}/server.o", SOURCES / "server.c")
    return Path(FOLDER.name)


def linked(*arguments, name="server", **sources):
    """The server, with more options or more C files."""
    for stem, text in sources.items():
        Path(stem + ".c").write_text(text)
    output("gcc", "-o", name, built("server.o"), *arguments,
           *(stem + ".c" for stem in sources))
    return Path(name).absolute()


def with_kernel():
    return dict(env=os.environ | {"LD_PRELOAD": str(built("kernel.so"))})


def placed():
    Path("placed").touch()
    return Path("placed").read_text().splitlines()


def places(program, name):
    run("probe", f"{program}:{name}", kernel(), **with_kernel())
    return sorted(tuple(map(int, place.split(","))) for place in
                  re.findall(r"(\d+,\d+,\d+) ", placed()[-1]))


def offset(program, address):
    for line in re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+)",
                           output("readelf", "-lW", program)):
        start, base, size = (int(word, 16) for word in line)
        if base <= address < base + size:
            return address - base + start


def listed(program, entered, *others):
    """The places, if the functions @entered return there or in @others."""
    found = []
    for name in *entered.split(), *others:
        text = output("objdump", f"--disassemble={name}", program)
        addresses = re.findall(r"(?m)^ +(\w+):\t.*\t(\w+)", text)
        assert addresses, text
        moved = offset(program, int(addresses[0][0], 16)) - \
            int(addresses[0][0], 16)
        if name not in others:
            found.append((ENTRY, int(addresses[0][0], 16) + moved, 0))
        found += [(EXIT, int(address, 16) + moved, 0)
                  for address, mnemonic in addresses if mnemonic == "ret"]
    return sorted(found)


def noted(program):
    return sorted(
        (START if name == "start" else END, offset(program, int(at, 16)),
         offset(program, int(semaphore, 16)))
        for name, at, semaphore in re.findall(
            r"Name: query__(\w+)\n +Location: (\w+), .*Semaphore: (\w+)",
            output("readelf", "-n", program)))


def refuses(program, name, *words):
    done = refused(["probe", f"{program}:{name}", kernel()],
                   f"cannot probe {program}:{name}: ", "; ", *words)
    equal(written(), [])
    return done.stderr


def test_function_ends_in_its_cold_part_and_in_what_it_jumps_to():
    server = built("server1")  # which also installs <sys/sdt.h>
    output("gcc", "-O2", "-fno-pie", "-no-pie", "-DBUILD=1", "-o", "fixed",
           SOURCES / "server.c")
    for program in server, Path("fixed").absolute(), \
            linked("-shared", "-Wl,-Bsymbolic"):
        for name, *others in (["nap"], ["hand_on", "nap"],
                              ["mostly_warm", "mostly_warm.cold"],
                              ["choose", "choose.cold"]):
            equal(places(program, name), listed(program, name, *others))
    equal(written(), [f"probe {program}:choose later"])


def test_stripped_program_has_its_exported_functions():
    program = linked("-rdynamic")
    expected = listed(program, "choose", "choose.cold")
    output("strip", program)
    equal(places(program, "choose"), expected)
    refuses(program, "specialised", "stripped", "debug package")


def test_specialised_copy_goes_by_the_function_s_name():
    program = built("server1")
    [copy] = re.findall(r"specialised\..*", output("nm", program))
    equal(places(program, "specialised"), listed(program, copy, "nap"))


def test_versions_and_debug_packages():
    symbols = {name: int(address, 16) for address, name in re.findall(
        r"(\w+) T (realpath@.*)", output("nm", "-D", LIBC))}
    equal(len(symbols), 2)
    for name, address in symbols.items():
        entry = ENTRY, offset(LIBC, address), 0
        equal(places(LIBC, name)[0], entry)
        equal(places(LIBC, "realpath")[0] == entry, "@@" in name)
    refuses(LIBC, "realpath@GLIBC_9", *(name.replace("@@", "@")
                                        for name in symbols))
    lacks(output("nm", "-D", LIBC), "_int_malloc")
    equal(places(LIBC, "_int_malloc")[0][0], ENTRY)
    refuses(LIBC, "strlen", "IFUNC", "__strlen_sse2")


def test_static_functions_are_told_apart_by_their_file():
    twin = "__attribute((used)) static int twin(int a) { return a + 1; }"
    program = linked(one=twin, two=twin)
    refuses(program, "twin", "several", "twin@one.c, twin@two.c")
    assert places(program, "twin@one.c") < places(program, "twin@two.c")


def test_demangled_names():
    program = built("thrower")
    for name, symbol in {"shop::price(double)": "_ZN4shop5priceEd",
                         "_ZN4shop5priceEi": "_ZN4shop5priceEi",
                         "shop::label": "_ZN4shop5labelB5cxx11Ei",
                         "shop::twice<int>": "_ZN4shop5twiceIiEET_S1_"
                         }.items():
        equal(places(program, name), listed(program, symbol))
    refuses(program, "shop::price", "several", "shop::price(int)",
            "shop::price(double)")
    refuses(program, "Cart::add", "try shop::Cart::add")
    program = linked(SOURCES / "odd.S")
    equal(places(program, "shop::cart::add"),
          listed(program, "_ZN4shop4cart3add17h0123456789abcdefE "
                 "_ZN4shop4cart3add17hfedcba9876543210E"))
    equal(places(program, "shop::Cart::total"),
          listed(program, "_RINvMCs1234_4shopNtB3_4Cart5totallEB3_"))


def test_return_probe_only_where_nothing_unwinds_or_switches_stacks():
    for name in "leave_by_libc", "leave_by_pointer":
        [(_, entry, _)] = listed(built("server1"), name)
        equal(places(built("server1"), name), [(CALL, entry, 0)])
    refuses(built("thrower"), "shop::show", "return probe", "libstdc++")
    refuses(linked("-shared"), "leave_by_pointer", "through a pointer",
            "shared library")
    refuses(linked("-static"), "leave_by_pointer", "return probe")
    for name in "swapcontext", "dlopen", "pthread_cancel", "vfork", "_setjmp":
        refuses(linked("-w", user=f"void {name}(); void *used = {name};"),
                "leave_by_libc", f"uses {name}")
    refuses(linked(own='asm("mov (%rdi), %rsp; ret");'), "leave_by_libc",
            "switch stacks")


def test_no_breakpoint_goes_where_the_code_is_in_doubt():
    program = linked("-shared", SOURCES / "odd.S")
    for name, reason in dict(
            has_data="may be data", overlaps="middle of an instruction",
            undecodable="cannot be decoded", runs_on="past its end",
            returns_elsewhere="another stack", empty="is empty",
            loops="loops to its first", endless="never returns",
            vector="its first instruction",
            no_unwind="no unwind information").items():
        refuses(program, name, reason)
    refuses(built("server1"), "_start", "not entered by a call")


def test_marks_have_all_their_sites_and_their_semaphores():
    for program in built("server1"), linked("-no-pie", name="fixed"), \
            linked("-shared"):
        expected = noted(program)
        assert len(expected) >= 4 and all(place[2] for place in expected)
        equal(places(program, QUERY), expected)
    equal(places(program, "shop:query-start..query-done"), expected)


def test_marks_of_a_file_that_has_been_moved():
    program = linked()
    expected = noted(program)
    data = program.read_bytes()

    def moved(note):
        return note[1] + b"".join(
            (int.from_bytes(note[2][at:at + 8], "little") + 0x5000)
            .to_bytes(8, "little") for at in (0, 8, 16))
    program.write_bytes(re.sub(rb"(?s)(\x03\0\0\0stapsdt\0)(.{24})", moved,
                               data))
    assert program.read_bytes() != data
    equal(places(program, QUERY), expected)


def test_semaphore_that_the_kernel_would_miss():
    refuses(linked("-fuse-ld=lld"), QUERY, "separate-loadable-segments")
    program = linked("-fuse-ld=lld", "-Wl,-z,separate-loadable-segments")
    equal(places(program, QUERY), noted(program))


def test_wrong_names_get_the_right_ones():
    program = built("server1")
    lacks(refuses(program, "decsend", "no such function", "try descend"),
          "nap")
    refuses(program, "usleep", "only calls", "ldd")
    refuses(program, "shop:query__start..query__end", "no mark",
            "has shop:query__done, shop:query__start\n")
    for name in "shop:query__start", "query__start..query__done":
        refuses(program, name, "PROVIDER:START..END", "shop:query__done")
    refuses(program, "shop:query__done..query__done", "two different marks")
    refuses(built("thrower"), QUERY, "no USDT marks")
    refuses(program, "", "/PATH:FUNC")
    refused(["probe", f"{program}:nap", "now", kernel()], "'later'")


def test_files_that_are_no_program_of_ours():
    data = built("server1").read_bytes()
    path = Path("file").absolute()
    refuses(path, "nap", "no such file")
    for content, reason in {b"": "empty", b"#!/bin/sh\n": "a script",
                            b"some text": "not in ELF",
                            data[:30]: "half written",
                            data[:5000]: "half written",
                            data[:-1]: "half written",
                            data[:18] + b"\xb7" + data[19:]: "architecture",
                            }.items():
        path.write_bytes(content)
        refuses(path, "nap", reason)
    refuses(built("server.o"), "nap", "an object")
    os.mkfifo("pipe")
    for other in Path.cwd(), Path("pipe").absolute():
        refuses(other, "nap", "not a file")
    output("objcopy", "--add-section", ".go.buildinfo=file", built("server1"),
           "go")
    for name in "nap", QUERY:
        refuses(Path("go").absolute(), name, "Go", "goroutines")


def test_damaged_file_gets_places_or_one_line():
    dice = random.Random(1)
    option = kernel()
    for turn in range(20):
        data = bytearray(built("server1").read_bytes())
        for _ in range(200):
            data[dice.randrange(20, len(data))] = dice.randrange(256)
        Path("file").write_bytes(data)
        done = subprocess.run(
            [CODETAG, "probe", "./file:" + ("choose", QUERY)[turn % 2],
             option], capture_output=True, **with_kernel())
        assert done.returncode in (0, 2), done
        equal(done.stderr.count(b"\n"), 1)


def test_link_stays_in_the_rule_and_a_relative_path_is_made_whole():
    os.symlink(built("server1"), "my link")
    equal(places("./my link", "nap"), listed(built("server1"), "nap"))
    contains(placed()[-1], f" {Path.cwd()}/my link:nap")
    codetag("unprobe", "./my link:nap", "--proc=proc")
    equal(written(), [rf"probe {Path.cwd()}/my\040link:nap later",
                      rf"unprobe {Path.cwd()}/my\040link:nap"])


def test_rule_is_taken_back_unless_it_was_there_before():
    probe = f"{built('server1')}:nap"
    option = kernel()
    refused(["probe", probe, option], "refused its places")
    equal(written(), [f"probe {probe} later", f"unprobe {probe}"])
    Path("proc/control").write_text(f"probe {probe} # 1 sites\n")
    refused(["probe", probe, option], "refused its places")
    lacks(written(), f"unprobe {probe}")


def test_probe_says_when_nothing_follows_upgrades():
    command = ["probe", f"{built('server1')}:nap", kernel()]
    contains(run(*command, **with_kernel()).stderr, "upgrade", "codetag hold")
    contains(run("probe", "/none:f", "later", "--proc=proc").stderr,
             "when it comes")
    Path("proc/control").write_text(
        "ledger on # 0 sites held_pid:7 held_comm:codetag\n")
    Path("7").mkdir()
    Path("7/cmdline").write_text("codetag\0top\0")
    contains(run(*command, **with_kernel()).stderr, "upgrade")
    Path("7/cmdline").write_text("codetag\0hold\0rules\0")
    codetag(*command, **with_kernel())


def test_borrowed_probe():
    probe = f"{built('server1')}:{QUERY}"
    codetag("--probe", f"{probe},vfs_fsync", "-d1ms", kernel(),
            **with_kernel())
    equal(written(), ["hold", f"probe {probe} later", "probe vfs_fsync"])
    equal([line.split()[-1] for line in placed()], [probe])
    refused(["--probe", "/none:f", "-d1s", kernel()], "no such file")


def test_hold_follows_the_probes_of_others_and_outlives_bad_files():
    option = kernel()
    path, log = Path("program").absolute(), Path("log")
    Path("proc/control").write_text(f"probe {path}:nap # 1 sites\n")
    Path("rules").touch()

    def replace(data):
        Path("new").write_bytes(data)
        os.rename("new", path)

    with log.open("w") as errors, Background(
            CODETAG, "hold", "rules", option, stderr=errors,
            **with_kernel()) as holder:
        eventually(lambda: "waits for its program" in log.read_text(), str)
        replace(built("server1").read_bytes()[:5000])
        eventually(lambda: "half written" in log.read_text(), log.read_text)
        replace(built("server1").read_bytes())
        eventually(placed, log.read_text)
        replace(built("thrower").read_bytes())
        eventually(lambda: "no such func" in log.read_text(), log.read_text)
        replace(built("server2").read_bytes())
        eventually(lambda: log.read_text().count("probed now") == 2,
                   log.read_text)
        holder.stop(signal.SIGTERM)
    equal((holder.returncode, log.read_text().count("\n")), (0, 5))
    equal((len(placed()), len(set(placed()))), (2, 2))


def test_rules_for_programs_reach_no_site_and_get_no_warning():
    codetag("threshold", "1ms", "kind", "request", "module", "postgres",
            kernel())
    Path("rules").touch()
    script = """printf '%s # 0 sites held_pid:'$$'\\n' 'user_stacks on' \\
        'module postgres kind request on' 'module xfz on' >proc/control
        exec "$0" hold rules --proc=proc -- true"""
    said = subprocess.run(["sh", "-c", script, CODETAG], text=True, check=True,
                          capture_output=True).stderr
    equal(re.findall("'(.*)'", said), ["module xfz on"])
