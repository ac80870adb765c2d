# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# A root in memory, with the host's programs but no package, kernel or module. It
# takes no time to make, and is gone when its one command ends.

# Runs in a mount namespace of its own, and makes the folder "root" of it.
make_private_root() {
	local folder
	mount -t tmpfs -o mode=755 none root
	mkdir -p root/{boot,dev,proc,run,tmp,work,var/{log,tmp,cache/debconf,lib/dpkg/{info,updates}}}
	for folder in usr etc; do
		mkdir -p root/$folder root/.layers/$folder/{upper,work}
		mount -t overlay none root/$folder -o \
			"lowerdir=/$folder,upperdir=root/.layers/$folder/upper,workdir=root/.layers/$folder/work"
	done
	for folder in usr/{src,lib/{modules,dkms,codetag-dkms}} etc/{kernel,dkms,codetag,dpkg}; do
		[[ ! -d root/$folder ]] || mount -t tmpfs -o mode=755 none "root/$folder"
	done
	ln -s usr/{bin,sbin,lib,lib64} root
	cp -a /dev/{null,zero,urandom,fd,stdin,stdout,stderr} root/dev
	mount -t proc -o ro proc root/proc
	cp -r "$1"/. root/work
	touch root/var/lib/dpkg/status
}

# in_private_root FOLDER COMMAND...: starts in a copy of FOLDER. COMMAND may be one of
# the caller's functions.
in_private_root() {
	{ declare -f && echo 'set -euo pipefail; "$@"'; } >"$1/functions" &&
		unshare --mount --pid --fork bash "$1/functions" enter_private_root "$@"
}

enter_private_root() {
	cd "$1/.." && mkdir -p root
	make_private_root "$1"
	exec chroot root env -i -C /work PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
		bash functions "${@:2}"
}
