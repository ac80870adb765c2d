# SPDX-License-Identifier: GPL-2.0
# The module's Kbuild includes this too, and sets tstat-src.

tstat-src ?= $(src)
include $(tstat-src)/host/Makefile

# The record path runs inside tracepoints and must not be traced itself.
ccflags-remove-$(CONFIG_FUNCTION_TRACER) += $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT := n

tstat-y := init.o
tstat-y += $(addprefix proc/, capture.o files.o pending.o readers.o show.o snapshot.o)
tstat-y += $(addprefix control/, control.o later.o parse.o plan.o rule.o rules.o watchers.o words.o)

# A kind that is not built still has its descriptor, which says what it needs.
tstat-kinds := span wait sleep wakeup preempted throttled lock reclaim hardirq softirq call \
	       timer critical
tstat-y += $(patsubst %, sources/%.o, $(tstat-kinds) held owner quota stay user_owner)
tstat-$(CONFIG_CODETAG_TIME_STATS_SCHED) += sources/runs.o sources/waker.o

tstat-y += $(addprefix core/, blame.o callsite.o clock.o counters.o evict.o history.o keyed.o \
	   kind.o lock.o outlier.o outliers.o parts.o record.o row.o shadow.o sites.o stack.o text.o)
tstat-$(CONFIG_MODULES) += core/modules.o
tstat-$(CONFIG_CGROUPS) += core/cgroup.o
tstat-$(CONFIG_EVENT_TRACING) += core/trace.o

tstat-y += host/tracepoint.o host/walk.o
tstat-$(CONFIG_UNWINDER_ORC) += host/orc.o

ifeq ($(tstat-src),$(src))
obj-y += $(tstat-y) $(addprefix host/builtin/, build.o symbols.o task.o)
obj-$(CONFIG_CODETAG_TIME_STATS_WAITS) += sources/wait_tags.o
obj-$(CONFIG_CODETAG_TIME_STATS_SCHED) += host/builtin/quota.o
obj-$(CONFIG_CODETAG_TIME_STATS_KUNIT_TEST) += tests/
else
tstat-y += sources/wait_hooks.o $(addprefix host/module/, build.o hooks.o quota.o symbols.o task.o)
endif
