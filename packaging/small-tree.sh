# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # common.sh sets the variables

# Prints the files that the hook patches of any kernel version change.
hooked_files() {
	find "$top/patches" -name '*.patch' -exec sed -n 's|^+++ b/||p' {} + | sort -u
}

# small_tree KERNEL_TREE FOLDER: copies as much of a kernel as scripts/apply needs.
small_tree() {
	local file files=() folder
	mkdir -p "$2"
	folder=$(realpath "$2")
	for file in Makefile Kconfig MAINTAINERS kernel/fork.c lib/codetag.c $(hooked_files); do
		[[ ! -e $1/$file ]] || files+=("$file")
	done
	(cd "$1" && printf '%s\n' "${files[@]}" | sort -u |
		xargs cp --parents --no-preserve=mode -t "$folder")
}
