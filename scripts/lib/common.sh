# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every script here starts with.
set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034 # for the scripts that source this
build=$top/build

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 1; }
need() { "$top/scripts/need-packages" "$@"; }

# Prints the comment at the top of the running script.
usage() { sed -n '3,/^[^#]/s/^# \?//p' "$0"; }

# Prints a tree's "MAJOR.MINOR", or nothing if it is no kernel tree.
kernel_version() {
	[[ -f $1/Kconfig && -f $1/kernel/fork.c && -f $1/Makefile ]] || return 0
	awk '$1 == "VERSION" { v = $3 } $1 == "PATCHLEVEL" { print v "." $3; exit }' "$1/Makefile"
}

# Prints "SOURCE DESTINATION" for each file that goes into a kernel tree, which
# those of the module alone do not.
overlay_files() {
	(cd "$top" && find include lib kernel samples/codetag tests/kunit Documentation \
		-path kernel/latency/host/module -prune -o \
		-type f \( -name '*.[ch]' -o -name '*.rst' -o -name '*.png' -o -name Kconfig \
		-o -name Makefile -o -name Kbuild -o -name .kunitconfig \) ! -name '*.mod.c' -print) |
		LC_ALL=C sort |
		sed -e 's|.*|& &|' -e 's| tests/kunit/| kernel/latency/tests/|' \
		    -e 's| Documentation/| Documentation/trace/latency_stats/|'
}

# Prints the hook patches for patches/$1, in the order in which they apply.
hook_patches() {
	local patch
	for patch in "$top"/patches/*.patch "$top/patches/$1"/*.patch; do
		printf '%s\t%s\n' "${patch##*/}" "$patch"
	done | LC_ALL=C sort | cut -f2
}
