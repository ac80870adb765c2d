# SPDX-License-Identifier: GPL-2.0
# latency_stats.ko, for a kernel without our patches. "make module" builds it.

obj-m := latency_stats.o

ifdef CONFIG_CODETAG_TIME_STATS
latency_stats-y := kernel/latency/host/module/builtin_already.o
else
tstat-options := WAITS SCHED STALLS TIMERS $(if $(CONFIG_KRETPROBES),CALLS) $(if $(CONFIG_BLOCK),IO)
tstat-options += $(if $(CONFIG_UPROBES),UPROBES)
CONFIG_CODETAG_TIME_STATS_SCHED := y
CONFIG_CODETAG_TIME_STATS_IO := $(CONFIG_BLOCK)
CONFIG_CODETAG_TIME_STATS_UPROBES := $(CONFIG_UPROBES)
tstat-src := $(src)/kernel/latency
include $(tstat-src)/Makefile
include $(src)/driver.mk

ccflags-y += $(patsubst %, -DCONFIG_CODETAG_TIME_STATS_%=1, $(tstat-options))
ccflags-y += -I$(src)/include/uapi -include $(tstat-src)/host/module/backports.h

latency_stats-y := $(addprefix kernel/latency/, $(tstat-y))
latency_stats-y += $(addprefix lib/latency/, pool.o summary.o tally.o work.o)
$(addprefix $(obj)/, $(latency_stats-y)): $(obj)/features.h
endif
