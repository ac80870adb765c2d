# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh and dkms.sh set the variables
# shellcheck disable=SC2317 # run_tests calls the functions
# Tests of the service, in the Debian system in which dkms.sh has installed both
# packages. Each test is one boot of the same machine.

server=$scratch/server

# boot_server SERIES SCRIPT: its second disk writes 4 MB a second.
boot_server() {
	cat "$top/tests/packaging/service/"{lib,"$2"}.sh >script
	boot_root "$server" "$1" script \
		-drive "file=$server/slow,format=raw,if=virtio,cache=unsafe,throttling.bps-write=4000000"
}

builds_the_first_release() {
	git -C "$top" archive "$first_release" | tar -x
	exits 0 scripts/make-deb --out "$root/root/first"
}

records_a_stall() {
	root_to_disk "$root" "$server"
	truncate -s 256M "$server/slow"
	boot_server 6.12 night
}

explains_it_after_a_reboot_and_keeps_to_its_own_rules() { boot_server 6.1 morning; }
fires_an_alert() { boot_server 6.12 fleet; }
is_upgraded_and_purged() { boot_server 6.12 upgrade; }

if ((EUID == 0)); then
	run_tests service builds_the_first_release records_a_stall \
		explains_it_after_a_reboot_and_keeps_to_its_own_rules fires_an_alert is_upgraded_and_purged
else
	echo "ok service.in_a_debian_system # SKIP making one takes root"
fi
