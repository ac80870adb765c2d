# SPDX-License-Identifier: GPL-2.0
# The module's Kbuild includes this too, and sets tstat-src.

tstat-src ?= $(src)
include $(tstat-src)/host/Makefile

# The record path runs inside tracepoints and must not be traced itself.
ccflags-remove-$(CONFIG_FUNCTION_TRACER) += $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT := n

tstat-y := init.o
tstat-y += $(addprefix proc/, capture.o files.o marks.o pending.o pending_io.o pipe_readers.o \
	   show.o snapshot.o user_stacks.o)
tstat-y += $(addprefix control/, control.o later.o parse.o plan.o rule.o rules.o watchers.o words.o)

# A kind that is not built still has its descriptor, which says what it needs.
tstat-kinds := span wait sleep wakeup preempted throttled lock reclaim hardirq softirq call \
	       timer critical io request
tstat-y += $(patsubst %, sources/%.o, $(tstat-kinds) in_flight off_cpu off_cpu_account owner \
	   request_rows switches user_owner)
tstat-$(CONFIG_CODETAG_TIME_STATS_UPROBES) += sources/probe.o sources/probe_hit.o

tstat-y += $(addprefix record/, postpone.o reap.o record.o sweep.o)
tstat-$(CONFIG_MODULES) += record/modules.o
tstat-$(CONFIG_EVENT_TRACING) += record/trace.o record/trace_names.o

tstat-y += $(addprefix outliers/, fill.o print.o store.o whereabouts.o)

tstat-y += $(addprefix objects/, object.o path.o socket.o)

tstat-y += $(addprefix blame/, account.o actor.o cause.o cpu_log.o disk.o effort.o held.o \
	   history.o ledger.o quota.o request_watch.o samples.o sighting.o timeline.o)
tstat-$(CONFIG_CODETAG_TIME_STATS_SCHED) += blame/waker.o
tstat-$(CONFIG_CODETAG_TIME_STATS_IO) += blame/io_owner.o

tstat-y += $(addprefix user/, copy.o maps.o store.o)
tstat-y += $(addprefix core/, callsite.o clock.o counters.o culprit.o describe.o evict.o keyed.o \
	   kind.o mutex.o parts.o program_rows.o row.o shadow.o sites.o table.o task.o text.o)
tstat-$(CONFIG_CGROUPS) += core/cgroup.o

tstat-y += stack/trim.o stack/walk.o
tstat-$(CONFIG_UNWINDER_ORC) += stack/orc.o

tstat-y += host/tracepoint.o

ifeq ($(tstat-src),$(src))
obj-y += $(tstat-y) $(addprefix host/builtin/, build.o symbols.o task.o waits.o)
obj-$(CONFIG_CODETAG_TIME_STATS_SCHED) += host/builtin/quota.o
$(addprefix $(obj)/, $(filter %.o, $(obj-y))): $(obj)/features.h
obj-$(CONFIG_CODETAG_TIME_STATS_KUNIT_TEST) += tests/
else
tstat-y += $(addprefix host/module/, build.o quota.o symbols.o task.o waits.o)
tstat-$(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) += host/module/hooks.o
endif
