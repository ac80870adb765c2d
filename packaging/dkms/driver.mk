# SPDX-License-Identifier: GPL-2.0
# Include this in a driver's Kbuild, to build it against the installed latency_stats.

CODETAG_SYMVERS ?= /var/lib/dkms/codetag/@VERSION@/$(KERNELRELEASE)/$(shell uname -m)/module/Module.symvers

# A kernel that has the framework built in needs nothing from here.
ifndef CONFIG_CODETAG_TIME_STATS
ifeq ($(wildcard $(CODETAG_SYMVERS)),)
$(warning latency_stats is not built for $(KERNELRELEASE); \
	run: dkms install codetag/@VERSION@ -k $(KERNELRELEASE))
endif
include /usr/src/codetag-@VERSION@/driver.mk
endif
