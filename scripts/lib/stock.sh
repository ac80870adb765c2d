# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # common.sh, debian.sh and targets.sh set the variables
# Debian's own binary kernels, unpacked under build/debian/ and never installed.

# Prints "PACKAGE=VERSION" for the parts of the target's newest kernel.
stock_packages() {
	apt_in_dir install --simulate --no-install-recommends "${metapackages[@]}" |
		sed -nE 's/^Inst ([^ ]+) \(([^ ]+) .*/\1=\2/p' |
		grep -E '^linux-(kbuild-|[a-z]+-[0-9]+\.[0-9]+\.)' | sort
}

# pick_boot_modules ROOT RELEASE: what a guest needs to reach the host's files.
pick_boot_modules() {
	local file number=10 name
	mkdir "$1/boot/modules"
	/sbin/modprobe -C /dev/null -d "$1" -S "$2" --show-depends -a virtio_pci 9pnet_virtio 9p overlay |
		sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++' |
		while read -r file; do
			name=$((number++))-$(basename "$file" .xz)
			xz -dcf "$file" >"$1/boot/modules/$name"
		done
}

# link_headers ROOT FOLDER: makes FOLDER stand for the headers in ROOT, whose Makefile
# works only in /usr/src. Without their vmlinux, modules get no BTF.
link_headers() {
	local config=("$1"/usr/src/linux-headers-*/.config)
	find "${config[0]%/*}" -mindepth 1 -maxdepth 1 ! -name Makefile ! -name vmlinux \
		-exec ln -s -t "$2" {} +
	sed "s|/usr/src/|$1&|; /^KBUILD_OUTPUT=/s|=.*|=$2|" "${config[0]%/*}/Makefile" >"$2/Makefile"
}

# add_9p ROOT RELEASE: the cloud flavour is built without it.
add_9p() {
	local work=$1/9p
	say "building 9p for $2"
	mkdir -p "$work/headers"
	link_headers "$1" "$work/headers"
	unpack_packages "$work" "linux-source-${stock%%-*}"
	tar -xf "$work"/usr/src/linux-source-*.tar.xz -C "$work" --strip-components=1 \
		--wildcards --no-wildcards-match-slash '*/net/9p' '*/fs/9p'
	echo 'obj-m := net/9p/ fs/9p/' >"$work/Kbuild"
	kmake "$work/headers" -s -j"$(nproc)" M="$work" CONFIG_{NET_9P,NET_9P_VIRTIO,9P_FS}=m modules >&2
	cp "$work"/{net,fs}/9p/*.ko "$1/lib/modules/$2/updates"
	rm -r "$work"
}

# add_compiler ROOT: the suite's own. It and Kbuild's programs need a newer C library
# than the host may have, so they are tied to that in ROOT.
add_compiler() {
	local libraries file
	libraries=$(realpath "$1")/usr/lib/x86_64-linux-gnu
	unpack_with_dependencies "$1" "$compiler" pahole
	find "$1"/usr/{bin,libexec,lib/linux-kbuild-*} -type f -executable | while read -r file; do
		patchelf --print-interpreter "$file" &>/dev/null || continue
		patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$file"
		patchelf --force-rpath --set-rpath "$libraries" "$file"
	done
	mkdir "$1/compiler"
	ln -sr -t "$1/compiler" "$1"/usr/bin/{"$compiler",as,ld,pahole,x86_64-linux-gnu-*}
}

# unpack_stock ROOT RELEASE PACKAGE...
unpack_stock() {
	local root=$1 release=$2 package
	shift 2
	say "fetching ${*%%=*}"
	rm -rf "$root"
	new_merged_root "$root"
	for package in "$@"; do
		[[ $package == linux-kbuild-* ]] || unpack_packages "$root" "$package"
	done
	# Kbuild's programs run on the host.
	[[ ! $sysroot ]] || private_apt "$suite" amd64
	unpack_packages "$root" "$(printf '%s\n' "$@" | grep ^linux-kbuild-)"
	[[ $suite == bookworm ]] || add_compiler "$root"
	rm "$root/lib/modules/$release"/{build,source}
	mkdir -p "$root/boot" "$root/lib/modules/$release/updates"
	[[ -e $root/boot/vmlinuz-$release ]] || mv "$root/lib/modules/$release/vmlinuz" "$root/boot/vmlinuz-$release"
	grep -q ^CONFIG_9P_FS= "$root/usr/src/linux-headers-$release/.config" || add_9p "$root" "$release"

	# depmod takes too long for every boot. This empty object gets latency_stats
	# into the index, and each guest has the real one laid over it.
	as -o "$root/lib/modules/$release/updates/latency_stats.ko" /dev/null
	/sbin/depmod -b "$root" "$release"
	pick_boot_modules "$root" "$release"
}

# Sets $stock_root to the target's unpacked kernel. Asks Debian once a day whether
# there is a newer one.
fetch_stock() {
	local link=$build/debian/$stock listed parts image name old
	mkdir -p "$build/debian"
	exec 8>"$link.lock"
	flock 8
	if [[ ! -d $link || ! $(find "$link" -maxdepth 0 -mtime 0) ]]; then
		private_apt "$suite" "${sysroot:-amd64}"
		listed=$(stock_packages) || die "apt cannot install ${metapackages[*]} of Debian $suite"
		mapfile -t parts <<<"$listed"
		image=$(sed -n 's/^linux-image-//p' <<<"$listed")
		[[ $image == "${stock%%-*}".* ]] || die "Debian $suite has Linux ${image%=*} in place of $stock"
		name=${image/=/_}
		old=$(readlink "$link") || true
		[[ $old == "$name" && -d $link ]] || unpack_stock "$build/debian/$name" "${image%=*}" "${parts[@]}"
		ln -sfnT "$name" "$link"
		[[ ! $old || $old == "$name" ]] || rm -rf "$build/debian/$old"
	fi
	exec 8>&-
	stock_root=$(realpath "$link")
}

# Makes $obj stand for the kernel in $stock_root.
link_stock() {
	[[ $(readlink "$obj/root") != "$stock_root" ]] || return 0
	find "$obj" -mindepth 1 -maxdepth 1 ! -name .lock -exec rm -rf {} +
	link_headers "$stock_root" "$obj"
	ln -s "$stock_root"/boot/vmlinuz-* "$obj/boot-image"
	ln -s "$stock_root" "$obj/root"
}
