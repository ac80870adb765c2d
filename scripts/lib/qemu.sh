# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # common.sh and debian.sh set the variables
# Finds a QEMU on whose CPUs a kernel can patch its own code. Debian 12's 7.2 may
# run a breakpoint that another CPU has taken out: the guest dies of "Oops: int3".

qemu_is_sound() {
	[[ $("$1" -version 2>/dev/null) =~ version\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 9))
}

# unpack_backported_qemu PACKAGE FOLDER: it uses the installed one's libraries.
unpack_backported_qemu() {
	local suite
	suite=$(debian_codename)-backports
	say "fetching a newer $1"
	private_apt "$suite" "$(dpkg --print-architecture)" || return
	rm -rf "$2.new"
	mkdir "$2.new"
	unpack_packages "$2.new" -t "$suite" "$1" qemu-system-{common,data} seabios && mv "$2.new" "$2"
}

# Prints the best emulator for QEMU's architecture $1.
find_qemu() (
	program=qemu-system-$1 package=qemu-system-x86
	[[ $1 != aarch64 ]] || package=qemu-system-arm
	need "$package" || exit
	root=$build/qemu/$package
	if ! qemu_is_sound "$program"; then
		mkdir -p "$build/qemu"
		exec 9>"$build/qemu/.lock"
		flock 9
		[[ -d $root ]] || unpack_backported_qemu "$package" "$root" || true
		! qemu_is_sound "$root/usr/bin/$program" || program=$root/usr/bin/$program
	fi
	echo "$program"
)
