/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_TEST_HELPERS_H
#define _LATENCY_TEST_HELPERS_H

#include <kunit/test.h>

#include "../control/control.h"
#include "../proc/show.h"
#include "../record/record.h"

int tstat_test_init(struct kunit *test);
void tstat_test_exit(struct kunit *test);
int tstat_test_write(const char *commands);
const char *tstat_test_error(void);
struct latency_summary *tstat_test_row(struct kunit *test, const char *name);
void tstat_test_sum(struct latency_summary *summary, const char *name);
char *tstat_test_render(struct kunit *test, int (*show)(struct seq_buf *out));
bool tstat_test_is_ordered(const struct latency_summary *summary);

#define CONTROL(test, commands)							\
	KUNIT_ASSERT_EQ_MSG(test, tstat_test_write(commands), 0, "%s", tstat_test_error())

/* Within the 2% that the interface promises. */
#define EXPECT_NEAR(test, got, want)						\
	KUNIT_EXPECT_LE_MSG(test, abs_diff((u64)(got), (u64)(want)), div_u64(want, 50), \
			    "got %llu, want %llu", (u64)(got), (u64)(want))

#endif /* _LATENCY_TEST_HELPERS_H */
