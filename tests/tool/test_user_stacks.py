# SPDX-License-Identifier: GPL-2.0
"""From a program's raw stack to its lines, and the sandbox that does it."""
import functools
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

from harness import (CODETAG, ROOT, Background, Skip, contains, equal,
                     eventually, lacks)
from raw_stacks import (AARCH64, FIRST_LINE, I386, X86_64, Stack, Subject,
                        build_id, file_map, words)
from test_fuzz import fuzz

OUT = Path(CODETAG).parent
SECRET = 0x5ec2e75ec2e7
APP = r"""#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noinline))
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
volatile long n;
static inline __attribute__((always_inline)) void take(void) {
    pthread_mutex_lock(&lock); // take
    n++;
}
APART void lookup(void) {
    volatile long secret[4] = { SECRET, SECRET, SECRET, SECRET };
    dprintf(1, "%d\n", gettid());
    take(); // lookup
    n += secret[n & 3];
}
APART int compare(const void *a, const void *b) {
    lookup(); // compare
    return n;
}
APART void *serve(void *unused) {
    qsort((char[]){ 2, 1 }, 2, 1, compare); // serve
    return (void *)n;
}
APART void handle(int number) { lookup(); n++; }
APART void dive(int depth, int size) {
    volatile char room[size];
    room[0] = 0;
    depth ? dive(depth - 1, size) : lookup();
    n += room[0];
}
void bare(void (*)(void)), liar(void (*)(void));
#ifdef __x86_64__
#define CALL "push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret;"
#define LIE "mov $SECRET, %rax; push %rax; call *%rdi;"
#else
#define CALL "stp x29, x30, [sp, -16]!; mov x29, sp; blr x0;"
#define LIE "ldr x1, =SECRET; str x1, [sp, -16]!; .cfi_offset 30, 0; blr x0;"
#endif
asm(".text; .type bare, %function; bare:" CALL ".size bare, . - bare;"
    ".type liar, %function; liar: .cfi_startproc;" LIE ".cfi_endproc;"
    ".size liar, . - liar");
int main(int argc, char **argv) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    switch (argc > 1 ? *argv[1] : 0) {
    case 't': pthread_create(&thread, 0, serve, 0); pthread_exit(0);
    case 's': signal(SIGUSR1, handle); raise(SIGUSR1); break;
    case 'd': dive(atoi(argv[2]), atoi(argv[3])); break;
    case 'b': bare(lookup); break;
    case 'l': liar(lookup); break;
    case 'g': {
        char *code = memcpy(mmap(0, 64, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                            bare, 64);
        __builtin___clear_cache(code, code + 64);
        ((typeof(bare) *)code)(lookup);
        break;
    }
    default: serve(0); // main
    }
    return n;
}
""".replace("SECRET", hex(SECRET))
OWN = ["take", "lookup", "compare", "serve", "main"]


def sh(*args):
    return subprocess.check_output(list(map(str, args)), text=True)


def need(*packages):
    sh(ROOT / "scripts/need-packages", *packages)


@functools.cache
def driver():
    """It is linked like the programs that replay a trace."""
    sh("make", "-s", "-C", ROOT / "tools/codetag", "-f", "Makefile", "-f",
       ROOT / "tests/tool/tests.mk", f"O={OUT}", "CC=clang",
       "CFLAGS=-O1 -g -Werror -fsanitize=address,undefined,fuzzer-no-link "
       "-fno-sanitize-recover=all",
       f"REPLAYS={OUT}/unwind-driver", OUT / "unwind-driver")
    return OUT / "unwind-driver"


class Unwinder(Background):
    def __init__(self, *prefix, server="", **options):
        super().__init__(*prefix, driver(), stdin=subprocess.PIPE,
                         env=os.environ | dict(
                             DEBUGINFOD_URLS=server, TOKEN="private",
                             DEBUGINFOD_CACHE_PATH=os.path.abspath("cache")),
                         **options)

    def __exit__(self, *error):
        if not error[0]:
            self.stdin.close()
            equal(self.wait(60), 0)
        return super().__exit__(*error)

    def ask(self, *line):
        print(*line, file=self.stdin, flush=True)
        text = ""
        while (line := self.stdout.readline()) != ".\n":
            assert line, "the driver has ended"
            text += line
        return text

    def text(self, stack, milliseconds=60000):
        Path("answer").write_text(str(stack))
        return self.ask("unwind", "answer", milliseconds)

    def unwind(self, stack, milliseconds=60000):
        """Returns why it is cut, and the frames or places."""
        text = self.text(stack, milliseconds)
        lacks(text, f"{SECRET:x}", f"{SECRET - 1:x}", words(SECRET).hex())
        head, *frames = [dict(re.findall(r" (\w+)=(\S+)", line))
                         for line in text.splitlines()]
        return head.get("cut"), frames

    def locate(self, frame):
        key = "address" if "address" in frame else "offset"
        return self.ask(key, frame[key], frame["build_id"],
                        frame["path"]).splitlines()

    def children(self):
        return Path(f"/proc/{self.pid}/task/{self.pid}/children") \
            .read_text().split()


def build(*flags, output="app", shift=0, compiler="gcc"):
    Path("app.c").write_text("\n" * shift + APP)
    sh(compiler, "-O2", "-g", "-fomit-frame-pointer", "-Wl,--build-id",
       *flags, "app.c", "-o", output)


def stack_of(*args, program="./app"):
    with Subject(program, *args) as subject:
        return subject.stack()


def unwind(stack):
    with Unwinder() as unwinder:
        return unwinder.unwind(stack)


def names(frames):
    return [frame.get("func") for frame in frames]


def own(frames):
    return [frame for frame in frames if "/app" in frame.get("path", "")]


def places(frames):
    return [f"{frame['func']} {frame['file']}:{frame['line']}"
            for frame in own(frames) if "file" in frame]


def marked(*functions):
    return [f"{name} app.c:{APP[:APP.index(f'// {name}')].count(chr(10)) + 1}"
            for name in functions]


def is_whole(result):
    cut, frames = result
    equal((cut, places(frames)), (None, marked(*OWN)))
    equal(names(frames)[-1], "_start")


def ends_unread(result, why):
    """The frames in libc are there, and the program's has no name."""
    cut, frames = result
    equal((cut, own(frames)), (why, frames[-1:]))
    contains(names(frames), "pthread_mutex_lock")
    equal(set(frames[-1]) - {"build_id"}, {"id", "offset", "path"})
    return frames[-1]


def in_own_mounts(script):
    if os.geteuid() or subprocess.run(["unshare", "-m", "true"]).returncode:
        raise Skip("it takes root, and a mount namespace")
    return "unshare", "-m", "sh", "-ec", script + '; exec "$@"', "sh"


def test_lines_through_libc_without_frame_pointers():
    for compiler, *flags in (["gcc"], ["gcc", "-no-pie", "-gdwarf-4", "-gz"],
                             ["gcc", "-static"], ["clang"],
                             ["gcc", "-fno-asynchronous-unwind-tables"]):
        build(*flags, compiler=compiler)
        with Subject("./app") as subject:
            stack = subject.stack()
            contains(stack.fields["bytes"], words(SECRET))
            cut, frames = unwind(stack)
        is_whole((cut, frames))
        contains(names(frames), "pthread_mutex_lock", "qsort_r")
        take = own(frames)[names(own(frames)).index("take")]
        equal(take["build_id"], build_id("app"))
        contains(sh("addr2line", "-e", "app", take["address"]),
                 marked("take")[0].split()[1])


def test_signal_handler_and_a_thread_whose_leader_has_ended():
    build()
    cut, frames = unwind(stack_of("signal"))
    equal((cut, names(own(frames))),
          (None, ["take", "lookup", "handle", "main", "_start"]))
    with Subject("./app", "thread") as subject:
        stack = subject.stack()
        if not os.geteuid():
            os.unlink("app")
        cut, frames = unwind(stack)
    equal((cut, places(frames)), (None, marked(*OWN[:-1])))


def test_names_of_cxx_and_rust():
    need("g++")
    Path("app.cc").write_text(r"""#include <stdio.h>
#include <unistd.h>
#define APART __attribute__((noinline))
volatile int n;
APART void old() asm("_ZN5store5cache7rebuild17h0123456789abcdefE");
APART void v0() asm("_RNvNtCs1234_5store5cache6lookup");
void old() { dprintf(1, "%d\n", getpid()); pause(); n++; }
void v0() { old(); n++; }
namespace db { template <class A, class B> struct Map {
    __attribute__((always_inline)) void find(int) { v0(); n++; }
    APART void get(A a) { [&]() APART { find(a); }(); n++; }
}; }
int main() { db::Map<int, char>().get(n); return n; }
""")
    for compiler in "g++", "clang++":
        sh(compiler, "-O2", "-g", "app.cc", "-o", "app")
        found = places(unwind(stack_of())[1])
        kind = r"db::Map<int,\040char>"
        contains(found.pop(3), f"{kind}::get(int)::", "operator() app.cc:11")
        equal(found, ["store::cache::rebuild app.cc:7",
                      "store::cache::lookup app.cc:8",
                      f"{kind}::find app.cc:10", f"{kind}::get app.cc:11",
                      "main app.cc:13"])


def strip(program="app"):
    sh("objcopy", "--only-keep-debug", "--compress-debug-sections", program,
       "app.debug")
    sh("strip", program)


def test_stripped_program_gets_its_lines_later():
    build("-Wl,--export-dynamic-symbol=lookup")
    shutil.copy("app", "whole")
    strip()
    cut, frames = unwind(stack_of())
    equal((cut, names(own(frames))), (None, ["lookup"] + [None] * 4))
    frame = own(frames)[0]
    served = Path("served/buildid", frame["build_id"])
    served.mkdir(parents=True)

    def later():
        shutil.rmtree("cache", ignore_errors=True)
        with Unwinder(server=Path("served").resolve().as_uri()) as unwinder:
            return unwinder.locate(frame)

    equal(later(), ["lookup ?:0"])
    build(shift=3)
    shutil.copy("app", served / "debuginfo")
    equal(later(), [])
    shutil.copy("app.debug", served / "debuginfo")
    equal(later(), marked("take", "lookup"))
    (served / "debuginfo").unlink()
    shutil.copy("whole", "app")
    equal(later(), marked("take", "lookup"))


def test_debug_package_with_a_shared_file():
    need("dwz")
    prefix = in_own_mounts("mount --bind debug /usr/lib/debug")
    build()
    shutil.copy("app", "twin")
    Path("debug/.dwz").mkdir(parents=True)
    sh("dwz", "-m", "debug/.dwz/app.debug", "-M",
       "/usr/lib/debug/.dwz/app.debug", "app", "twin")
    strip()
    number = build_id("app")
    debug = Path(f"debug/.build-id/{number[:2]}/{number[2:]}.debug")
    debug.parent.mkdir(parents=True)
    shutil.copy("app.debug", debug)
    stack = stack_of()
    with Unwinder(*prefix) as unwinder:
        cut, frames = unwinder.unwind(stack)
        is_whole((cut, frames))
        os.unlink("app")
        equal(unwinder.locate(own(frames)[0]), marked("take", "lookup"))


def test_replaced_program_that_still_runs():
    prefix = in_own_mounts("mount -t tmpfs none box; cp app box")
    Path("box").mkdir()
    for flags in [], ["-Wl,--build-id=none"]:
        build(*flags)
        with Subject("./app") as subject, \
                Subject(*prefix, "box/app") as contained:
            stacks = subject.stack(), contained.stack()
            build(*flags, output="box/app", shift=5)
            os.unlink("app")
            shutil.copy("box/app", "app")
            for stack in stacks:
                is_whole(unwind(stack))


def test_ended_program_never_has_the_lines_of_another_build():
    for flags in ["-Wl,--build-id=none"], ["-no-pie"]:
        build(*flags)
        stack = stack_of()
        is_whole(unwind(stack))
        os.rename("app", "old")
        build(*flags, shift=5)
        frame = ends_unread(unwind(stack), "no-file")
    equal(frame["build_id"], build_id("old"))
    served = Path("served/buildid", frame["build_id"])
    served.mkdir(parents=True)
    with Unwinder() as unwinder:
        equal(unwinder.locate(frame), [])
    shutil.copy("old", served / "executable")
    shutil.copy("old", served / "debuginfo")
    with Unwinder(server=Path("served").resolve().as_uri()) as unwinder:
        equal(unwinder.locate(frame), marked("take", "lookup"))
    shutil.copy("old", "app")
    is_whole(unwind(stack))


def test_borrowed_build_id_spoils_no_other_program():
    same = "-Wl,--build-id=0x" + "ab" * 20
    build(same, output="app2", shift=5)
    build(same)
    with Unwinder() as unwinder:
        equal(unwinder.unwind(stack_of(program="./app2"))[0], None)
        is_whole(unwinder.unwind(stack_of()))


def test_no_frame_is_guessed():
    build()
    with Unwinder() as unwinder:
        for how in "bare", "liar":
            cut, frames = unwinder.unwind(stack_of(how))
            equal((cut, names(frames)[-2:]),
                  ("no-unwind-info", ["lookup", how]))
        cut, frames = unwinder.unwind(stack_of("generated"))
        equal((cut, names(frames)[-2], set(frames[-1])),
              ("generated-code", "lookup", {"id", "address"}))
        stack = stack_of()
        stack.fields["abi"] = I386
        cut, frames = unwinder.unwind(stack)
        equal((cut, len({frame["address"] for frame in frames})),
              ("unknown-abi", 1))
        stack.maps = []
        equal(unwinder.unwind(stack), ("no-maps", []))


def test_limits_of_depth_and_time():
    build()
    with Unwinder() as unwinder:
        stack = stack_of()
        cut, frames = unwinder.unwind(stack, 0)
        equal((cut, len(frames), unwinder.children()), ("time-limit", 1, []))
        is_whole(unwinder.unwind(stack))
        cut, frames = unwinder.unwind(stack_of("dive", 300, 1))
        equal(cut, "too-deep")
        assert 120 < names(frames).count("dive") < 128
        cut, frames = unwinder.unwind(stack_of("dive", 10, 10000))
        equal((cut, names(frames).count("dive")), ("too-deep", 4))


def symbol(program, name, *options):
    listing = sh("nm", *options, program)
    return int(re.search(rf"(\w+) \w {name}\b", listing)[1], 16)


def test_places_and_the_vdso():
    build()
    with Subject("./app") as subject:
        stack = subject.stack()
        vdso = stack.map_of("[vdso]")
        with open(f"/proc/{subject.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(vdso["start"])
            Path("vdso").write_bytes(memory.read(vdso["end"] - vdso["start"]))
    app = stack.map_of("/app")
    serve = app["start"] - app["offset"] + symbol("app", "serve")
    getres = vdso["start"] + symbol("vdso", r"__\w+_clock_getres", "-D")
    stack.fields["places"] = [serve, getres, serve, SECRET]
    # A call from main() has just arrived there.
    back = app["start"] - app["offset"] + symbol("app", "main") + 1
    stack.fields |= dict(ip=getres, bytes=words(back), regs=[back] * 31)
    frames = unwind(stack)[1]
    equal([(frame["func"].split("_")[-1], frame.get("count"))
           for frame in frames],
          [("getres", None), ("main", None), ("serve", "2"), ("getres", "1")])


def test_arm64_with_signed_return_addresses():
    need("lld")
    Path("app.s").write_text("""
        .macro function name; .type \\name, %function; \\name: .cfi_startproc
        .endm
        .macro finish name; .cfi_endproc; .size \\name, . - \\name; .endm
        function leaf; svc 0; ret; finish leaf
        function middle; hint 25; .cfi_negate_ra_state
        str x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset 30, -32
        bl leaf; finish middle
        .globl _start
        function _start; .cfi_undefined 30; bl middle; finish _start
    """)
    sh("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib",
       "-static-pie", "app.s", "-o", "app")
    offset, address = (int(number, 16) for number in re.search(
        r"LOAD +(\w+) (\w+) .* R E", sh("readelf", "-lW", "app")).groups())
    base = 0xaaaa00000000
    leaf, start = (base + symbol("app", name) for name in ("leaf", "_start"))
    stack = Stack(abi=AARCH64, ip=leaf + 4, sp=0xffff0000,
                  regs=[0] * 30 + [start, 0xffff0000],
                  bytes=words(start + 4 | 0x2b << 48, 0, 0, 0))
    page = base + address & ~0xfff
    stack.maps = [file_map(page, page + 0x1000, offset & ~0xfff,
                           os.path.abspath("app"))]
    cut, frames = unwind(stack)
    equal((cut, names(frames)), (None, ["leaf", "middle", "_start"]))


def with_file(stack, data, name):
    """As if the program had mapped that."""
    Path(name).write_bytes(data)
    entry = stack.map_of(re.search(r"/app\w*", str(stack.maps))[0])
    entry |= file_map(entry["start"], entry["end"], entry["offset"],
                      os.path.abspath(name))
    return stack


def section(program, name):
    found = re.search(rf"\[ *(\d+)\] {name} +\w+ +\w+ (\w+) (\w+)",
                      sh("readelf", "-SW", program))
    return int(found[1]), int(found[2], 16), int(found[3], 16)


def test_corrupt_files_cost_only_their_own_frames():
    build()
    sound, stack = Path("app").read_bytes(), stack_of()
    chance = random.Random(1)
    headers = struct.unpack_from("<Q", sound, 40)[0]
    spans = [(16, 1000), (headers, len(sound) - headers)] + [
        section("app", name)[1:] for name in
        (".eh_frame", ".eh_frame_hdr", ".symtab", ".debug_info", ".debug_line",
         ".debug_abbrev")]
    with Unwinder() as unwinder:
        ends_unread(unwinder.unwind(with_file(stack, b"no ELF" * 999, "app0")),
                    "bad-file")
        for number, (start, size) in enumerate(spans * 5, 1):
            data = bytearray(sound)
            for _ in range(20):
                data[start + chance.randrange(size)] = chance.randrange(256)
            frames = unwinder.unwind(with_file(stack, data, f"app{number}"))[1]
            contains(names(frames), "pthread_mutex_lock")
        is_whole(unwinder.unwind(stack_of()))


def test_huge_debug_information_is_left_for_later():
    build()
    stack, data = stack_of(), bytearray(Path("app").read_bytes())
    header = struct.unpack_from("<Q", data, 40)[0] + \
        64 * section("app", ".debug_str")[0]
    struct.pack_into("<Q", data, header + 32, 70 << 20)
    with_file(stack, data, "app1")
    os.truncate("app1", 1 << 40)
    with Unwinder() as unwinder:
        cut, frames = unwinder.unwind(stack)
        equal((cut, places(frames), names(own(frames))),
              (None, [], OWN[1:] + ["_start"]))
        equal(unwinder.locate(own(frames)[0]), marked("take", "lookup"))


def test_file_that_is_too_much_for_the_parser_is_not_tried_again():
    build()
    stack, data = stack_of(), bytearray(Path("app").read_bytes())
    header = struct.unpack_from("<Q", data, 40)[0] + \
        64 * section("app", ".debug_line")[0]
    # Each of these bytes is a row of the table of lines.
    _, start, size = section("app", ".debug_line")
    table = data[start:start + size] + b"\x21" * (40 << 20)
    struct.pack_into("<I", table, 0, len(table) - 4)
    struct.pack_into("<QQ", data, header + 24, len(data), len(table))
    with_file(stack, data + table, "app1")
    with Unwinder() as unwinder:
        unwinder.unwind(stack)
        cut, frames = unwinder.unwind(stack)
        child = unwinder.children()
        equal((cut, places(frames), names(own(frames))),
              (None, [], OWN[1:] + ["_start"]))
        equal((unwinder.unwind(stack), unwinder.children()),
              ((cut, frames), child))


def test_fifo_or_device_in_its_place_is_not_opened():
    build()
    stack = stack_of()
    os.unlink("app")
    os.mkfifo("app")
    with Background("sh", "-c", "echo unread >app") as writer:
        ends_unread(unwind(stack), "no-file")
        equal((writer.poll(), Path("app").read_text()), (None, "unread\n"))
    os.unlink("app")
    os.symlink("/dev/zero", "app")
    ends_unread(unwind(stack), "no-file")


def test_mount_that_hangs():
    prefix = in_own_mounts(
        "exec 7<>/dev/fuse; mount -i -t fuse "
        "-o fd=7,rootmode=40000,user_id=0,group_id=0 none box")
    if "fuse\n" not in Path("/proc/filesystems").read_text() or \
            not os.access("/dev/fuse", os.W_OK):
        raise Skip("there is no FUSE")
    Path("box").mkdir()
    build()
    shutil.copy("app", "box/app")
    stack = stack_of(program="box/app")
    with Unwinder(*prefix) as unwinder:
        started = time.monotonic()
        ends_unread(unwinder.unwind(stack), "time-limit")
        assert time.monotonic() - started < 20
        is_whole(unwinder.unwind(stack_of()))
        eventually(lambda: len(unwinder.children()) == 1, unwinder.children)


def await_end(pid):
    eventually(lambda: ") Z " in Path(f"/proc/{pid}/stat").read_text(),
               lambda: "the child lives on")


def test_child_has_no_privilege_and_keeps_no_file():
    build()
    stack = stack_of()
    with Unwinder() as unwinder:
        is_whole(unwinder.unwind(stack))
        child, = unwinder.children()
        proc = Path("/proc", child)
        status = (proc / "status").read_text()
        contains(status, "codetag-sandbox", "NoNewPrivs:\t1", "Seccomp:\t2",
                 *(f"Cap{name}:\t{0:016}" for name in ("Prm", "Eff", "Amb")))
        assert re.search("core file size +0 +0", (proc / "limits").read_text())
        for pid in child, unwinder.pid:
            # That is so if it cannot dump core.
            equal(os.stat(f"/proc/{pid}/mem").st_uid, 0)
        if not os.geteuid():
            contains(status, "Groups:\t \n",
                     "Uid:" + "\t65534" * 4, "Gid:" + "\t65534" * 4)
            equal(sorted(os.listdir(proc / "fd")), ["0", "1"])
            lacks((proc / "maps").read_text(), os.getcwd())
            lacks((proc / "environ").read_text(), "private")
            equal(os.readlink(proc / "cwd"), "/")
        os.rename("app", "gone")
        is_whole(unwinder.unwind(stack))
        os.rename("gone", "app")
        os.kill(int(child), signal.SIGKILL)
        await_end(child)
        is_whole(unwinder.unwind(stack))


def test_what_a_job_in_the_sandbox_can_do():
    without_kill = [] if os.geteuid() else ["setpriv", "--bounding-set=-kill"]
    with Unwinder(*without_kill) as unwinder:
        equal(unwinder.ask("probe try 60000").split(), [
            "open=EPERM", "socket=EPERM", "signal=EPERM", "untie=EPERM",
            "code=EPERM", "shared=EPERM", "little=done", "much=ENOMEM"])
        contains(unwinder.ask("probe talk 60000"), "crashed")
        contains(unwinder.ask("probe spin 50"), "took over 50")
        for child in unwinder.children():
            await_end(child)


def test_root_that_cannot_become_nobody_parses_nothing():
    if os.geteuid():
        raise Skip("it takes root")
    build()
    with Unwinder("setpriv", "--bounding-set=-setuid",
                  stderr=subprocess.PIPE) as unwinder:
        cut, frames = unwinder.unwind(stack_of())
        equal((cut, names(frames)), ("no-sandbox", [None]))
        contains(unwinder.stderr.readline(), "CAP_SETUID")


def test_names_stay_text():
    build(output="app \x1b")
    sh("objcopy", "--redefine-sym", "serve=a b\nuser_frame\\\x1b", "app \x1b")
    frames = own(unwind(stack_of(program="./app \x1b"))[1])
    contains(names(frames), r"a\040b\012user_frame\134\033")
    assert frames[0]["path"].endswith(r"/app\040\033")


def test_malformed_answers_and_system_calls():
    with Unwinder() as unwinder:
        equal(unwinder.text(FIRST_LINE), "")
        equal(unwinder.text(Stack(more="x")),
              "user_stack id=7 pid=4194305 comm=app taken=waited\n")
        contains(unwinder.text(FIRST_LINE.replace("1.", "2.")), "upgrade")
        equal(unwinder.text(Stack(bytes="5ec2e7x")),
              "a user stack has a bad value after bytes=\n")
        equal([unwinder.ask("syscall", *call).strip() for call in (
            (X86_64, 57), (AARCH64, 98), (I386, 2), (X86_64, 9999), (0, 1))],
            ["fork", "futex", "fork", "9999", "1"])


def test_fuzzed_answers():
    build()
    stack = stack_of()
    stack.fields |= dict(bytes=stack.fields["bytes"][:64],
                         places=[stack.fields["ip"]] * 2)
    fuzz("user-stack", str(stack))
