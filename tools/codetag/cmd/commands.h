/* SPDX-License-Identifier: GPL-2.0 */
/* A subcommand is a file in this folder, a name here, and a place in a group of main.c. */
#ifndef CODETAG_COMMANDS_H
#define CODETAG_COMMANDS_H

#include "input/options.h"

extern const struct command cmd_check, cmd_diff, cmd_export, cmd_flow, cmd_hist, cmd_hold, cmd_html,
	cmd_outliers, cmd_pending, cmd_reasons, cmd_record, cmd_report, cmd_rules, cmd_top, cmd_why;
/* In control.c. */
extern const struct command cmd_disable, cmd_enable, cmd_filter, cmd_forget, cmd_off, cmd_on,
	cmd_probe, cmd_reset, cmd_split, cmd_threshold, cmd_unprobe;

#endif
