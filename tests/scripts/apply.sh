# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets the variables
# Tests of scripts/apply.

apply=$top/scripts/apply
state=.codetag-applied

# Applies only once, and hands out copies.
applied_tree() {
	if [[ ! -d $scratch/applied ]]; then
		new_tree "$scratch/applied"
		exits 0 "$apply" "$scratch/applied"
	fi
	cp -a "$scratch/applied" "$1"
}

is_pristine() { diff <(contents "$scratch/pristine") <(contents "$1"); }

# refuses MESSAGE [OPTION]
refuses() {
	leaves_alone tree exits 1 "$apply" "${@:2}" tree
	said "$1"
}

adds_the_overlay_and_the_hooks() {
	local from to
	applied_tree tree
	while read -r from to; do
		cmp "$top/$from" "tree/$to"
	done < <(overlay_files)
	grep -q 'source "kernel/latency/Kconfig"' tree/lib/Kconfig.debug || fail "no Kconfig hook"
	grep -q code_tag_wait_scope tree/include/linux/wait.h || fail "no wait hook"
	find tree -name '*.orig' -o -name '*.rej'
}

twice_changes_nothing() {
	applied_tree tree
	leaves_alone tree exits 0 "$apply" tree
	said "(0 files changed)"
	! grep untested stderr
}

reverse_restores_every_byte() {
	applied_tree tree
	exits 0 "$apply" --reverse tree
	is_pristine tree
	leaves_alone tree exits 0 "$apply" --reverse tree
}

reverse_keeps_the_users_work() {
	applied_tree tree
	new_tree expected
	sed -i '1i /* mine */' {tree,expected}/kernel/fork.c
	mkdir expected/kernel/latency
	echo mine | tee {tree,expected}/kernel/latency/notes >/dev/null
	exits 0 "$apply" --reverse tree
	diff -r expected tree
}

updates_an_earlier_release() {
	applied_tree tree
	echo old | tee tree/kernel/latency/{Kconfig,dropped.c} >/dev/null
	sed -i '\|kernel/latency/Kconfig|d' tree/$state/files
	(cd tree && sha256sum kernel/latency/{Kconfig,dropped.c} >>$state/files)
	exits 0 "$apply" tree
	diff -r "$scratch/applied" tree
}

# The last patch misfits, so all others have been staged by then.
refuses_a_patch_that_does_not_fit() {
	new_tree tree
	sed -i '/^obj-.(CONFIG_LATENCYTOP)/d' tree/kernel/Makefile
	refuses "do not fit"
	said kernel/Makefile
}

refuses_an_old_kernel() {
	new_tree tree
	set_version 6 6
	refuses "Linux 6.6 is not supported"
}

refuses_a_folder_without_a_kernel() {
	mkdir tree
	printf 'VERSION = 6\nPATCHLEVEL = 12\n' >tree/Makefile
	refuses "tree is not a Linux source tree"
	exits 1 "$apply" absent
	said "absent is not a Linux source tree"
	exits 1 "$apply" ""
	said "name one kernel tree"
}

refuses_a_foreign_file() {
	new_tree tree
	mkdir tree/lib/latency
	echo theirs >tree/lib/latency/tally.c
	refuses "lib/latency/tally.c exists and is not ours"
}

refuses_an_edited_overlay_file() {
	applied_tree tree
	echo '# mine' >>tree/kernel/latency/Kconfig
	refuses "kernel/latency/Kconfig was edited"
	refuses "kernel/latency/Kconfig was edited" --reverse
}

refuses_an_edited_hook() {
	applied_tree tree
	sed -i 's/code_tag_time_stats_fork(/& /' tree/kernel/fork.c
	refuses "were edited" --reverse
	said kernel/fork.c
}

# A file lies where a folder must go, which shows only once writing has begun.
rolls_back_a_write_that_fails() {
	new_tree tree
	new_tree expected
	touch {tree,expected}/samples
	exits 1 "$apply" tree
	said "it is as it was"
	diff <(contents expected) <(contents tree)
}

refuses_an_untested_version_unless_forced() {
	new_tree tree
	set_version 6 13
	refuses "Linux 6.13 is untested"
	said "Tested are: 6.12 7.3"
	unset MAKEFLAGS MAKELEVEL
	leaves_alone tree exits 2 make -C "$top" apply KDIR="$PWD/tree"
	said FORCE=1
	exits 0 make -C "$top" apply KDIR="$PWD/tree" FORCE=1
	said "warning: Linux 6.13 is untested"
	diff -r -x Makefile "$scratch/applied" tree
	exits 0 "$apply" --reverse tree
}

# The tree has the files that the hooks of either release change.
upgrades_the_first_release() {
	mkdir released
	git -C "$top" archive "$first_release" | tar -x -C released
	new_tree expected
	top=$PWD/released small_tree "$pristine" expected
	cp -a expected tree
	cp -a expected before
	exits 0 released/scripts/apply tree
	exits 0 "$apply" tree
	exits 0 "$apply" expected
	diff <(contents expected) <(contents tree)
	exits 0 "$apply" --reverse tree
	diff <(contents before) <(contents tree)
}

takes_paths_with_spaces() {
	local project="$PWD/the project's copy" tree="my linux [6] *"
	mkdir "temporary files"
	copy_project "$project"
	export TMPDIR="$PWD/temporary files"
	new_tree "$tree"
	exits 0 "$project/scripts/apply" "$tree/"
	diff -r "$scratch/applied" "$tree"
	exits 0 "$project/scripts/apply" --reverse "$PWD/$tree"
	is_pristine "$tree"
	ls -A "$TMPDIR"
}

run_tests apply adds_the_overlay_and_the_hooks twice_changes_nothing \
	reverse_restores_every_byte reverse_keeps_the_users_work updates_an_earlier_release \
	refuses_a_patch_that_does_not_fit refuses_an_old_kernel refuses_a_folder_without_a_kernel \
	refuses_a_foreign_file refuses_an_edited_overlay_file refuses_an_edited_hook \
	rolls_back_a_write_that_fails refuses_an_untested_version_unless_forced takes_paths_with_spaces
if git -C "$top" cat-file -e "$first_release" 2>/dev/null; then
	run_tests apply upgrades_the_first_release
else
	echo "ok apply.upgrades_the_first_release # SKIP this copy lacks git's history"
fi
