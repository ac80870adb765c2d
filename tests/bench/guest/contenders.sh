# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh comes first
# Starts and stops a contender: a set of our rules, or tools of Debian's
# libbpf-tools joined by "+". Between two, the project is disabled.

# Accounts and blame without the disks' probes, which the ledger would attach too.
blame="$(tr ';' '\n' <<<"$always_on" | grep -vE '^(ledger|kind io) ' | paste -sd';')"
blame+='; kind sleep split blame'

declare -A rules=(
	[nothing]=disable
	[waits]=enable
	[sleep]='kind *wait off; kind *sleep on; enable'
	[always]="$always_on; enable"
	[blame]="$blame; enable"
	[io-blame]="$blame; kind io on; kind io threshold 5s; enable"
	[lock]='kind *wait off; kind lock on; enable'
	[hardirq]='kind *wait off; kind hardirq on; enable'
	[softirq]='kind *wait off; kind softirq on; enable'
	[call]='kind *wait off; probe latency_bench:bench_target_kprobe; enable'
)
# In microseconds, these two would round each of our short handlers down to nothing.
declare -A tool_arguments=([hardirqs]=--nanoseconds [softirqs]=--nanoseconds
	[funclatency]=bench_target_kprobe)

# The lines of a report which show that the workload's events were recorded.
declare -A proof=(
	[lock]=ring_contend [klockstat]='s +[0-9]{5,} '
	[hardirq]=name:latency_bench [hardirqs]='^latency_bench +[1-9]'
	[softirq]=name:TASKLET [softirqs]='^tasklet +[1-9]'
	[funclatency]=' : [1-9]' [runqlat]=' : [1-9]' [offcputime]=schedule
	[offcputime-K]=schedule
	[io-blame]=' io +dev:' [biolatency]=' : [1-9]'
)

links() { find "/proc/$1/fd" -lname 'anon_inode:*' -printf '%l\n' | grep -cE 'link|perf_event'; }

# A tool is ready once it has programs attached, and sleeps.
start_tool() {
	# shellcheck disable=SC2086 # any number of words
	env --default-signal=INT "$1" ${tool_arguments[$1]:-} >"$TMPDIR/$1.out" 2>&1 &
	tools+=($!)
	until grep -qs nanosleep "/proc/$!/wchan" && (($(links $!))); do
		kill -0 $! || die "$1 did not start: $(<"$TMPDIR/$1.out")"
		sleep 0.2
	done
}

start() {
	local tool
	tools=()
	if [[ ${rules[$1]:-} ]]; then
		control "reset; ${rules[$1]}"
	else
		for tool in ${1//+/ }; do
			start_tool "$tool"
		done
	fi
}

# Prints how much the contender has recorded, in events or in lines of its report.
stop() {
	local tool
	if [[ ${rules[$1]:-} ]]; then
		echo "events/$1 $(our_events "${proof[$1]:-.}")"
	else
		kill -INT "${tools[@]}"
		wait "${tools[@]}" || true
		for tool in ${1//+/ }; do
			echo "events/$tool $(grep -acE "${proof[$tool]}" "$TMPDIR/$tool.out")"
			grep -aqE "${proof[$tool]}" "$TMPDIR/$tool.out" || head -n 30 "$TMPDIR/$tool.out" >&2
		done
	fi
	control 'defaults; disable'
}

# A file system at $root/disk. Its device is a worker that copies memory, so a task
# sleeps for each request as for a disk, and the host's speed plays no part.
mount_disk() {
	[[ -e /dev/loop-control ]] || modprobe loop
	mkdir "$root/disk"
	truncate -s 1G "$TMPDIR/disk"
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 -N 4096 "$TMPDIR/disk"
	# "mount -o loop" keeps the device open, which takes CONFIG_BLK_DEV_WRITE_MOUNTED.
	mount -t ext4 "$(losetup --find --show "$TMPDIR/disk")" "$root/disk"
}

# Prints the busy nanoseconds and the context switches that a command in $root took.
work() { "$root/measure" work "$root" "$@"; }
