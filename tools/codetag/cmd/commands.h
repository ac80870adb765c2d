/* SPDX-License-Identifier: GPL-2.0 */
/* A subcommand is a file in this folder, and a line in list.h. */
#ifndef CODETAG_COMMANDS_H
#define CODETAG_COMMANDS_H

#include "input/options.h"

#define HEADING(text)
#define COMMAND(name) extern const struct command cmd_##name;
#include "cmd/list.h"
#undef COMMAND
#undef HEADING

#endif
