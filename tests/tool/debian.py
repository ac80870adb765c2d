# SPDX-License-Identifier: GPL-2.0
"""Files of Debian packages that the tests use without installing them.

Installing Prometheus or node_exporter would start a daemon that listens on
every address, and latencytop would bring a desktop's libraries.
"""
import shutil
import subprocess

from harness import ROOT


def unpacked(package):
    """The root of the package's files."""
    folder = ROOT / "build/tool-tests/debian" / package
    if not folder.exists():
        work = folder.with_name(package + ".part")
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(parents=True)
        done = subprocess.run(["apt-get", "download", package], cwd=work,
                              capture_output=True, text=True)
        assert not done.returncode, f"try apt-get update: {done.stderr}"
        subprocess.run(["dpkg-deb", "-x", *work.glob("*.deb"), work / "root"],
                       check=True)
        (work / "root").rename(folder)
        shutil.rmtree(work)
    return folder


def program(name, *packages):
    """The installed program, or that of the first package that has it."""
    paths = (unpacked(package) / "usr/bin" / name for package in packages)
    return shutil.which(name) or next(path for path in paths if path.exists())
