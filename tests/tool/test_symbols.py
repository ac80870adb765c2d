# SPDX-License-Identifier: GPL-2.0
"""Source lines by build id, and the versions of recordings."""
import functools
import gzip
import http.server
import lzma
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

from fixtures import MS, S, outlier, proc, record, recording, row, snapshot
from harness import codetag, contains, equal, lacks, refused, table

RELEASE = "6.12.0-test-amd64"
KERNEL, MODULE, OTHER = "11" * 20, "22" * 20, "33" * 20
NO_SERVER = os.environ | dict(DEBUGINFOD_URLS="")


def build(output, source, function, build_id, shift=0):
    """Returns the callsite of a wait that is inlined into line 5 + shift."""
    for path in Path("tree/include/linux"), Path("tree", source).parent, \
            Path(output).parent:
        path.mkdir(parents=True, exist_ok=True)
    Path("tree/include/linux/wait.h").write_text(
        "void schedule(void);\nstatic inline __attribute__((always_inline))\n"
        "void wait_event(void) { schedule(); }\n")
    Path("tree", source).write_text(
        "\n" * shift + "#include <linux/wait.h>\nint n;\n"
        f"void {function}(void)\n{{\tn++;\n\twait_event();\n\tn--; }}\n"
        "__attribute__((section(\".init.text\"))) void init(void) { n--; }\n")
    tree = Path("tree").resolve()
    link = ["-r"] if ".ko" in output else \
        ["-static", "-Wl,-e,0,--unresolved-symbols=ignore-all"]
    subprocess.run(["gcc", "-g", "-O1", "-nostdlib", *link, "-o", output,
                    f"-Wl,--build-id=0x{build_id}", f"-I{tree}/include",
                    tree / source], check=True)
    listing = subprocess.check_output(["objdump", "-d", output], text=True)
    start, end = re.search(rf"(\w+) <{function}>:.*?\t(?:call|bl)\s.*?(\w+):",
                           listing, re.S).groups()
    return f"{function}+{int(end, 16) - int(start, 16):#x}"


def build_kernel(path, build_id=KERNEL, shift=0):
    return build(path, "fs/pipe.c", "pipe_wait", build_id, shift)


def build_module(path, build_id=MODULE, shift=0):
    return build(path, "drivers/md/dm-foo.c", "foo_wait", build_id, shift)


def machine(kernel_site, module_site, kernel_id=KERNEL, now=S):
    files = snapshot(
        row(1, [S], kind="wait", site=kernel_site),
        row(2, [MS], kind="wait", site=module_site, module="dm_foo"),
        outliers=[outlier(1, stack="foo_wait[dm_foo];pipe_wait",
                          frames=f"{module_site}[dm_foo];{kernel_site}")],
        pending=[f"5 7 dd wait {module_site} [dm_foo] func:foo_wait"], now=now)
    return files | dict(builds="\n".join([
        "latency_builds - version: 1.0",
        record("build", dict(id=kernel_id, release=RELEASE)),
        record("build", dict(id=MODULE, module="dm_foo"))]))


def lines_of(text):
    return [line["callsite"].split()[0] for line in table(text)]


def report(*args, env=NO_SERVER):
    return codetag("-i", "test.rec", "--last", *args, env=env)


def test_vmlinux_of_another_build_is_refused():
    site = build_kernel("right")
    build_kernel("wrong", OTHER, shift=9)
    recording([machine(site, "foo_wait+0x5")])
    equal(lines_of(report("-k", "right")), ["fs/pipe.c:5", "foo_wait+0x5"])
    contains(report("-k", "right"), "# For source lines in dm_foo")
    for subcommand in "report", "outliers", "pending", "export":
        equal(refused([subcommand, "-i", "test.rec", "-k", "wrong"],
                      "another build", KERNEL, OTHER, RELEASE).stdout, "")


def test_vmlinux_that_cannot_be_checked_says_so():
    site = build_kernel("vmlinux")
    text = codetag(proc(snapshot(row(1, [S], kind="wait", site=site))),
                   "-k", "vmlinux")
    contains(text, "fs/pipe.c:5", "--vmlinux was not checked")


def test_without_debug_information_one_remark_names_the_package():
    recording([machine("pipe_wait+0x5", "foo_wait+0x5")])
    equal(lines_of(report()), ["pipe_wait+0x5", "foo_wait+0x5"])
    equal(re.findall("# For source.*-dbg", report()),
          [f"# For source lines, install linux-image-{RELEASE}-dbg"])


def test_folder_with_compressed_modules_and_files_of_other_builds():
    for folder in "a", "z":
        build_kernel(f"debug/{folder}/vmlinux", OTHER, shift=9)
        build_module(f"debug/{folder}/dm-foo.ko", OTHER, shift=9)
    Path("debug/a/dm_foo.ko.xz").write_text("no module")
    kernel, module = build_kernel("vmlinux"), build_module("foo.ko")
    recording([machine(kernel, module)])
    equal(lines_of(report("-k", "debug")), [kernel, module])

    shutil.copy("vmlinux", f"debug/vmlinux-{RELEASE}")
    for suffix, compress in ("", bytes), (".xz", lzma.compress), \
            (".gz", gzip.compress):
        path = Path(f"debug/dm-foo.ko{suffix}")
        path.write_bytes(compress(Path("foo.ko").read_bytes()))
        text = report("-k", "debug")
        equal(lines_of(text), ["fs/pipe.c:5", "drivers/md/dm-foo.c:5"])
        lacks(text, "source lines")
        contains(codetag("outliers", "-i", "test.rec", "-k", "debug"),
                 f"    drivers/md/dm-foo.c:5 {module}[dm_foo]\n"
                 f"    fs/pipe.c:5 {kernel}\n")
        contains(codetag("pending", "-i", "test.rec", "-k", "debug"),
                 "drivers/md/dm-foo.c:5")
        path.unlink()


def test_recording_of_two_kernels_gets_the_lines_of_neither():
    site = build_kernel("debug/vmlinux")
    recording([machine(site, "f+0x1"), machine(site, "f+0x1", OTHER, 2 * S)])
    text = report("-k", "debug")
    equal(lines_of(text)[0], site)
    contains(text, "a second build")


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


def test_debuginfod_and_a_server_that_sends_another_build():
    kernel = build_kernel(f"served/buildid/{KERNEL}/debuginfo")
    module = build_module("wrong.ko", OTHER, shift=9)
    served = Path(f"served/buildid/{MODULE}/debuginfo")
    served.parent.mkdir()
    shutil.copy("wrong.ko", served)
    recording([machine(kernel, module)])
    handler = functools.partial(QuietFiles, directory="served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def lines(cache):
            return lines_of(report(env=os.environ | dict(
                DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}",
                DEBUGINFOD_CACHE_PATH=cache, no_proxy="127.0.0.1")))

        equal(lines("first"), ["fs/pipe.c:5", module])
        build_module("right.ko")
        shutil.copy("right.ko", served)
        equal(lines("second"), ["fs/pipe.c:5", "drivers/md/dm-foo.c:5"])
        server.shutdown()
