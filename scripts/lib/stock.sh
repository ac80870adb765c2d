# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # common.sh and debian.sh set the variables
# Debian's own binary kernels, unpacked under build/debian/ and never installed.

# The one release of Debian that has both 6.1 and 6.12.
stock_suite=bookworm

# Prints the files of the packages that make up the newest kernel of series $1,
# as "NAME_VERSION_ARCH.deb".
stock_packages() {
	local flavour=$1-amd64
	[[ $1 != 6.1 ]] || flavour=amd64
	apt_in_dir install --print-uris --no-install-recommends linux-{image,headers}-"$flavour" |
		cut -d' ' -f2 | grep -E '^linux-((image|headers)-[0-9]+\.[0-9]+\.|kbuild-)' | sort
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

# unpack_stock ROOT FILE...
unpack_stock() {
	local root=$1 file release
	shift
	say "fetching ${*%%_*}"
	rm -rf "$root.new"
	mkdir "$root.new"
	(cd "$root.new" && apt_in_dir download "${@%%_*}")
	for file in "$root.new"/*.deb; do
		dpkg-deb -x "$file" "$root.new"
		rm "$file"
	done
	release=$(ls "$root.new/lib/modules")
	rm "$root.new/lib/modules/$release"/{build,source}

	# depmod takes too long for every boot. This empty object gets latency_stats
	# into the index, and each guest has the real one laid over it.
	mkdir "$root.new/lib/modules/$release/updates"
	as -o "$root.new/lib/modules/$release/updates/latency_stats.ko" /dev/null
	/sbin/depmod -b "$root.new" "$release"
	pick_boot_modules "$root.new" "$release"
	mv "$root.new" "$root"
}

# Sets $stock_root to the unpacked kernel of series $1. Asks Debian once a day
# whether there is a newer one.
fetch_stock() {
	local link=$build/debian/$1 listed files name old
	mkdir -p "$build/debian"
	exec 8>"$build/debian/.lock"
	flock 8
	if [[ ! -d $link || ! $(find "$link" -maxdepth 0 -mtime 0) ]]; then
		private_apt $stock_suite amd64
		listed=$(stock_packages "$1") || die "apt finds no Linux $1 in Debian $stock_suite"
		mapfile -t files <<<"$listed"
		name=$(sed -n 's/^linux-image-\(.*\)_amd64.deb$/\1/p' <<<"$listed")
		old=$(readlink "$link") || true
		[[ -d $build/debian/$name ]] || unpack_stock "$build/debian/$name" "${files[@]}"
		ln -sfnT "$name" "$link"
		[[ ! $old || $old == "$name" ]] || rm -rf "$build/debian/$old"
	fi
	exec 8>&-
	stock_root=$(realpath "$link")
}

# Makes $obj stand for the headers in $stock_root, whose Makefile works only in
# /usr/src. Without their vmlinux, modules get no BTF.
link_stock_headers() {
	local headers=("$stock_root"/usr/src/linux-headers-*-{amd64,common})
	[[ $(readlink "$obj/root") != "$stock_root" ]] || return 0
	find "$obj" -mindepth 1 -maxdepth 1 ! -name .lock -exec rm -rf {} +
	find "${headers[0]}" -mindepth 1 -maxdepth 1 ! -name Makefile ! -name vmlinux \
		-exec ln -s -t "$obj" {} +
	echo "include ${headers[1]}/Makefile" >"$obj/Makefile"
	ln -s "$stock_root"/boot/vmlinuz-* "$obj/boot-image"
	ln -s "$stock_root" "$obj/root"
}
