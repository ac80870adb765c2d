# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # common.sh and targets.sh set the variables
# Programs for another architecture than the host's: Debian's, and our own.

# shellcheck source=scripts/lib/debian.sh
. "$top/scripts/lib/debian.sh"

is_native() { [[ $1 == "$(dpkg --print-architecture)" ]]; }
tool_packages() { sed 's/#.*//' "$top/tools/codetag/packages" | grep -o '[^ ]\+'; }

# Prints a folder whose usr/ has a shell and Python for Debian architecture $1. For
# arm64 it also has what the guest tests run, and the libraries of the tool.
build_sysroot() (
	packages=(bash dash coreutils grep sed util-linux kmod busybox-static python3)
	if [[ $1 == arm64 ]]; then
		packages+=(mount mawk findutils diffutils procps tar gzip binutils dmsetup e2fsprogs xfsprogs
			fio git trace-cmd linux-perf rt-tests stress-ng)
		mapfile -tO ${#packages[@]} packages < <(tool_packages | grep -vx 'gcc\|pkgconf')
	fi
	root=$({ echo "${packages[*]}" && declare -f unpack_packages; } | cksum)
	root=$build/debian/programs-$1-${root% *}
	mkdir -p "$build/debian"
	exec 9>"$build/debian/programs-$1.lock"
	flock 9
	if [[ ! -d $root ]]; then
		say "fetching programs for $1"
		private_apt "$(debian_codename)" "$1" || exit
		rm -rf "$root.new"
		new_merged_root "$root.new"
		unpack_with_dependencies "$root.new" "${packages[@]}" || exit
		# The linker would follow these to the host's files.
		find "$root.new/usr/lib" -name '*.so' -lname '/lib/*' -printf '%l %p\n' |
			while read -r library link; do ln -sfr "$root.new$library" "$link"; done
		mv "$root.new" "$root"
	fi
	realpath "$root"
)

# Prints the folder under which our programs for Debian architecture $1 are built.
programs_folder() {
	if is_native "$1"; then echo "$build"; else echo "$build/$1"; fi
}

# make_for ARCHITECTURE ARGUMENT...: runs make with the compiler and libraries for it.
make_for() (
	unset MAKEFLAGS MAKELEVEL
	if is_native "$1"; then
		mapfile -t packages < <(tool_packages)
		need "${packages[@]}" || exit
		exec make -s "${@:2}" >&2
	fi
	[[ $1 == arm64 ]] || die "programs are cross-built only for arm64, not for '$1'"
	need gcc-aarch64-linux-gnu libc6-dev-arm64-cross pkgconf && root=$(build_sysroot "$1") || exit
	export PKG_CONFIG_SYSROOT_DIR=$root
	export PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig
	exec make -s CC="aarch64-linux-gnu-gcc --sysroot=$root" AR=aarch64-linux-gnu-ar "${@:2}" >&2
)

# make_tool ARCHITECTURE [ARGUMENT...]
make_tool() (
	folder=$(programs_folder "$1")
	mkdir -p "$folder"
	exec 9>"$folder/tool.lock"
	flock 9
	make_for "$1" -j"$(nproc)" -C "$top/tools/codetag" O="$folder/tool" "${@:2}"
)

# Builds those of the tests for the selected target. An i386 guest gets none.
make_guest_programs() {
	[[ $sysroot == i386 ]] ||
		make_for "${sysroot:-amd64}" -C "$top/tests/guest/programs" BUILD="$(programs_folder "${sysroot:-amd64}")"
}
