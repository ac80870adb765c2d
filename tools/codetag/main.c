// SPDX-License-Identifier: GPL-2.0
/* codetag: from "something is slow" to a source line, a reason and a picture. */
#include "cmd/commands.h"
#include "input/borrowed-rules.h"
#include "output/file.h"

#define VERSION "1.1"

/* In the order of --help. */
static const struct group {
	const char *question;
	const struct command *commands[16];	/* with a NULL at the end */
} groups[] = {
	{ "What is slow, and why? Start here", { &cmd_why, &cmd_top, &cmd_report } },
	{ "What exactly happened?",
	  { &cmd_outliers, &cmd_pending, &cmd_reasons, &cmd_hist, &cmd_flow } },
	{ "How do I keep it, compare it or share it?",
	  { &cmd_record, &cmd_diff, &cmd_html, &cmd_export } },
	{ "Does it work on this kernel?", { &cmd_check } },
	{ "What is measured, and how do I change that?",
	  { &cmd_rules, &cmd_hold, &cmd_on, &cmd_off, &cmd_threshold, &cmd_split, &cmd_filter,
	    &cmd_probe, &cmd_unprobe, &cmd_forget, &cmd_reset, &cmd_enable, &cmd_disable } },
};

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		for (const struct command *const *command = groups[i].commands; *command; command++)
			if (streq((*command)->name, name))
				return *command;
	return NULL;
}

static int print_overview(void)
{
	puts("Usage: codetag [SUBCOMMAND] [OPTION...] [SELECTOR...] [-- COMMAND...]\n\n"
	     "Reads and steers the kernel's latency statistics.");
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		printf("\n%s\n", groups[i].question);
		for (const struct command *const *command = groups[i].commands; *command; command++)
			printf("  %-11s%s\n", (*command)->name, (*command)->summary);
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
	return output_close(opts, status);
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
