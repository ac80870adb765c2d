# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# shellcheck disable=SC2016 # the guest's shell expands what is in single quotes
# Tests of scripts/vm, on UML.

vm=$top/scripts/vm
module=$top/tests/scripts/module

output_and_status_are_the_commands() {
	exits 42 "$vm" -- sh -c 'echo "<3>from the kernel" >/dev/kmsg
		printf "a\r\n\000\377b"; echo complaint >&2; exit 42'
	cmp stdout <(printf 'a\r\n\000\377b')
	said complaint
	! grep "from the kernel" stderr
}

arguments_arrive_whole() {
	local words=("two  words" "it's" '"quoted"' '' '$HOME `id`' "back\\" $'new\nline' '*' --out=x é)
	exits 0 "$vm" -- printf '[%s]' "${words[@]}"
	cmp stdout <(printf '[%s]' "${words[@]}")
}

only_out_is_writable() {
	mkdir "host's files"
	echo kept >"host's files/file"
	leaves_alone "host's files" exits 0 env -C "host's files" "$vm" --out "../new/a, b" -- sh -c '
		echo lost >file; touch new; rm file
		cat file >"$TMPDIR/copy" && cp "$TMPDIR/copy" "$OUT"'
	same "$(grep -c 'Read-only file system' stderr)" 3
	same "$(<"new/a, b/copy")" kept
}

module_is_built_and_its_folder_left_clean() {
	leaves_alone "$module" exits 0 "$vm" --module "$module" -- sh -c '
		! test -e /sys/module/trouble && insmod "$MODULES/trouble.ko" && cat /proc/modules'
	same "$(cut -d' ' -f1 stdout)" trouble
}

# fails_on PARAMETER LOG_TEXT [OPTION...]: the command itself would end well.
fails_on() {
	exits 125 "$vm" --module "$module" "${@:3}" -- sh -c 'insmod "$MODULES/trouble.ko" $0; true' "$1"
	said "the kernel reported a problem"
	said "$2"
	said "Modules linked in: trouble"
	cat stdout
}

warning_fails_the_run() { fails_on warn=1 WARNING; }
warning_without_a_panic_fails_the_run() { fails_on warn=1 WARNING --append panic_on_warn=0; }
oops_fails_the_run() { fails_on oops=1 "Kernel panic"; }

time_out_fails_the_run() {
	exits 125 "$vm" --timeout 1 -- sleep 600
	said "the guest timed out"
}

# rejects MESSAGE ARGUMENT...
rejects() {
	exits 1 "$vm" "${@:2}"
	said "$1"
	cat stdout
}

bad_options_are_explained() {
	rejects "unknown argument '--verbose'" --verbose
	rejects "a command goes after --" true
	rejects "--target needs a value" --target
	rejects "no target 'vax'; there are: uml" --target vax -- true
	rejects "is only built, not booted" --target defconfig -- true
	rejects "--timeout needs a positive number" --timeout soon -- true
	rejects "--memory needs a positive number" --memory=0 -- true
	rejects "'.' has no Kbuild" --module . -- true
	rejects "no file 'absent'" --config absent -- true
	rejects "need a QEMU target" --icount -- true
	rejects "--disk needs a QEMU target" --disk 64 -- true
	rejects "uml has latency_stats built in" --no-load -- true
	rejects "is Debian's binary kernel" --target debian-6.1 --config "$top/scripts/configs/rt.config" -- true
	rejects "uml has one CPU" --cpus 2 -- true
}

# Once, so that no test pays for the check that the kernel is fresh.
"$top/scripts/build-kernel" --target uml >/dev/null
export VM_PREBUILT=1

run_tests vm output_and_status_are_the_commands arguments_arrive_whole only_out_is_writable \
	module_is_built_and_its_folder_left_clean warning_fails_the_run \
	warning_without_a_panic_fails_the_run oops_fails_the_run time_out_fails_the_run \
	bad_options_are_explained
