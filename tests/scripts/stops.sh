# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# Tests of scripts/lib/log-stops, which tells the guest tests when they may repeat.

need python3 util-linux

# stopped_ms COMMAND...: prints for how long the log says that it was kept from running.
stopped_ms() {
	"$@" &
	"$top/scripts/lib/log-stops" $! >log &
	wait
	awk '{ ns += $1 } END { printf "%d\n", ns / 1e6 }' log
}

# Each of four busy processes on one CPU waits for three quarters of the time.
descendants_without_a_cpu_are_stopped() {
	local cpu ms
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	ms=$(stopped_ms taskset -c "$cpu" sh -c \
		'sleep 1; for i in 1 2 3 4; do timeout 3 sh -c "while :; do :; done" & done; wait')
	((ms >= 1000)) || fail "stopped for only $ms ms"
}

sleep_is_no_stop() {
	local ms
	ms=$(stopped_ms sleep 4)
	[[ -s log ]] || fail "nothing was logged"
	((ms < 1000)) || fail "stopped for $ms ms"
}

run_tests stops descendants_without_a_cpu_are_stopped sleep_is_no_stop
