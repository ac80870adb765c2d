# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the variables are for the parts
# Shared by the scripts that run in a guest, or natively. They only measure: each
# prints lines of a key and integers, and the host makes the tables.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
tracing=/sys/kernel/tracing
parameters=/sys/module/latency_bench/parameters
shipped_rules=$here/../../../packaging/service/rules
always_on=$(sed '/^#/d; /^$/d' "$shipped_rules" | paste -sd';')

# An exec gets cheaper once the random generator is seeded, which must not happen midway.
head -c 1 /dev/random >/dev/null

die() { echo "${0##*/}: $*" >&2; exit 1; }
control() { echo "$*" >/proc/latency/control; }
status() { awk -v name="$1" '$1 == name { print $2 }' /proc/latency/status; }

# Moves this shell into the cgroup that systemd would give the service $1. On a real
# machine it has one already.
become_service() {
	local slice=/sys/fs/cgroup/system.slice folder

	[[ -d /dev/vm ]] || return 0
	mkdir -p "$slice/$1.service"
	for folder in ${slice%/*} $slice; do
		echo +cpu +io +memory >"$folder/cgroup.subtree_control"
	done
	echo $BASHPID >"$slice/$1.service/cgroup.procs"
}

# Prints the events in the rows of the table that match the pattern $1.
our_events() { awk -v rows="$1" '$0 ~ rows { n += $1 } END { print n + 0 }' /proc/latency/stats; }

# Prints the sum of the counters of what we could not record.
lost() {
	[[ ! -d /proc/latency ]] || awk '/^lost_/ { n += $2 } END { print n }' /proc/latency/status
}

# Prints the time of one round: CALLS METHOD [METHOD], a CPU for each method.
call_round() {
	local ns
	echo "$*" >$parameters/run
	read -r ns <$parameters/run
	echo "$ns"
}

# Usage: sample_calls NAME METHOD CALLS
sample_calls() {
	for _ in 1 2 3 4 5; do
		printf '%s ' "$1 $3"
		call_round "$3" "$2"
	done
}

# A site gets per-CPU storage once it has been busy and a worker has run.
heat() {
	call_round 3000 "$@" >/dev/null
	sleep 0.3
	call_round 3000 "$@" >/dev/null
	sleep 0.1
}

# Usage: null_disk NAME SETTING=VALUE... Makes /dev/NAME, which keeps nothing.
null_disk() {
	local disks=/sys/kernel/config/nullb setting

	[[ -d /sys/module/null_blk ]] || modprobe null_blk nr_devices=0
	[[ -d $disks ]] || mount -t configfs none ${disks%/*}
	mkdir "$disks/$1"
	for setting in "${@:2}" power=1; do
		echo "${setting#*=}" >"$disks/$1/${setting%=*}"
	done
}

# Copies the workloads into memory: waiting for the host would count as time.
unpack_workloads() {
	root=$TMPDIR/root
	mkdir "$root"
	tar -C "$root" -xf "$1"
}

# Runs workload $1 once. Prints the nanoseconds and context switches of each round.
workload() {
	case $1 in
	pingpong) "$root/measure" pingpong 1 2000 ;;
	fifo) chrt --fifo 1 "$root/measure" pingpong 1 2000 ;;
	hackbench) "$root/measure" run "$root" /usr/bin/hackbench --groups 1 --loops 50 ;;
	compile) "$root/measure" run "$root" /usr/bin/gcc -O2 -c measure.c ;;
	esac
}

# Usage: sample_workload CONTENDER WORKLOAD RUNS
sample_workload() {
	local run rounds lost

	# Rows find their storage and turn hot before the rounds that count.
	workload "$2" >/dev/null
	sleep 0.2
	lost=$(lost)
	for ((run = 0; run < $3; run++)); do
		workload "$2" >"$TMPDIR/rounds"
		mapfile -t rounds <"$TMPDIR/rounds"
		printf '%s\n' "${rounds[@]/#/$2/$1 }"
	done
	echo "lost/$2/$1 $(($(lost) + 0 - lost))"
}
