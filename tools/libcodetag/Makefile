# SPDX-License-Identifier: GPL-2.0 OR MIT
# make [O=DIR]                                         builds libcodetag.a and libcodetag.so in DIR
# make install [PREFIX=DIR] [LIBDIR=DIR] [DESTDIR=DIR] installs them, and what a program needs

O ?= ../../build/libcodetag
# As elsewhere in the kernel's tools, a relative O starts where make was called.
ifeq ($(origin O),command line)
override O := $(if $(filter /%,$(O)),,$(or $(PWD),$(CURDIR))/)$(O)
endif
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
EXAMPLEDIR ?= $(PREFIX)/share/doc/libcodetag-dev/examples

CFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^.define VERSION "\(.*\)"/\1/p' ../codetag/main.c)
SONAME := libcodetag.so.1
LIBRARY_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I../../include/uapi \
	-fPIC -fno-plt -pthread -Wall -Wextra -Wmissing-prototypes -Wshadow
# The kernel goes on reading each thread's variable, so dlclose() must leave it in place.
LIBRARY_LDFLAGS := -shared -pthread -Wl,-soname,$(SONAME),-z,nodelete,-z,defs,-z,relro,-z,now

OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c))
LIBRARIES := $(addprefix $(O)/,libcodetag.a libcodetag.so $(SONAME))
ALIASES := $(patsubst %,code_tag_time_stats_%.3,start label finish now)
EXAMPLE := Makefile server.c

ifneq ($(V),1)
Q := @
endif

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: $(LIBRARIES)

$(O)/%.o: %.c $(wildcard *.h) ../../include/uapi/linux/codetag_request.h Makefile
	@echo '  CC      $*.o'
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(LIBRARY_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(O)/libcodetag.a: $(OBJECTS)
	@echo '  AR      $(@F)'
	$(Q)$(RM) $@
	$(Q)$(AR) rcs $@ $^

$(O)/$(SONAME): $(OBJECTS)
	@echo '  LINK    $(@F)'
	$(Q)$(CC) $(CFLAGS) $(LIBRARY_LDFLAGS) $(LDFLAGS) -o $@ $^

$(O)/libcodetag.so: $(O)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

install: all
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(O)/libcodetag.a $(O)/$(SONAME)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libcodetag.so"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" codetag.h
	sed -e '/^#/d' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
		-e '/dir=/s/ /\\ /g' -e 's|@VERSION@|$(VERSION)|' codetag.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/codetag.pc"
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man3" codetag.h.3
	for page in $(ALIASES); do ln -sf codetag.h.3 "$(DESTDIR)$(MANDIR)/man3/$$page"; done
	install -D -m 644 -t "$(DESTDIR)$(EXAMPLEDIR)" $(addprefix ../../samples/server/,$(EXAMPLE))

uninstall:
	$(RM) $(patsubst %,"$(DESTDIR)$(LIBDIR)/%",$(notdir $(LIBRARIES)) pkgconfig/codetag.pc) \
		$(patsubst %,"$(DESTDIR)$(MANDIR)/man3/%",codetag.h.3 $(ALIASES)) \
		$(patsubst %,"$(DESTDIR)$(EXAMPLEDIR)/%",$(EXAMPLE)) \
		"$(DESTDIR)$(INCLUDEDIR)/codetag.h"

clean:
	$(RM) $(LIBRARIES) $(OBJECTS)
