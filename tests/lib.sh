# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For suites in shell whose tests pass by saying nothing.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib/common.sh"
# shellcheck source=scripts/lib/targets.sh
. "$top/scripts/lib/targets.sh"

failed=0

# silent NAME COMMAND...: passes if COMMAND succeeds and prints nothing.
silent() {
	local name=$1 output
	shift
	if output=$("$@" 2>&1) && [[ ! $output ]]; then
		echo "ok $name"
	else
		echo "# ${output//$'\n'/$'\n'# }"
		echo "not ok $name"
		failed=1
	fi
}

# The last command of a suite.
finish() { return $failed; }
