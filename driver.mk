# SPDX-License-Identifier: GPL-2.0
# Include this in a driver's Kbuild to use <linux/codetag_time_stats.h> with
# latency_stats.ko. On a kernel that has the framework built in, it does nothing.

ifndef CONFIG_CODETAG_TIME_STATS
codetag-dir := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
CODETAG_SYMVERS ?= $(codetag-dir)/Module.symvers

ccflags-y += -I$(codetag-dir)/include -idirafter $(codetag-dir)/kernel/latency/host/module/include
ccflags-y += -DCONFIG_CODETAG_TIME_STATS=1 -DCONFIG_CODETAG_TIME_STATS_DEFAULT_ON=1

# The module itself takes the flags from here too.
ifndef tstat-src
KBUILD_EXTRA_SYMBOLS += $(CODETAG_SYMVERS)
endif
endif
