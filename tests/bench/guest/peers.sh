# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh comes first
# Sets up the tracers, and counts their events to show that they did the work.

# Usage: start_bpftrace SCRIPT [PROGRAM]. Returns once every probe is attached.
start_bpftrace() {
	local line fifo=$TMPDIR/bpftrace script

	[[ -p $fifo ]] || mkfifo "$fifo"
	script=$(<"$here/$1")
	bpftrace -f json -B line -e "${script//PROGRAM/${2:-}} interval:s:1 { printf(\"attached\"); }" >"$fifo" &
	bpftrace_pid=$!
	exec {bpftrace_output}<"$fifo"
	while read -r -u "$bpftrace_output" line; do
		[[ $line != *'"data": "attached"'* ]] || return 0
	done
	die "bpftrace could not run $1"
}

stop_bpftrace() {
	kill "$bpftrace_pid"
	cat <&"$bpftrace_output" >"$TMPDIR/bpftrace.json"
	exec {bpftrace_output}<&-
	wait "$bpftrace_pid"
}

# Prints the events in the histogram @$1 of the bpftrace that was stopped last.
bpftrace_events() {
	awk -v map="\"@$1\"" -F '"count": ' '
		index($0, map) { for (i = 2; i <= NF; i++) n += $i }
		END { print n + 0 }' "$TMPDIR/bpftrace.json"
}

# Usage: start_hist FIRST_EVENT ITS_KEY SECOND_EVENT ITS_KEY
# The latency recipe of Documentation/trace/histogram.rst: a variable joins two
# events into a synthetic one, which has a histogram.
start_hist() {
	local join="onmatch(${1/\//.}).bench_latency(\$ns)"

	hist_triggers=(
		"$1 hist:keys=$2:began=common_timestamp"
		"$3 hist:keys=$4:ns=common_timestamp-\$began:$join"
		"synthetic/bench_latency hist:keys=ns.log2"
	)
	echo 'bench_latency u64 ns' >>"$tracing/synthetic_events"
	local trigger
	for trigger in "${hist_triggers[@]}"; do
		echo "${trigger#* }" >>"$tracing/events/${trigger%% *}/trigger"
	done
}

hist_events() { awk '$1 == "Hits:" { print $2 }' "$tracing/events/synthetic/bench_latency/hist"; }

stop_hist() {
	local i trigger

	for ((i = ${#hist_triggers[@]} - 1; i >= 0; i--)); do
		trigger=${hist_triggers[i]}
		echo "!${trigger#* }" >>"$tracing/events/${trigger%% *}/trigger"
	done
	echo '!bench_latency u64 ns' >>"$tracing/synthetic_events"
}

# Each tracer gets a function of its own, so that their rounds can alternate.
start_call_tracers() {
	start_bpftrace call.bt

	echo bench_target_profiler >"$tracing/set_ftrace_filter"
	echo 1 >"$tracing/function_profile_enabled"

	echo 'p:bench_enter latency_bench:bench_target_hist' >>"$tracing/kprobe_events"
	echo 'r:bench_leave latency_bench:bench_target_hist' >>"$tracing/kprobe_events"
	start_hist kprobes/bench_enter common_pid kprobes/bench_leave common_pid
}

stop_call_tracers() {
	stop_bpftrace
	echo "events/fentry $(bpftrace_events fentry_ns)"
	echo "events/kprobe $(bpftrace_events kprobe_ns)"

	echo "events/hist $(hist_events)"
	stop_hist

	echo 0 >"$tracing/function_profile_enabled"
	awk '$1 == "bench_target_profiler" { n += $2 } END { print "events/profiler", n + 0 }' \
		"$tracing"/trace_stat/function*
}
