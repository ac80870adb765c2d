// SPDX-License-Identifier: GPL-2.0
/* The control grammar: as people type it, as they mistype it, and fuzzed. */
#include <linux/delay.h>
#include <linux/prandom.h>

#include "../control/parse.h"
#include "../control/rules.h"
#include "../sources/kinds.h"
#include "helpers.h"

static const char *const spellings[][2] = {
	{ "module my-mod kind wait threshold 10ms", "module my_mod kind wait threshold 10ms" },
	{ "\tKIND  Wait\tOFF \r\n\r\n", "kind wait off" },
	{ "\xef\xbb\xbf# note; on\n;; func f* on # off", "func f* on" },
	{ "threshold 1.5s", "threshold 1500ms" },
	{ "threshold 0.25US", "threshold 250ns" },
	{ "threshold 010us", "threshold 10us" },
	{ "threshold 0ns", "threshold 0s" },
	{ "threshold 1.5 min", "threshold 90s" },
	{ "func 'f*()' module a.ko.xz file ./a.c:7 on", "file a.c line 7 func f* module a on" },
	{ "name \"'a; b\" off", "name \\047a\\073\\040b off" },
	{ "name on off", "name on off" },
	{ "name a\\040b\\073\\043\\134 split task", "name a\\040b\\073\\043\\134 split task" },
	{ "name \\000 split OFF", "name \\000 split off" },
	{ "line 7-7 file a.c split cpu", "file a.c line 7 split cpu" },
	{ "module [a-c]-* line 5-90 filter cpu 0", "line 5-90 module [a-c]_* filter cpu 0" },
	{ "split COMM", "split comm" },
	{ "name n split blame", "name n split blame" },
	{ "hold; func f off", "" },
	{ "filter pid 32000", "filter pid 32000" },
	{ "off; threshold 1s; on; forget; func f off", "func f off" },
	{ "func f off; defaults; func g off; func g on; reset", "func g on" },
};

static const char *const mistakes[][2] = {
	{ "enabel", "'enabel'" },
	{ "kind wait", "'wait'" },
	{ "kind spam on", "'spam'" },
	{ "kind wait kind span on", "'kind'" },
	{ "kind wait enable", "'enable'" },
	{ "file", "'file'" },
	{ "on off", "'off'" },
	{ "threshold 10", "'10'" },
	{ "threshold 10 m", "'m'" },
	{ "module ext4,xfs on", "'ext4,xfs'" },
	{ "func 'f on", "''f'" },
	{ "threshold -1ms", "'-1ms'" },
	{ "threshold 1,5s", "'1,5s'" },
	{ "threshold 9223372037s", "'9223372037s'" },
	{ "threshold 18446744073709551617ns", "'18446744073709551617ns'" },
	{ "line 9-3 on", "'9-3'" },
	{ "line 4294967297 on", "'4294967297'" },
	{ "line 0x10 on", "'0x10'" },
	{ "split", "'split'" },
	{ "split cgroup deep", "'deep'" },
	{ "split blame task", "'task'" },
	{ "split blame cgroup x", "'x'" },
	{ "probe", "'probe'" },
	{ "kind call probe f", "'probe'" },
	{ "unprobe never", "'never'" },
	{ "hold on", "'on'" },
	{ "filter pid 0", "'0'" },
	{ "filter cpu 99999", "'99999'" },
	{ "filter cpu ,", "','" },
	{ "limit 5M", "'5M'" },
	{ "limit memory 5X", "'5X'" },
	{ "limit memory 99999999999999G", "'99999999999999G'" },
	{ "name a\\9 on", "'a\\1349'" },
	{ "name a\\000b on", "'a\\134000b'" },
	{ "\x1b[31m", "'\\033[31m'" },
};

/* The rules in force, without the comments. */
static char *rules_text(struct kunit *test)
{
	char *text = tstat_test_render(test, tstat_show_control), *comment, *end;

	while ((comment = strstr(text, " #"))) {
		end = strchr(comment, '\n');
		end += !end[1];
		memmove(comment, end, strlen(end) + 1);
	}
	return text;
}

static void commands_read_back_in_one_spelling(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(spellings); i++) {
		CONTROL(test, "defaults");
		CONTROL(test, spellings[i][0]);
		KUNIT_EXPECT_STREQ(test, rules_text(test), spellings[i][1]);
	}
}

static void a_mistake_is_named_and_changes_nothing(struct kunit *test)
{
	char commands[128];
	unsigned int i;

	CONTROL(test, "func kept off");
	code_tag_time_stats_record(1, "kept");
	for (i = 0; i < ARRAY_SIZE(mistakes); i++) {
		snprintf(commands, sizeof(commands), "defaults;reset;disable;%s", mistakes[i][0]);
		KUNIT_EXPECT_EQ_MSG(test, tstat_test_write(commands), -EINVAL, "%s", commands);
		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(tstat_test_error(), mistakes[i][1]),
					  "%s", tstat_test_error());
		KUNIT_EXPECT_NOT_NULL(test, strstr(tstat_test_error(), "expected"));
	}
	KUNIT_EXPECT_STREQ(test, rules_text(test), "func kept off");
	KUNIT_EXPECT_EQ(test, tstat_test_row(test, "kept")->count, 1);
	KUNIT_EXPECT_NE(test, code_tag_time_stats_now(), 0);
}

static noinline u64 count_after_hit(struct kunit *test)
{
	code_tag_time_stats_record(100, "ruled");
	return tstat_test_row(test, "ruled")->count;
}

static void the_last_matching_rule_wins(struct kunit *test)
{
	CONTROL(test, "name rul* off; file control_test.c on");
	KUNIT_EXPECT_EQ(test, count_after_hit(test), 1);
	CONTROL(test, "name rul* off");
	KUNIT_EXPECT_EQ(test, count_after_hit(test), 1);
	CONTROL(test, "name ruled func other on; name ruled module * on; name ruled line 1 on");
	KUNIT_EXPECT_EQ(test, count_after_hit(test), 1);
	CONTROL(test, "name rul* forget");
	KUNIT_EXPECT_EQ(test, count_after_hit(test), 2);
	CONTROL(test, "file kernel/*/tests/*.c kind span off");
	KUNIT_EXPECT_EQ(test, count_after_hit(test), 2);
}

static void only_a_longer_event_is_an_outlier(struct kunit *test)
{
	u64 outliers = tstat_counter_read(TSTAT_OUTLIERS);

	CONTROL(test, "name ruled threshold 100ns");
	count_after_hit(test);
	KUNIT_EXPECT_EQ(test, tstat_counter_read(TSTAT_OUTLIERS), outliers);
	CONTROL(test, "name ruled threshold 99ns");
	count_after_hit(test);
	KUNIT_EXPECT_EQ(test, tstat_counter_read(TSTAT_OUTLIERS), outliers + 1);
	KUNIT_EXPECT_NOT_NULL(test, strstr(tstat_test_render(test, tstat_show_outliers),
					   " func=count_after_hit name=ruled stack="));
}

static void a_held_rule_is_its_holders_alone(struct kunit *test)
{
	struct tstat_writer first = { }, second = { };
	char hold[][32] = { "hold; name ruled off", "hold; name ruled off" };

	KUNIT_ASSERT_EQ(test, tstat_control_write(&first, hold[0], strlen(hold[0])), 0);
	KUNIT_EXPECT_EQ(test, tstat_control_write(&second, hold[1], strlen(hold[1])), 0);
	CONTROL(test, "name ruled forget; func kept off");
	KUNIT_EXPECT_EQ(test, tstat_rules_in_force()->count, 3);

	tstat_control_close(&first);
	KUNIT_EXPECT_EQ(test, count_after_hit(test), 0);
	tstat_control_close(&second);
	KUNIT_EXPECT_EQ(test, count_after_hit(test), 1);
	KUNIT_EXPECT_STREQ(test, rules_text(test), "func kept off");
}

static void every_rule_can_be_replaced_at_the_limit(struct kunit *test)
{
	char *buf = kunit_kmalloc(test, TSTAT_MAX_WRITE, GFP_KERNEL);
	struct seq_buf all;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, buf);
	all = tstat_text_in(buf, TSTAT_MAX_WRITE);
	for (i = 1; i <= TSTAT_MAX_RULES; i++)
		seq_buf_printf(&all, "line %d threshold 1s\n", i);
	for (i = 0; i < 3; i++)
		CONTROL(test, buf);

	KUNIT_EXPECT_EQ(test, tstat_test_write("line 9999 off"), -EINVAL);
	KUNIT_EXPECT_NOT_NULL(test, strstr(tstat_test_error(), "too many rules"));
	KUNIT_EXPECT_EQ(test, tstat_rules_in_force()->count, TSTAT_MAX_RULES);
	CONTROL(test, "line 1 forget; line 9999 off");
}

static void a_missing_kind_names_its_option(struct kunit *test)
{
	if (IS_ENABLED(CONFIG_CODETAG_TIME_STATS_CRITICAL))
		kunit_skip(test, "this kernel has every kind");

	KUNIT_EXPECT_EQ(test, tstat_test_write("kind irqsoff on"), -EINVAL);
	KUNIT_EXPECT_NOT_NULL(test, strstr(tstat_test_error(),
					   "CONFIG_CODETAG_TIME_STATS_CRITICAL"));
}

/* Probes come back one by one, and the first must not take an old stamp for its own. */
static void no_stamp_counts_while_probes_are_away(struct kunit *test)
{
	u64 stamp;

	if (!IS_ENABLED(CONFIG_CODETAG_TIME_STATS_SCHED))
		kunit_skip(test, "needs CONFIG_CODETAG_TIME_STATS_SCHED");

	CONTROL(test, "kind sleep on");
	stamp = code_tag_time_stats_now();
	KUNIT_EXPECT_TRUE(test, tstat_stamp_is_current(&tstat_sleep_kind, stamp));
	CONTROL(test, "disable");
	KUNIT_EXPECT_FALSE(test, tstat_stamp_is_current(&tstat_sleep_kind, stamp));
	fsleep(100);
	CONTROL(test, "enable");
	KUNIT_EXPECT_FALSE(test, tstat_stamp_is_current(&tstat_sleep_kind, stamp));
}

#define PICK(rnd, array)	((array)[prandom_u32_state(rnd) % ARRAY_SIZE(array)])

/* Random words, or a good command with a few bytes changed. */
static void make_fuzz(struct rnd_state *rnd, struct seq_buf *input)
{
	static const char *const words[] = {
		"file", "line", "func", "module", "name", "kind", "on", "off", "threshold", "split",
		"filter", "cpu", "task", "cgroup", "pid", "forget", "reset", "limit", "memory", "*",
		"wait", "1", "0-1", "5ms", "1.", "/a/../b/", "[", "\\", "\\377", ";", "#", "\n",
		"-", "comm", "blame", "hold", "unprobe", "later", "'", "\"",
		"[^a]", "a.c:1", "a.ko",
	};
	unsigned int n = 1 + prandom_u32_state(rnd) % 6;

	if (prandom_u32_state(rnd) % 2) {
		while (n--)
			seq_buf_printf(input, "%s ", PICK(rnd, words));
		return;
	}
	seq_buf_puts(input, PICK(rnd, spellings)[0]);
	for (n /= 2; n; n--)
		input->buffer[prandom_u32_state(rnd) % input->len] = prandom_u32_state(rnd);
}

/* Writes the rules among the commands of @input to @out. */
static int parse_and_print(struct seq_buf *input, struct seq_buf *out)
{
	struct tstat_rule *rule, *next;
	LIST_HEAD(commands);
	int err = tstat_parse(input->buffer, input->len, true, &commands, out);

	list_for_each_entry_safe(rule, next, &commands, link) {
		if (!err && rule->action < TSTAT_NR_SETTINGS) {
			tstat_put_rule(out, rule);
			seq_buf_puts(out, "\n");
		}
		tstat_rule_put(rule);
	}
	return err;
}

static void fuzzed_input_is_refused_or_reads_back(struct kunit *test)
{
	static char raw[256], once[512], twice[512], saved[512];
	unsigned int round, accepted = 0, refused = 0;
	struct rnd_state rnd;
	const char *c;

	prandom_seed_state(&rnd, 2026);
	for (round = 0; round < 20000; round++) {
		struct seq_buf input = tstat_text_in(raw, sizeof(raw));
		struct seq_buf first = tstat_text_in(once, sizeof(once));
		struct seq_buf second = tstat_text_in(twice, sizeof(twice));
		int err;

		make_fuzz(&rnd, &input);
		err = parse_and_print(&input, &first);
		if (err) {
			KUNIT_ASSERT_EQ(test, err, -EINVAL);
			KUNIT_ASSERT_NOT_NULL(test, strstr(once, "expected"));
			for (c = once; *c >= ' ' && *c <= '~'; c++)
				;
			KUNIT_ASSERT_EQ_MSG(test, *c, 0, "round %u: unprintable error", round);
			refused++;
			continue;
		}
		strscpy(saved, once);
		KUNIT_ASSERT_EQ_MSG(test, parse_and_print(&first, &second), 0, "%s", saved);
		KUNIT_ASSERT_STREQ(test, twice, saved);
		accepted++;
		cond_resched();
	}
	KUNIT_EXPECT_GT(test, accepted, 1000);
	KUNIT_EXPECT_GT(test, refused, 1000);
}

static void fuzzed_writes_apply_whole_or_not_at_all(struct kunit *test)
{
	struct rnd_state rnd;
	unsigned int round;
	char raw[256];

	prandom_seed_state(&rnd, 612);
	for (round = 0; round < 200; round++) {
		struct seq_buf input = tstat_text_in(raw, sizeof(raw));
		const char *before = rules_text(test);

		make_fuzz(&rnd, &input);
		if (tstat_test_write(input.buffer))
			KUNIT_ASSERT_STREQ(test, rules_text(test), before);
	}
}

static struct kunit_case control_cases[] = {
	KUNIT_CASE_SLOW(commands_read_back_in_one_spelling),
	KUNIT_CASE(a_mistake_is_named_and_changes_nothing),
	KUNIT_CASE(the_last_matching_rule_wins),
	KUNIT_CASE(only_a_longer_event_is_an_outlier),
	KUNIT_CASE(a_held_rule_is_its_holders_alone),
	KUNIT_CASE(every_rule_can_be_replaced_at_the_limit),
	KUNIT_CASE(a_missing_kind_names_its_option),
	KUNIT_CASE(no_stamp_counts_while_probes_are_away),
	KUNIT_CASE_SLOW(fuzzed_input_is_refused_or_reads_back),
	KUNIT_CASE_SLOW(fuzzed_writes_apply_whole_or_not_at_all),
	{ }
};

static struct kunit_suite control_suite = {
	.name = "latency_control",
	.init = tstat_test_init,
	.exit = tstat_test_exit,
	.test_cases = control_cases,
};

kunit_test_suite(control_suite);
