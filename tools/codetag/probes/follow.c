// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/follow.h"
#include "proc/live.h"
#include "util/text.h"
#include "util/units.h"

/* In checks. A failure may pass while the file stays as it is, as when its debug package comes. */
#define LONGEST_PAUSE 64

struct followed_probe {
	char *name;
	struct stat file;	/* as it was last tried; zeroed if it was missing */
	struct strbuf warning;	/* empty unless that try failed */
	unsigned int pause, checks_left;
	bool is_listed, lacks_places;
};

static struct followed_probe *find_or_add(struct follower *follower, const char *name)
{
	struct followed_probe *probe;

	for (size_t i = 0; i < follower->count; i++)
		if (streq(follower->probes[i].name, name))
			return &follower->probes[i];
	probe = push(follower->probes, follower->count);
	*probe = (struct followed_probe){ .name = must(strdup(name)), .file.st_size = -1 };
	return probe;
}

void follower_note(struct follower *follower, const struct placement *placement)
{
	find_or_add(follower, placement->probe)->file = placement->file;
}

static bool is_same_build(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static void note_failure(struct followed_probe *probe)
{
	if (probe_lacks_program(probe->name))
		set_failure("'probe %s' waits for its program, which does not exist now",
			    probe->name);
	if (!streq(strbuf_text(&probe->warning), failure()))
		warn("warning: %s", failure());
	strbuf_reset(&probe->warning);
	strbuf_puts(&probe->warning, failure());
	probe->pause = clamp_u64(2ULL * probe->pause, 1, LONGEST_PAUSE);
	probe->checks_left = probe->pause;
}

static void check(struct followed_probe *probe, int control)
{
	struct placement placement;
	struct stat file = {};
	int ret;

	stat(probe_path(probe->name).text, &file);
	if (!is_same_build(&file, &probe->file))
		probe->pause = 0;
	else if (probe->warning.len ? --probe->checks_left : !probe->lacks_places)
		return;
	probe->file = file;
	ret = placement_find(&placement, probe->name) ?: placement_give(&placement, control);
	if (ret) {
		/* Its holder may have taken the rule away since that was listed. */
		if (ret != -ENOENT)
			note_failure(probe);
	} else if (probe->warning.len) {
		warn("%s is probed now", probe->name);
		strbuf_reset(&probe->warning);
	}
	placement_release(&placement);
}

struct filename probe_of_rule(const struct listed_rule *rule)
{
	const char *word = after_prefix(rule->command, "probe ");
	struct filename name = {};
	struct strbuf raw = {};

	if (!word || *word != '/')
		return name;
	name = filename_of("%.*s", (int)(skip_word(word) - word), word);
	text_decode(&raw, name.text, DECODE_BYTES);
	name = filename_of("%s", raw.data);
	strbuf_release(&raw);
	return name;
}

static void note_rule(struct follower *follower, const struct listed_rule *rule)
{
	struct filename name = probe_of_rule(rule);
	pid_t holder = follower->only_held_by;
	struct followed_probe *probe;

	if (!*name.text || (holder && !streq(or_empty(rule->held_pid), format_count(holder).text)))
		return;
	probe = find_or_add(follower, name.text);
	probe->is_listed = true;
	probe->lacks_places = rule->is_for_later;
}

static void forget_unlisted(struct follower *follower)
{
	size_t kept = 0;

	for (size_t i = 0; i < follower->count; i++) {
		struct followed_probe *probe = &follower->probes[i];

		if (probe->is_listed) {
			probe->is_listed = false;
			follower->probes[kept++] = *probe;
		} else {
			free(probe->name);
			strbuf_release(&probe->warning);
		}
	}
	follower->count = kept;
}

void follower_check(struct follower *follower, int control)
{
	struct listed_rule rule;
	struct lines lines;

	if (live_open_lines(&lines, follower->dir, "control"))
		return;
	while (control_next(&lines, &rule) > 0)
		note_rule(follower, &rule);
	lines_close(&lines);
	forget_unlisted(follower);
	for (size_t i = 0; i < follower->count; i++)
		check(&follower->probes[i], control);
}

void follower_release(struct follower *follower)
{
	if (follower->child > 0) {
		kill(follower->child, SIGKILL);
		waitpid(follower->child, NULL, 0);
	}
	forget_unlisted(follower);
	free(follower->probes);
	*follower = (struct follower){};
}

/* It must not keep the parent's rules, so it drops @held for a descriptor of its own. */
void follower_start(struct follower *follower, int held)
{
	pid_t parent = getpid();
	int control;

	follower->only_held_by = parent;
	follower->child = fork();
	if (follower->child < 0)
		warn("warning: upgrades will not be followed: %s", strerror(errno));
	if (follower->child)
		return;
	close(held);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	control = control_open(follower->dir);
	while (control >= 0 && getppid() == parent) {
		sleep(FOLLOW_INTERVAL_NS / NSEC_PER_SEC);
		follower_check(follower, control);
	}
	_exit(0);
}

static bool runs_hold(const char *dir, const char *pid)
{
	char words[PATH_MAX];
	size_t len = read_start(filename_of("%s/../%s/cmdline", dir, pid).text, words,
				sizeof(words));

	return len && strlen(words) < len && streq(words + strlen(words) + 1, "hold");
}

static bool is_followed(const struct listed_rule *rule, const void *dir)
{
	return rule->held_pid && runs_hold(dir, rule->held_pid);
}

bool probes_are_followed(const char *dir)
{
	return control_has_rule(dir, is_followed, dir);
}
