# SPDX-License-Identifier: GPL-2.0

# The record path runs inside tracepoints and must not be traced itself.
ccflags-remove-$(CONFIG_FUNCTION_TRACER) += $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT := n

obj-y += core.o clock.o kinds.o row.o sites.o keyed.o parts.o
obj-y += record.o outliers.o stack.o
obj-y += parse.o rules.o control.o
obj-y += text.o snapshot.o show.o pending.o proc.o
obj-$(CONFIG_MODULES) += module.o
obj-$(CONFIG_EVENT_TRACING) += trace.o

# The sources of events.
obj-y += span.o
obj-$(CONFIG_CODETAG_TIME_STATS_WAITS) += wait.o
obj-$(CONFIG_CODETAG_TIME_STATS_SCHED) += sleep.o sleeper.o wakeup.o
obj-$(CONFIG_CODETAG_TIME_STATS_CRITICAL) += critical.o
obj-$(CONFIG_CODETAG_TIME_STATS_TIMERS) += timer.o

obj-$(CONFIG_CODETAG_TIME_STATS_KUNIT_TEST) += tests/
