# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# shellcheck disable=SC2317 # run_tests calls the functions
# Tests of codetag-dkms in a Debian system, with the real apt and dkms. Emulation
# is too slow for a compiler, so what compiles runs in a chroot of that system.
# Each test goes on from where the one before left it.

# shellcheck source=tests/packaging/debian-root.sh
. "$top/tests/packaging/debian-root.sh"

select_target debian-6.12
root=$scratch/root
desktop=$scratch/desktop
debs=$scratch/debs

passes_lintian() {
	GIT_CONFIG_GLOBAL=/dev/null GIT_DIR=/nonexistent exits 0 "$top/scripts/make-deb" --out "$debs"
	exits 0 lintian --fail-on error "$debs"/*.deb
}

make_module_gives_one_that_loads() {
	local headers
	headers=$("$top/scripts/build-kernel" --target debian-6.1 --configure-only 2>/dev/null)
	exits 0 make -s -C "$top" module KERNELDIR="$headers"
	# shellcheck disable=SC2016 # the guest's shell expands it
	exits 0 "$top/scripts/vm" --target debian-6.1 --no-load -- \
		sh -c 'insmod "$0" && cat /proc/latency/status' "$(<stdout)"
	prints '^build module$'
}

installs_for_both_kernels() {
	local series daemons=(prometheus{,-node-exporter})
	new_root "$root" linux-{image,headers}-amd64 curl jq "${daemons[@]}" 2>stderr || fail "$(<stderr)"
	exits 0 in_root "$root" systemctl disable "${daemons[@]}"
	cp -r "$debs" "$root/root"
	exits 0 in_root "$root" sh -c 'apt-get install -y /root/debs/*.deb'
	exits 0 in_root "$root" dkms status
	for series in 6.1 6.12; do
		grep -qF "$(root_release "$root" $series), x86_64: installed" stdout ||
			fail "not installed for $series: $(<stdout)"
	done
}

builds_the_sample_server() {
	exits 0 in_root "$root" apt-get install -y pkgconf
	cp -r "$root/usr/share/doc/libcodetag-dev/examples" "$root/root/server"
	exits 0 in_root "$root" sh -c 'make -C /root/server && /root/server/server 1'
	prints '^served [1-9]'
}

builds_a_driver() {
	local series
	for series in 6.1 6.12; do
		cp -r "$top/samples/codetag" "$root/root/driver-$series"
		echo 'include /usr/share/codetag/driver.mk' >>"$root/root/driver-$series/Kbuild"
		exits 0 in_root "$root" make -C "/lib/modules/$(root_release "$root" $series)/build" \
			M="/root/driver-$series" modules
		grep -i warning stderr
	done
	root_to_disk "$root" "$desktop"
}

# Prints a guest's script that loads the module and the driver of kernel $1.
print_use() {
	cat <<-END
		modprobe latency_stats rules="kind sleep on; kind wakeup on"
		modinfo -F signer latency_stats | grep DKMS
		grep -x 'build module' /proc/latency/status
		grep 'kind wakeup on' /proc/latency/control
		insmod /root/driver-$1/codetag_sample.ko
		grep -E '^ *180 .* span .*func:sample_lookup name:hit$' /proc/latency_stats
		codetag report kind span | grep name:hit
		if rmmod latency_stats; then exit 1; fi
		rmmod codetag_sample
	END
}

loads_on_6_1() {
	{ print_use 6.1 && echo 'rmmod latency_stats; test ! -e /proc/latency'; } >script
	boot_root "$desktop" 6.1 script
}

loads_on_6_12_and_is_purged() {
	print_use 6.12 >script
	cat >>script <<-'END'
		apt-get purge -y codetag-dkms codetag libcodetag1 libcodetag-dev
		test ! -e /sys/module/latency_stats
		test ! -e /proc/latency
		test -z "$(dkms status)"
		test -z "$(find /lib/modules/ /usr/{src,share} /var/lib/dkms \
			-name 'latency_stats*' -o -type d -name 'codetag*')"
		if modprobe latency_stats; then exit 1; fi
	END
	boot_root "$desktop" 6.12 script
}

need lintian
run_tests dkms passes_lintian make_module_gives_one_that_loads
if ((EUID == 0)); then
	run_tests dkms installs_for_both_kernels builds_the_sample_server builds_a_driver \
		loads_on_6_1 loads_on_6_12_and_is_purged
else
	echo "ok dkms.in_a_debian_system # SKIP making one takes root"
fi
