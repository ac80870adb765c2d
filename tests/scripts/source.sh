# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# Tests of scripts/kernel-source, for the day when Linux 7.3 leaves Debian's backports.

# backports VERSION...: has apt-get offer these, each with the files of folder "tree".
backports() {
	local version
	copy_project project
	mkdir -p bin pool
	for version in "$@"; do
		set_version "${version%.*}" "${version#*.}"
		rm -rf package
		mkdir -p package/{DEBIAN,usr/src}
		chmod 755 package/DEBIAN
		printf '%s\n' "Package: linux-source-$version" "Version: 1" "Architecture: all" \
			"Maintainer: none" "Description: none" >package/DEBIAN/control
		XZ_OPT=-0 tar -cJf "package/usr/src/linux-source-$version.tar.xz" tree
		dpkg-deb -Znone --build package pool >/dev/null
	done
	cat >bin/apt-get <<-END
		#!/bin/bash
		case \$* in
		indextargets*) echo file:$PWD/pool ;;
		*--print-uris*) cd "$PWD/pool" && printf "'file:x' %s 1 SHA256:0\n" *.deb ;;
		*download*) cp "$PWD/pool/\${!#}"_*.deb . ;;
		esac
	END
	chmod +x bin/apt-get
	PATH=$PWD/bin:$PATH
}

takes_the_newest_in_place_of_a_version_that_has_gone() {
	new_tree tree
	backports 7.9 7.10
	exits 0 project/scripts/kernel-source 7.3
	said "no longer have Linux 7.3; taking linux-source-7.10"
	same "$(kernel_version "$(<stdout)")" 7.10
	test -f "$(<stdout)/kernel/latency/Kconfig"
}

keeps_to_a_version_that_is_there() {
	new_tree tree
	backports 7.3 7.4
	exits 0 project/scripts/kernel-source 7.3-plain
	same "$(kernel_version "$(<stdout)")" 7.3
}

says_when_nothing_can_stand_in() {
	new_tree tree
	: >tree/kernel/Makefile
	backports 7.4 8.0
	exits 77 project/scripts/kernel-source 7.3
	said "the hooks do not fit 7.4"
	rm -r pool/*7.4* project/build/src
	exits 77 project/scripts/kernel-source 7.3
	said "have no linux-source-7.x"
}

# That is our fault, and no reason to skip anything.
fails_when_the_hooks_do_not_fit_the_tested_version() {
	new_tree tree
	: >tree/kernel/Makefile
	backports 7.3
	exits 1 project/scripts/kernel-source 7.3
	said "do not fit"
}

need xz-utils debian-archive-keyring
run_tests source takes_the_newest_in_place_of_a_version_that_has_gone keeps_to_a_version_that_is_there \
	says_when_nothing_can_stand_in fails_when_the_hooks_do_not_fit_the_tested_version
