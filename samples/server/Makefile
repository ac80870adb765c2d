# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds the sample server: in a copy of this folder with the installed library, and in the
# project's tree into build/samples/.

CFLAGS ?= -O2 -g -fomit-frame-pointer -Wall -Wextra

ifeq ($(wildcard ../../tools/libcodetag/codetag.h),)
O ?= .
CODETAG = $(shell pkg-config --cflags --libs codetag)
else
O ?= ../../build/samples
LIBRARY := ../../build/libcodetag/libcodetag.a
CODETAG = -I../../tools/libcodetag $(LIBRARY)
endif

$(O)/server: server.c Makefile $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $< $(CODETAG)

ifdef LIBRARY
$(LIBRARY): $(wildcard ../../tools/libcodetag/*.[ch])
	$(MAKE) -C ../../tools/libcodetag O=$(abspath $(@D))
endif
