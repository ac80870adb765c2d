# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables
# A Debian system with systemd, dkms and both stock kernels, for tests of the
# packages. It is first a folder to chroot into, and then a guest's disk, which
# keeps what each boot writes. All of this needs root.

# shellcheck source=scripts/lib/debian.sh
. "$top/scripts/lib/debian.sh"
# shellcheck source=scripts/lib/qemu.sh
. "$top/scripts/lib/qemu.sh"

# Prints the archive of a fresh system, which is made anew each week.
root_archive() {
	local daemons=(prometheus{,-node-exporter})
	local archive packages=(systemd-sysv udev dkms zstd linux-{image,headers}{,-6.12}-amd64
		dmsetup e2fsprogs procps curl jq "${daemons[@]}")
	local extras=$top/tests/packaging/debian-root
	# Under emulation, depmod takes minutes for the drivers of all hardware.
	local pruning=("--dpkgopt=path-exclude=/lib/modules/*/kernel/"{drivers,sound,net}/\*
		"--dpkgopt=path-include=/lib/modules/*/kernel/drivers/"{block,md,virtio,net/virtio,net/net_fail}\*
		"--dpkgopt=path-include=/lib/modules/*/kernel/net/"{9p,core}/\*)
	archive=$({ declare -f root_archive && find "$extras" -type f -exec cat {} +; } | cksum)
	archive=$build/debian/root-${archive% *}.tar
	if [[ ! -f $archive || $(find "$archive" -mtime +6) ]]; then
		say "making a Debian system; that takes some minutes"
		mkdir -p "$build/debian"
		rm -f "$build"/debian/root-*.tar
		debian_sources bookworm |
			mmdebstrap --quiet --mode=root --variant=apt --architectures=amd64 --format=tar \
				--include="${packages[*]}" --skip=cleanup/apt/lists "${pruning[@]}" \
				--dpkgopt=force-unsafe-io \
				--essential-hook="cp -r ${extras@Q}/. \"\$1\"" \
				--customize-hook="chroot \"\$1\" systemctl enable test-job" \
				--customize-hook="chroot \"\$1\" systemctl mask getty.target" \
				--customize-hook="chroot \"\$1\" systemctl disable ${daemons[*]}" \
				bookworm "$archive.new" - >&2 || return
		mv "$archive.new" "$archive"
	fi
	echo "$archive"
}

# new_root FOLDER
new_root() {
	local archive
	need mmdebstrap e2fsprogs debian-archive-keyring
	archive=$(root_archive) || die "could not make a Debian system"
	mkdir "$1"
	tar -xf "$archive" -C "$1" --numeric-owner
}

# in_root FOLDER COMMAND...: runs on the host's kernel, of which it sees only a
# read-only /proc, and starts no service.
in_root() {
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare --mount --pid --fork sh -c 'mount -t proc -o ro proc "$0/proc" && exec chroot "$0" "$@"' \
		"$1" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "${@:2}"
}

# root_release FOLDER SERIES: prints "uname -r" of its kernel 6.1 or 6.12.
root_release() { basename "$1/lib/modules/$2".*; }

# root_to_disk FOLDER MACHINE: makes folder MACHINE, with a disk and the kernels.
root_to_disk() {
	mkdir "$2"
	cp "$1"/boot/{vmlinuz,initrd.img}-* "$2"
	# The guest has no network, and its apt would take minutes to read these.
	rm -f "$1"/var/{lib/apt/lists/*_*,cache/apt/*.bin}
	/sbin/mkfs.ext4 -q -E lazy_itable_init=0 -d "$1" "$2/disk" 4G >/dev/null
}

# boot_root MACHINE SERIES SCRIPT [QEMU_ARGUMENT...]: boots to multi-user.target,
# runs SCRIPT with "bash -eux", and shuts down. If that fails, or the kernel warns,
# it prints the logs.
boot_root() {
	local job qemu
	qemu=$(find_qemu x86_64)
	job=$(mktemp -d "$PWD/job.XXXXXX")
	cp "$3" "$job/script"
	timeout -k 5 3600 "$qemu" -nodefaults -display none -no-reboot -machine q35 -m 2048 -smp 2 \
		-cpu qemu64,svm=off -accel "tcg,thread=$(qemu_is_sound "$qemu" && echo multi || echo single)" \
		-kernel "$1/vmlinuz-$2".* -initrd "$1/initrd.img-$2".* -serial "file:$job/console" \
		-drive "file=$1/disk,format=raw,if=virtio,cache=unsafe" \
		-virtfs "local,mount_tag=job,path=$job,security_model=none" \
		-append "root=/dev/vda rw console=ttyS0 tsc=reliable no_timer_check cryptomgr.notests \
			mitigations=off systemd.show_status=error loglevel=5 panic=-1 panic_on_warn=1 oops=panic" "${@:4}" </dev/null &&
		[[ -e $job/passed ]] && ! grep -qa 'Kernel panic' "$job/console" && return
	tail -n 60 "$job"/{console,log}
	return 1
}
