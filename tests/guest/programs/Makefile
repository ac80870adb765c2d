# SPDX-License-Identifier: GPL-2.0
# Programs for the guests. For another architecture, the caller sets CC and BUILD.
top := $(abspath ../../..)
BUILD := $(top)/build
out := $(BUILD)/guest-programs
library := $(BUILD)/libcodetag/libcodetag.a

CFLAGS := -O2 -g -Wall -Werror -pthread -D_GNU_SOURCE
CFLAGS += -I$(top)/tools/libcodetag -I$(top)/include/uapi

all: $(out)/app $(out)/fuzz

$(out)/%: %.c $(library)
	@mkdir -p $(out)
	$(CC) $(CFLAGS) -o $@.$$$$ $^ && mv $@.$$$$ $@

$(library): FORCE
	@$(MAKE) -s -C $(top)/tools/libcodetag O=$(@D) >&2

.PHONY: all FORCE
