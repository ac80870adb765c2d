// SPDX-License-Identifier: GPL-2.0
/* codetag: from "something is slow" to a source line, a reason and a picture. */
#include "cmd/commands.h"
#include "input/borrowed-rules.h"
#include "output/file.h"

#define VERSION "1.1"

static const struct {
	const char *heading;
	const struct command *command;
} list[] = {
#define HEADING(text) { .heading = (text) },
#define COMMAND(name) { .command = &cmd_##name },
#include "cmd/list.h"
};

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		if (list[i].command && streq(list[i].command->name, name))
			return list[i].command;
	return NULL;
}

static int print_overview(void)
{
	puts("Usage: codetag [SUBCOMMAND] [OPTION...] [SELECTOR...] [-- COMMAND...]\n\n"
	     "Reads and steers the kernel's latency statistics.");
	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		if (list[i].command)
			printf("  %-11s%s\n", list[i].command->name, list[i].command->summary);
		else
			printf("\n%s\n", list[i].heading);
	}
	puts("\nSee codetag SUBCOMMAND --help, or man codetag.");
	return 0;
}

static int run_command(const struct command *command, int argc, char **argv)
{
	struct options *opts = options_parse(command, argc, argv);
	int status;

	if (!opts)
		return -1;
	if (has_option(opts, OPT_HELP)) {
		options_help(command);
		return 0;
	}
	if (!command->opens_output && output_open(opts))
		return -1;
	status = command->run(opts);
	rules_return();
	if (status >= 0)
		return output_commit(opts) ?: status;
	output_discard(opts);
	return -1;
}

static int dispatch(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "";
	const struct command *command = find_command(word);

	if (command)
		return run_command(command, argc - 1, argv + 1);
	if (streq(word, "--version")) {
		puts("codetag " VERSION);
		return 0;
	}
	if (streq(word, "help") || streq(word, "--help") || streq(word, "-h")) {
		command = argc > 2 ? find_command(argv[2]) : NULL;
		if (!command)
			return print_overview();
		options_help(command);
		return 0;
	}
	if (*word && *word != '-' && !selector_is_keyword(word))
		return fail("'%s' is neither a subcommand nor a selector"
			    CURE("see codetag --help"), word);
	return run_command(&cmd_report, argc, argv);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (status >= 0)
		return status;
	warn("%s", failure());
	return EXIT_ERROR;
}
