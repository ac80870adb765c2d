# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # the caller sets $obj and the rest
# Builds what a guest gets besides its kernel.

# Has each makefile under $1 include the driver.mk that this guest needs, if any,
# in place of one that is meant for the host.
use_driver_mk() {
	local edits=(-e '\,^-\?include .*\(codetag.*\|build/module\)/driver\.mk,d')
	[[ $form != module ]] || edits=(-e "\$a include $obj/latency_stats/driver.mk" "${edits[@]}")
	find "$1" \( -name Kbuild -o -name Makefile \) -exec sed -i "${edits[@]}" {} +
}

# build_modules FOLDER DESTINATION: works on a copy, so FOLDER stays clean.
build_modules() (
	folder=$(realpath "$1")
	copy=$obj/modules-$(sha256sum <<<"$folder" | cut -c-8)
	sources=(find -L . -type f ! -name '*.o' ! -name '*.ko' ! -name '*.mod*' ! -path '*/.*')
	exec 9>"$copy.lock"
	flock 9

	# A module's BTF fits only the kernel image that it was made against.
	state=$(cd "$folder" && "${sources[@]}" -exec cksum {} + && stat -c %y "$obj/boot-image")
	[[ $form != module ]] || state+=$(cksum <"$obj/latency_stats/Module.symvers")
	if [[ $state != "$(cat "$copy/.state" 2>/dev/null)" ]]; then
		rm -rf "$copy"
		mkdir "$copy"
		(cd "$folder" && "${sources[@]}" -exec cp --no-preserve=mode --parents -t "$copy" {} +)
		use_driver_mk "$copy"
		echo "$state" >"$copy/.state"
	fi

	# Callsites name the original, and includes that leave the folder start there.
	flags=$(printf '%q ' "-fmacro-prefix-map=$copy/=${folder#"$top"/}/" -idirafter "$folder")
	kmake "$obj" -s -j"$(nproc)" M="$copy" KCFLAGS="$flags" modules >&2 ||
		die "the module in $1 did not build"
	[[ -s $copy/modules.order ]] || die "$1 builds no module; its Kbuild needs an obj-m line"
	find "$copy" -name '*.ko' -exec cp -t "$2" {} +
)

# build_tool ARCHITECTURE FOLDER: puts the codetag tool there.
build_tool() { make_tool "$1" && cp "$(programs_folder "$1")/tool/codetag" "$2"; }

# Fills $1/lib, which the guest lays over its /lib, so that modprobe finds
# latency_stats.
build_module_layer() {
	local module=$obj/latency_stats/latency_stats.ko release
	release=$(/sbin/modinfo -F vermagic "$module")
	release=${release%% *}
	install -D -m 644 -t "$1/lib/modules/$release/updates" "$module"
	[[ $stock ]] || /sbin/depmod -b "$1" "$release" 2>/dev/null
}

# build_initramfs BUSYBOX FOLDER: adds to FOLDER, and prints it as an archive.
# The kernel's own archive has /dev/console.
build_initramfs() (
	mkdir "$2"/{bin,host}
	cp "$1" "$2/bin/busybox"
	install -m 755 "$top/scripts/lib/guest-init" "$2/init"
	[[ ! $stock ]] || cp "$obj"/root/boot/modules/* "$2/modules"
	cd "$2" && find . -mindepth 1 | /bin/busybox cpio -o -H newc -R 0:0 2>/dev/null
)
