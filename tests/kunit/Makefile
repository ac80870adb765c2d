# SPDX-License-Identifier: GPL-2.0
obj-y += helpers.o tally_test.o timeline_test.o span_test.o concurrency_test.o ownership_test.o
obj-y += control_test.o effort_test.o
