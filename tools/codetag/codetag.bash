# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for codetag. Subcommands and options come from its --help.

_codetag_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

_codetag_offer_files() {
	compopt -o filenames 2>/dev/null
	_codetag_offer "${1:--f}"
}

# Completes the value of an option or a selector. Fails if the word takes none.
_codetag_value() {
	local kinds='span wait iwait sleep isleep wakeup irqsoff preemptoff critical timer
		preempted throttled lock reclaim hardirq softirq call io request'
	local columns='count rate interval total share min mean stddev p50 p90 p99 p999 max'

	case $1 in
	kind | -e | --enable) _codetag_offer -W "$kinds" ;;
	module) _codetag_offer -W "$(cut -d' ' -f1 /proc/modules 2>/dev/null)" ;;
	-s | --sort) _codetag_offer -W "$columns kind callsite" ;;
	-C | --columns) _codetag_offer -W "$columns" ;;
	-l | --labels) _codetag_offer -W 'line stack task cpu' ;;
	-f | --format)
		if [[ $subcommand == @(flow|check) ]]; then
			_codetag_offer -W 'text json'
		elif [[ $subcommand == why ]]; then
			_codetag_offer -W 'text json folded trace'
		else
			_codetag_offer -W 'json csv prometheus folded'
		fi
		;;
	-[iokt] | --input | --output | --vmlinux | --trans | --state) _codetag_offer_files ;;
	--outlier) _codetag_offer -W 'last longest' ;;
	--cgroup)
		_codetag_offer -W "$(cd /sys/fs/cgroup 2>/dev/null &&
			find . -type d -name '*.service' -printf '%f\n' 2>/dev/null)"
		;;
	--pid) ;;
	-U | --since | --until) _codetag_offer -W 'now today yesterday' ;;
	--max-age | --max-size) ;;
	--proc | --dir) _codetag_offer_files -d ;;
	file | line | func | name | -[dIcnpb] | --duration | --interval | --count | --top) ;;
	--percentile | --parts | --buffer | --fail-over | --min-count | --max-histograms) ;;
	--probe) [[ $current != */* ]] || _codetag_offer_files ;;
	*) return 1 ;;
	esac
}

# Completes what follows "--". Fails if the cursor is not there.
_codetag_command() {
	local i

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((i + 1 == COMP_CWORD)); then
			_codetag_offer -c
		else
			_codetag_offer_files
		fi
		return 0
	done
	return 1
}

_codetag() {
	local tool=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]}
	local previous=${COMP_WORDS[COMP_CWORD - 1]} subcommand=report subcommands

	COMPREPLY=()
	subcommands=$("$tool" --help 2>/dev/null | sed -n 's/^  \([a-z]*\) .*/\1/p')
	if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$subcommands"; then
		subcommand=${COMP_WORDS[1]}
	fi
	# Bash makes three words of --option=value.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $current == = ]] && current=

	_codetag_command || _codetag_value "$previous" && return 0
	if [[ $current == -* ]]; then
		_codetag_offer -W "$("$tool" "$subcommand" --help 2>/dev/null |
			sed -n 's/^  .\{4\}\(--[a-z-]*\).*/\1/p')"
		return 0
	fi
	((COMP_CWORD == 1)) && _codetag_offer -W "$subcommands"
	case $subcommand in
	check | enable | disable | rules) return 0 ;;
	probe | unprobe) _codetag_value --probe; return 0 ;;
	hold) _codetag_offer_files; return 0 ;;
	diff | html) _codetag_offer_files ;;
	split) _codetag_offer -W 'cpu task comm cgroup blame off' ;;
	filter) _codetag_offer -W 'pid cgroup cpu off' ;;
	esac
	_codetag_offer -W 'file line func module name kind'
}

complete -F _codetag codetag
