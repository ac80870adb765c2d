# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# shellcheck disable=SC2317 # run_tests calls the functions
# Nothing of ours may fail dpkg. These tests use the real dpkg and Debian 12's dkms in a
# private root. The kernels are stand-ins that compile nothing; dkms.sh has real ones.

# shellcheck source=tests/packaging/private-root.sh
. "$top/tests/packaging/private-root.sh"
# shellcheck source=scripts/lib/debian.sh
. "$top/scripts/lib/debian.sh"

parts=$scratch/parts
# The last release whose module DKMS installed by itself.
autoinstalled=8505c95

# pack NAME [FIELD]...: makes NAME.deb of the folder NAME.
pack() {
	mkdir -p "$1/DEBIAN"
	printf '%s\n' "Package: $1" 'Version: 1.1' 'Architecture: all' 'Description: for a test' \
		'Maintainer: nobody <nobody@example.org>' "${@:2}" >"$1/DEBIAN/control"
	dpkg-deb -Znone --build "$1" >/dev/null && rm -r "$1"
}

# hook_script PACKAGE SCRIPT FOLDER RELEASE: runs a folder of hooks, as Debian's kernels do.
hook_script() {
	printf '#!/bin/sh\nrun-parts --exit-on-error --arg=%s /etc/kernel/%s\n' "$4" "$3" |
		install -D /dev/stdin "$1/DEBIAN/$2"
}

# pack_kernel RELEASE [CONFIG_LINE]: makes its image and headers. CONFIG_BROKEN fails a build.
pack_kernel() {
	local image=linux-image-$1 headers=linux-headers-$1 build
	build=$headers/usr/lib/modules/$1/build
	mkdir -p "$image"/{boot,"usr/lib/modules/$1/kernel"} "$build/include"
	echo "${2:-}" | tee "$image/boot/config-$1" >"$build/.config"
	cat >"$build/Makefile" <<-'END'
		include .config
		all: ; test -z "$(CONFIG_BROKEN)" && cd $(M) && as -o latency_stats.ko /dev/null && : >Module.symvers
		clean: ;
	END
	hook_script "$image" postinst postinst.d "$1"
	hook_script "$image" prerm prerm.d "$1"
	hook_script "$headers" postinst header_postinst.d "$1"
	pack "$image" && pack "$headers"
}

pack_autoinstalled() {
	local file source=usr/src/codetag-1.1
	for file in DEBIAN/{postinst,prerm} $source/{dkms.conf,keep-symvers}; do
		git -C "$top" show "$autoinstalled:packaging/dkms/${file##*/}" | sed s/@VERSION@/1.1/g |
			install -D /dev/stdin "codetag-dkms/$file"
	done
	pack codetag-dkms 'Depends: dkms' && mv codetag-dkms.deb old.deb
}

gathers_the_parts() {
	mkdir "$parts" && cd "$parts" || return
	cp "$scratch"/*/"some folder"/codetag-dkms_*.deb ours.deb
	cp "$scratch"/*/"some folder"/codetag_*.deb tool.deb
	private_apt bookworm amd64 2>stderr || fail "$(<stderr)"
	exits 0 apt_in_dir download dkms
	mv dkms_*.deb dkms.deb
	gcc -shared -fPIC -o uname.so "$top/tests/packaging/fake-uname.c"
	pack host "Provides: lsb-release, kmod, gcc, dpkg-dev, make, patch, openssl, linux-headers"
	pack_kernel 6.1.0-good
	pack_kernel 6.12.1-good
	pack_kernel 6.12.2-broken CONFIG_BROKEN=y
	pack_kernel 6.12.3-builtin CONFIG_CODETAG_TIME_STATS=y
	pack_kernel 5.10.0-old
	pack_kernel 7.0.1-cloud
	pack_autoinstalled
}

headers_come_by_a_dependency() {
	private_apt bookworm amd64 2>stderr || fail "$(<stderr)"
	exits 0 apt_in_dir install --simulate --no-install-recommends "$parts/ours.deb"
	grep -q '^Inst linux-headers-6\.1\..*-amd64 ' stdout || fail "no headers in: $(<stdout)"
	# Who has chosen another flavour gets no second one.
	exits 0 apt_in_dir install --simulate --no-install-recommends "$parts/ours.deb" \
		linux-headers-6.12-cloud-amd64
	! grep '^Inst linux-headers-6\.1\.' stdout
}

# The rest runs in the private root.

# Succeeds, and leaves no package half done.
dpkg_does() {
	exits 0 dpkg "$@"
	same "$(dpkg --audit)" ''
}

# running RELEASE: and starts with that kernel's image, and dkms.
running() {
	export RUNNING=$1 LD_PRELOAD=/work/uname.so
	dpkg_does --install host.deb
	dpkg_does --install dkms.deb "linux-image-$1.deb"
}

built_for() {
	same "$(find /lib/modules/ -name 'latency_stats.ko*' | cut -d/ -f4 | sort | xargs)" "$*"
}

nothing_is_left() {
	built_for
	find /var/lib/dkms /etc/kernel /usr/src -name '*codetag*'
}

beside_unfit_kernels() {
	running 5.10.0-old
	dpkg_does --install linux-*.deb
	dpkg_does --install ours.deb
	said "Linux 5.10.0-old: it is for 6.1 and later"
	said "Linux 6.12.2-broken: DKMS failed"
	said "*** [Makefile:2: all] Error 1"
	built_for 6.1.0-good 6.12.1-good 7.0.1-cloud
	dpkg_does --purge codetag-dkms
	nothing_is_left
}

before_unfit_kernels() {
	running 6.1.0-good
	dpkg_does --install ours.deb
	dpkg_does --install linux-*-6.12.*.deb linux-*-old.deb
	said "Linux 5.10.0-old: it is for 6.1 and later"
	said "Linux 6.12.2-broken: DKMS failed"
	built_for 6.12.1-good
	# With its last module, DKMS forgets the package.
	dpkg_does --purge linux-{image,headers}-6.12.1-good
	dpkg_does --install linux-headers-6.1.0-good.deb
	built_for 6.1.0-good
	# The hooks stay after this.
	dpkg_does --remove codetag-dkms
	dpkg_does --install linux-*-6.12.1-good.deb
	built_for
}

upgrade_mends_what_was_left_half_done() {
	running 6.1.0-good
	dpkg_does --install linux-headers-6.1.0-good.deb
	dpkg_does --install old.deb
	exits 1 dpkg --install linux-*-old.deb
	exits 0 dpkg --install ours.deb
	dpkg_does --configure --pending
	built_for 6.1.0-good
}

upgrade_and_removal_outlast_a_failing_dkms() {
	running 6.1.0-good
	dpkg_does --install linux-headers-6.1.0-good.deb
	dpkg_does --install old.deb
	# shellcheck disable=SC2016 # dkms expands it
	sed -i '2i [[ $1 != remove ]] || exit 1' /usr/sbin/dkms
	dpkg_does --install ours.deb
	said "trying script from the new package instead"
	built_for 6.1.0-good
	dpkg_does --purge codetag-dkms
	nothing_is_left
}

purge_outlasts_a_mounted_log_folder() {
	exits 0 dpkg --force-depends --install tool.deb
	mkdir /var/log/codetag
	mount -t tmpfs none /var/log/codetag
	touch /var/log/codetag/recording
	dpkg_does --purge codetag
	ls -A /var/log/codetag
}

# advises TEXT: the tool, and the service's first step.
advises() {
	local step
	# The host's kernel may have the framework.
	mount -t tmpfs none /proc
	exits 2 codetag report
	said "$1"
	step=$(sed -n "s|^ExecStartPre=+/bin/sh -c '\(.*\)'|\1|p" /lib/systemd/system/codetag.service)
	exits 2 sh -c "modprobe() { false; }; $step"
	said "$1"
	umount /proc
}

what_is_missing_is_named() {
	running 6.1.0-good
	dpkg-deb --extract tool.deb /
	advises "apt-get install linux-headers-6.1.0-good codetag-dkms, and"
	dpkg_does --install ours.deb linux-image-5.10.0-old.deb
	said "apt-get install linux-headers-6.1.0-good"
	advises "apt-get install linux-headers-6.1.0-good, and"
	RUNNING=5.10.0-old advises "this is 5.10.0-old on x86_64"
	dpkg_does --install linux-headers-6.1.0-good.deb linux-*-broken.deb
	advises "; run modprobe latency_stats (if Secure Boot"
	RUNNING=6.12.2-broken advises "dpkg-reconfigure codetag-dkms"
	dpkg_does --purge codetag-dkms
	advises "; install codetag-dkms, and"
}

need gcc binutils kmod openssl util-linux
run_tests dpkg gathers_the_parts headers_come_by_a_dependency
for test in beside_unfit_kernels before_unfit_kernels upgrade_mends_what_was_left_half_done \
	upgrade_and_removal_outlast_a_failing_dkms purge_outlasts_a_mounted_log_folder \
	what_is_missing_is_named; do
	if [[ $(uname -m) == x86_64 ]] && unshare --mount true 2>/dev/null; then
		silent "dpkg.$test" in_private_root "$parts" $test
	else
		echo "ok dpkg.$test # SKIP takes root on amd64"
	fi
done
