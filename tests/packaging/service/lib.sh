# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each script in this folder is one boot of a Debian guest, and comes after this.
set -o pipefail
export DEBIAN_FRONTEND=noninteractive
trap '(($? == 0)) || journalctl -b -n 25 -o cat -u "codetag*"' EXIT

# "set -e" takes no notice of "!".
not() { if "$@"; then return 1; fi; }

eventually() {
	local - deadline=$((SECONDS + 600))
	set +x
	until "$@"; do
		((SECONDS < deadline))
		sleep 1
	done
}

# has PATTERN COMMAND...: grep reads all, so that COMMAND gets no SIGPIPE.
has() { "${@:2}" | grep -E -- "$1" >/dev/null; }

rules() { sed '/^#/d; s/ # [0-9]* sites//' /proc/latency/control; }
holder() { systemctl show -P MainPID codetag; }
holds_rules() { has "^kind preempted threshold .* held_pid:$(holder) " rules; }
is_recording() { has . codetag report --since "$1" kind wakeup 2>/dev/null; }
now() { date '+%F %T'; }

# as NAME COMMAND...: runs it as a task of that name.
as() {
	local link
	link=$(mktemp -d)/$1
	ln -s "$(command -v "$2")" "$link" && "$link" "${@:3}"
}
