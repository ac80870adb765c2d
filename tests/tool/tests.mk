# SPDX-License-Identifier: GPL-2.0
# Read after the tool's Makefile, in its folder: the test programs, and clang-tidy.

TESTS := ../../tests/tool
EVENTS := $(O)/flow-events.o $(O)/why-events.o
REPLAYS := $(O)/flow-replay $(O)/why-replay
CORE := $(filter-out $(O)/main.o,$(OBJECTS)) $(EVENTS)
FUZZERS := $(patsubst $(TESTS)/fuzz/%.c,$(O)/fuzz-%,$(wildcard $(TESTS)/fuzz/*.c))
BUILD_TEST = $(Q)$(CC) $(TOOL_CFLAGS) $(CFLAGS) -o $@

.PHONY: test-programs tidy

test-programs: $(O)/codetag $(O)/pack $(O)/trace-pages $(REPLAYS) $(FUZZERS)

$(EVENTS): $(O)/%.o: $(TESTS)/%.c $(wildcard */*.h) | $(O)
	$(BUILD_TEST) -c $<

$(REPLAYS): $(O)/%: $(TESTS)/%.c $(CORE)
	$(BUILD_TEST) $^ $(LIBRARY_LIBS)

$(O)/pack $(O)/trace-pages: $(O)/%: $(TESTS)/%.c $(filter-out $(O)/main.o,$(OBJECTS))
	$(BUILD_TEST) $^ $(LIBRARY_LIBS)

$(O)/fuzz-%: $(TESTS)/fuzz/%.c $(CORE)
	$(BUILD_TEST) -fsanitize=fuzzer $^ $(LIBRARY_LIBS)

tidy: $(OBJECTS:.o=.tidy)

$(O)/%.tidy: $(O)/%.o .clang-tidy
	$(Q)clang-tidy --quiet $*.c -- $(TOOL_CFLAGS)
	$(Q)touch $@
