# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests of commands. Each is a function that starts in an empty folder, and
# fails if it prints anything.

# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=packaging/small-tree.sh
. "$top/packaging/small-tree.sh"

# shellcheck disable=SC2034 # for the tests of upgrades
first_release=cdcb419
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
pristine=$("$top/scripts/kernel-source" 6.12-plain)
small_tree "$pristine" "$scratch/pristine"

in_own_folder() { mkdir "$scratch/$1" && cd "$scratch/$1" && "$2"; }

# run_tests GROUP FUNCTION...
run_tests() {
	local test
	for test in "${@:2}"; do
		silent "$1.$test" in_own_folder "$1.$test" "$test"
	done
}

fail() { echo "$*"; exit 1; }

# exits STATUS COMMAND...: leaves its output in the files stdout and stderr.
exits() {
	local status=0
	"${@:2}" >stdout 2>stderr || status=$?
	((status == $1)) || fail "${*:2}: status $status, not $1; it said: $(cat stdout stderr)"
}

said() { grep -qF -- "$1" stderr || fail "expected '$1' in: $(<stderr)"; }
same() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }

new_tree() { cp -a "$scratch/pristine" "$1"; }

# set_version MAJOR MINOR: of the folder "tree".
set_version() { sed -i "s/^VERSION = .*/VERSION = $1/; s/^PATCHLEVEL = .*/PATCHLEVEL = $2/" tree/Makefile; }

# Makes folder $1 a copy of what scripts/apply and scripts/make-patches read.
copy_project() {
	mkdir "$1"
	tar -C "$top" -c include lib kernel samples Documentation patches packaging scripts tests/kunit |
		tar -C "$1" -x
}

# Print a folder's names, modes and bytes; the second also shows any write.
contents() (cd "$1" && { find . -printf '%y %m %p\n' && find . -type f -exec cksum {} +; } | sort)
contents_and_times() { contents "$1" && (cd "$1" && find . -printf '%i %T@ %C@ %p\n' | sort); }

# leaves_alone FOLDER COMMAND...
leaves_alone() {
	local before
	before=$(contents_and_times "$1")
	"${@:2}"
	diff <(echo "$before") <(contents_and_times "$1")
}
