# SPDX-License-Identifier: GPL-2.0

# Events are added from inside tracepoints.
ccflags-remove-$(CONFIG_FUNCTION_TRACER) += $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT := n

obj-y += pool.o summary.o tally.o work.o
