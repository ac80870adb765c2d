# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh and contenders.sh come first
# Measures a server and its client, which share the CPU, beside the recording service.
# The caller defines "client LOAD short|long", which prints how many requests it has
# made, and then what "work" does.

interval=$(sed -n 's/^Environment=INTERVAL=\([0-9]*\)s.*/\1/p' "${shipped_rules%/*}/codetag.service")

prepare_machine() {
	unpack_workloads "$1"
	insmod "$MODULES/bench_ring.ko"
	become_service client
	control disable
	mount_disk
}

# Usage: as_server COMMAND...
as_server() {
	(become_service server && cd / &&
		setpriv --reuid nobody --regid nogroup --clear-groups "$@" >/dev/null)
}

start_recorder() {
	control 'reset; enable'
	(become_service codetag && exec codetag hold "$shipped_rules" -- \
		codetag record --dir "$root/disk/recordings" --interval "${interval}s") &
	recorder=$!
	until compgen -G "$root/disk/recordings/*" >/dev/null; do
		kill -0 "$recorder" || die "the recorder did not start"
		sleep 0.2
	done
}

stop_recorder() {
	echo "events/always $(our_events .)"
	kill "$recorder"
	wait "$recorder" || die "the recorder failed"
	control disable
}

# Usage: sample LOAD CONTENDER. The short run is what starting and connecting take.
sample() {
	local length
	for length in short long; do
		printf '%s ' "$1/$2/$length"
		client "$1" $length
	done
}

# Usage: sample_interval NAME. Right after a load, this has the snapshot that holds it.
sample_interval() {
	printf '%s ' "$1/interval $interval"
	"$root/measure" work / /usr/bin/sleep "$((interval - 1)).75"
}

# Usage: compare PEERS LOAD...
compare() {
	local peers=$1 load
	shift

	start_recorder
	for load in "$@"; do
		client "$load" long >/dev/null
		client "$load" long >/dev/null
		# The two take turns, since the server's data changes from run to run.
		for _ in 1 2 3 4 5; do
			control disable
			sample "$load" nothing
			control enable
			sample "$load" always
			sample_interval "$load"
		done
	done
	stop_recorder
	for _ in 1 2 3; do
		sample_interval idle
	done

	start "$peers"
	for load in "$@" "$@"; do
		sample "$load" "$peers"
	done
	stop "$peers"
}
