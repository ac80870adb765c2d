// SPDX-License-Identifier: GPL-2.0
#include "model/selector.h"
#include "proc/control.h"
#include "proc/holders.h"
#include "proc/live.h"
#include "util/units.h"

/* What a rule does to the state of kinds. */
struct effect {
	u64 kinds;
	bool on;
	bool whole;		/* it reaches every row of those kinds */
};

static struct effect effect_of(char *command)
{
	struct effect effect = { .on = true, .whole = true };
	char *rest, *word = strtok_r(command, " ", &rest);
	const char *glob = NULL;

	for (; word && selector_is_keyword(word); word = strtok_r(NULL, " ", &rest)) {
		const char *value = strtok_r(NULL, " ", &rest);

		if (streq(word, "kind"))
			glob = value;
		else
			effect.whole = false;
	}
	if (streq(or_empty(word), "on"))
		effect.kinds = glob ? kinds_matching(glob) : kinds_with_file();
	if (streq(or_empty(word), "off"))
		return (struct effect){ kinds_matching(glob ?: "*"), false, effect.whole };
	if (streq(or_empty(word), "probe"))
		return (struct effect){ kinds_matching(*rest == '/' ? "request" : "call"), true };
	return effect;
}

static struct holding *holding_of(struct snapshot *snap, u64 pid)
{
	struct holding *holding;

	for (size_t i = 0; i < snap->nr_holdings; i++)
		if (snap->holdings[i].pid == pid)
			return &snap->holdings[i];
	holding = append_holding(snap);
	holding->pid = pid;
	return holding;
}

int holders_read(struct snapshot *snap, const char *dir)
{
	u64 on_anyway = kinds_with_file(), pid;
	struct listed_rule rule;
	struct lines lines;
	int ret;

	/* A copy of the kernel's files need not have this one. */
	if (!live_has(dir, "control"))
		return 0;
	if (live_open_lines(&lines, dir, "control"))
		return -1;
	while ((ret = control_next(&lines, &rule)) > 0) {
		struct effect effect = effect_of(arena_strdup(&snap->arena, rule.command));

		if (!rule.held_pid && effect.whole)
			on_anyway = (on_anyway & ~effect.kinds) | (effect.on ? effect.kinds : 0);
		else if (rule.held_pid && effect.on && parse_u64(rule.held_pid, &pid))
			holding_of(snap, pid)->kinds |= effect.kinds;
	}
	for (size_t i = 0; i < snap->nr_holdings; i++)
		snap->holdings[i].kinds &= ~on_anyway;
	lines_close(&lines);
	return ret;
}
