# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # $top comes from common.sh
# The sources of latency_stats.ko.

# Makes folder $1 a copy of them. What an earlier build left there stays, and so
# do the times of unchanged files.
copy_module_sources() {
	need rsync
	mkdir -p "$1"
	rsync -rc --delete --chmod=D755,F644 --exclude='.*' --exclude='*.[oa]' --exclude='*.ko' \
		--exclude='*.mod*' --exclude='*~' --exclude=modules.order --exclude=Module.symvers \
		"$top"/{Kbuild,driver.mk,include,lib,kernel} "$1/"
}
