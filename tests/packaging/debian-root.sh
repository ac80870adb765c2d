# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # common.sh and targets.sh set the variables
# A Debian system with systemd, dkms and the kernel of the selected target, for tests
# of the packages. It is first a folder to chroot into, and then a guest's disk, which
# keeps what each boot writes. All of this needs root.

# shellcheck source=scripts/lib/debian.sh
. "$top/scripts/lib/debian.sh"
# shellcheck source=scripts/lib/qemu.sh
. "$top/scripts/lib/qemu.sh"

# Runs a command that may start programs of the target's architecture. Unless the host
# emulates those anyway, a user namespace does, which takes Linux 6.7.
with_emulator() (
	[[ $sysroot && ! -e /proc/sys/fs/binfmt_misc/qemu-$machine ]] || exec "$@"
	coproc holder { exec unshare --user sh -c 'echo && read -r _'; }
	read -r <&"${holder[0]}"
	echo 0 0 65536 | tee /proc/"$holder_PID"/{uid,gid}_map >/dev/null
	# shellcheck disable=SC2016 # the inner shell expands these
	nsenter --user --target "$holder_PID" unshare --mount sh -c 'formats=/proc/sys/fs/binfmt_misc &&
		mount -t binfmt_misc none $formats && cat "$0" >$formats/register && exec "$@"' \
		"/usr/lib/binfmt.d/qemu-$machine.conf" "$@"
)

# root_archive [PACKAGE...]: prints the archive of a fresh system, made anew each week.
root_archive() {
	local archive extras=$top/tests/packaging/debian-root
	local packages=(systemd-sysv udev dkms initramfs-tools zstd dmsetup e2fsprogs procps
		"${metapackages[@]}" "$@")
	# Under emulation, depmod takes minutes for the drivers of all hardware.
	local pruning=("--dpkgopt=path-exclude=*/lib/modules/*/kernel/"{drivers,sound,net}/\*
		"--dpkgopt=path-include=*/lib/modules/*/kernel/"{drivers/{block,md,virtio},net/core/}\*
		"--dpkgopt=path-include=*/lib/modules/*/kernel/drivers/net/"{virtio,net_fail}\*)
	archive=$({ echo "${packages[*]}" && find "$extras" -type f | sort | xargs cat; } | cksum)
	archive=$build/debian/root-$stock-${archive% *}.tar
	if [[ ! -f $archive || $(find "$archive" -mtime +6) ]]; then
		say "making a Debian system; that takes some minutes"
		mkdir -p "$build/debian"
		find "$build/debian/" -maxdepth 1 -name 'root-*.tar' -mtime +6 -delete
		debian_sources "$suite" |
			with_emulator mmdebstrap --quiet --mode=root --variant=apt --format=tar \
				--architectures="${sysroot:-amd64}" --include="${packages[*]}" \
				"${pruning[@]}" --skip=cleanup/apt/lists,check/qemu --dpkgopt=force-unsafe-io \
				--essential-hook="cp -r ${extras@Q}/. \"\$1\"" \
				--customize-hook="chroot \"\$1\" systemctl enable test-job" \
				--customize-hook="chroot \"\$1\" systemctl mask getty.target" \
				"${suite%-backports}" "$archive.new" - >&2 || return
		mv "$archive.new" "$archive"
	fi
	echo "$archive"
}

# new_root FOLDER [PACKAGE...]
new_root() {
	local archive
	need mmdebstrap e2fsprogs debian-archive-keyring ${sysroot:+qemu-user-static "${packages[@]}"}
	archive=$(root_archive "${@:2}") || die "could not make a Debian system"
	mkdir "$1"
	tar -xf "$archive" -C "$1" --numeric-owner
}

# in_root FOLDER COMMAND...: runs on the host's kernel, of which it sees only a
# read-only /proc, and starts no service. A system of another architecture borrows
# the host's cross compiler, since its own would be emulated.
in_root() {
	local lent=()
	[[ ! $sysroot ]] || lent=(/lib64 /usr/lib/{x86_64-linux-gnu,gcc-cross} "/usr/$machine-linux-gnu"
		/usr/bin/{"$compiler","$machine"-linux-gnu-as})
	# shellcheck disable=SC2016 # the inner shell expands these
	with_emulator unshare --mount --pid --fork sh -ec 'mount -t proc -o ro proc "$0/proc"
		for path in $1; do
			[ -e "$0$path" ] || mkdir "$0$path"
			mount --bind -o ro "$path" "$0$path"
		done
		shift && exec chroot "$0" "$@"' \
		"$1" "${lent[*]}" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "${@:2}"
}

# root_release FOLDER SERIES: prints "uname -r" of its kernel of that series.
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
# it prints the logs. The script travels on a disk, which every flavour can read.
boot_root() {
	local job qemu board=(-machine q35 -cpu "qemu64,svm=off") console=ttyS0
	[[ $machine != aarch64 ]] || board=(-machine virt -cpu cortex-a57) console=ttyAMA0
	qemu=$(find_qemu "$machine" 2>stderr) || fail "$(<stderr)"
	job=$(mktemp -d "$PWD/job.XXXXXX")
	cp "$3" "$job/script"
	/sbin/mkfs.ext2 -q -L job -d "$job" "$job.disk" 64M >/dev/null
	timeout -k 5 3600 "$qemu" -nodefaults -display none -no-reboot "${board[@]}" -m 2048 -smp 2 \
		-accel "tcg,thread=$(qemu_is_sound "$qemu" && echo multi || echo single)" \
		-kernel "$1/vmlinuz-$2".* -initrd "$1/initrd.img-$2".* -serial "file:$job/console" \
		-drive "file=$1/disk,format=raw,if=virtio,cache=unsafe" \
		-drive "file=$job.disk,format=raw,if=none,id=job,cache=unsafe" \
		-device virtio-blk-pci,drive=job,addr=0x10 \
		-append "root=/dev/vda rw console=$console tsc=reliable no_timer_check cryptomgr.notests \
			mitigations=off systemd.show_status=error loglevel=5 panic=-1 \
			panic_on_warn=1 oops=panic" "${@:4}" </dev/null || echo "QEMU ended with status $?"
	/sbin/debugfs -R "rdump / \"$job\"" "$job.disk" &>/dev/null
	[[ -e $job/passed ]] && ! grep -qa 'Kernel panic' "$job/console" && return
	tail -n 60 "$job"/{console,log}
	return 1
}
