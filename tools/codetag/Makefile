# SPDX-License-Identifier: GPL-2.0
# make [O=DIR]                            builds DIR/codetag
# make install [PREFIX=DIR] [DESTDIR=DIR] installs it, its man page and its completion

O ?= ../../build/tool
# As elsewhere in the kernel's tools, a relative O starts where make was called.
ifeq ($(origin O),command line)
override O := $(if $(filter /%,$(O)),,$(or $(PWD),$(CURDIR))/)$(O)
endif
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES := capstone json-c libdw libelf libseccomp libtraceevent libtracefs libzstd ncursesw zlib
ifneq ($(MAKECMDGOALS),clean)
ifneq ($(shell $(PKG_CONFIG) --exists $(LIBRARIES) && echo found),found)
$(error codetag needs $(LIBRARIES): install what tools/codetag/packages lists)
endif
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES)))
LIBRARY_LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm -pthread
endif

WARNINGS := -Wall -Wextra -Wformat=2 -Wmissing-prototypes -Wshadow -Wstrict-prototypes \
	-Wdeclaration-after-statement -Wvla -Wno-missing-field-initializers -Wno-unused-parameter
TOOL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -iquote $(CURDIR) \
	-iquote $(O) -I $(CURDIR)/../../include/uapi $(LIBRARY_CFLAGS) $(WARNINGS)

# codetag check probes these, and looks for them in stacks, also once it is stripped.
EXPORTS := -Wl,--export-dynamic-symbol=codetag_check_lock,--export-dynamic-symbol=codetag_check_unlock

OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c */*.c))
EMBEDDED := $(patsubst data/%,$(O)/%.inc,$(wildcard data/*))

ifneq ($(V),1)
Q := @
endif

.PHONY: all install uninstall clean
.DELETE_ON_ERROR:

all: $(O)/codetag

$(O)/codetag: $(OBJECTS)
	@echo '  LINK    $(@F)'
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(EXPORTS) -o $@ $^ $(LIBRARY_LIBS)

# O has more than one spelling, so the dependencies name their object through it.
$(O)/%.o: %.c Makefile | $(EMBEDDED)
	@echo '  CC      $*.o'
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(TOOL_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -MT '$$(O)/$*.o' -c -o $@ $<

# A file's bytes, each with a comma after it.
$(EMBEDDED): $(O)/%.inc: data/% Makefile | $(O)
	$(Q)od -An -v -tx1 $< | sed "s/ \(..\)/'\\\\x\1',/g" >$@

$(O):
	$(Q)mkdir -p $@

install: $(O)/codetag
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/codetag"
	install -D -m 644 codetag.1 "$(DESTDIR)$(MANDIR)/man1/codetag.1"
	install -D -m 644 codetag.bash "$(DESTDIR)$(COMPLETIONDIR)/codetag"

uninstall:
	$(RM) "$(DESTDIR)$(BINDIR)/codetag" "$(DESTDIR)$(MANDIR)/man1/codetag.1" \
		"$(DESTDIR)$(COMPLETIONDIR)/codetag"

clean:
	$(RM) $(O)/codetag $(OBJECTS) $(OBJECTS:.o=.d) $(EMBEDDED)

-include $(OBJECTS:.o=.d)
