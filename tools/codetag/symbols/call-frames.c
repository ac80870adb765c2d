// SPDX-License-Identifier: GPL-2.0
/*
 * libdw takes one step at a time, in the file's own addresses. So one session serves every
 * process that maps the file, and libdw never gets to guess from a frame pointer.
 */
#include <linux/audit.h>

#include "symbols/call-frames.h"
#include "symbols/elf-parts.h"

#define THREAD_ID 1

struct call_frames {
	elf_file *elf;
	dwfl_session *session;
	dwfl_module *module;
	unsigned int machine;
	/* Of the step that is under way. */
	const struct walk *walk;
	const struct architecture *architecture;
	struct registers callee, caller;
	bool past_callee, past_bytes;
};

static const struct architecture architectures[] = {
	{ AUDIT_ARCH_X86_64, EM_X86_64, 17, 7, 0xf048, U64_MAX },
	{ AUDIT_ARCH_AARCH64, EM_AARCH64, 32, 31, 0x3ff80000, (1ULL << 48) - 1 },
};

const struct architecture *architecture_of(u64 abi)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].abi == abi)
			return &architectures[i];
	return NULL;
}

static int give_elf(dwfl_module *module, void **data, const char *name, uint64_t base,
		    char **path, elf_file **elf)
{
	struct call_frames *frames = *data;

	*elf = frames->elf;
	frames->elf = NULL;
	return -1;
}

static int give_no_debug_info(dwfl_module *module, void **data, const char *name, uint64_t base,
			      const char *file, const char *link, uint32_t crc, char **path)
{
	return -1;
}

static pid_t next_thread(dwfl_session *session, void *data, void **thread_data)
{
	bool is_first = !*thread_data;

	*thread_data = data;
	return is_first ? THREAD_ID : 0;
}

static bool read_stack(dwfl_session *session, uint64_t address, uint64_t *value, void *data)
{
	struct call_frames *frames = data;
	const struct walk *walk = frames->walk;

	/* An epilogue has popped what the CFI still says is saved there. */
	if (address < walk->sp)
		return false;
	if (add_sat(address - walk->sp, sizeof(*value)) > walk->len) {
		frames->past_bytes = true;
		return false;
	}
	memcpy(value, walk->bytes + (address - walk->sp), sizeof(*value));
	return true;
}

static bool give_registers(dwfl_thread *thread, void *data)
{
	const struct call_frames *frames = data;
	const struct registers *callee = &frames->callee;

	for (unsigned int i = 0; i < frames->architecture->nr_registers; i++) {
		uint64_t value = callee->values[i];

		if (callee->known >> i & 1)
			dwfl_thread_state_registers(thread, (int)i, 1, &value);
	}
	dwfl_thread_state_register_pc(thread, registers_address(callee) - frames->walk->bias);
	return true;
}

static int take_caller(dwfl_frame *frame, void *data)
{
	struct call_frames *frames = data;
	struct registers *caller = &frames->caller;
	uint64_t value;

	if (!frames->past_callee) {
		frames->past_callee = true;
		return DWARF_CB_OK;
	}
	if (dwfl_frame_pc(frame, &value, NULL))
		caller->pc = value & frames->architecture->address_mask;
	for (unsigned int i = 0; i < frames->architecture->nr_registers; i++) {
		if (dwfl_frame_reg(frame, i, &value))
			continue;
		caller->values[i] = value;
		caller->known |= 1ULL << i;
	}
	return DWARF_CB_ABORT;
}

/* Where libdw must be told that the file lies, for it to leave the addresses alone. */
static u64 lowest_address(elf_file *elf)
{
	elf_segment segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr & -segment.p_align;
	return 0;
}

static const dwfl_callbacks files = {
	.find_elf = give_elf,
	.find_debuginfo = give_no_debug_info,
};

static const dwfl_process process = {
	.next_thread = next_thread,
	.memory_read = read_stack,
	.set_initial_registers = give_registers,
};

static bool attach(struct call_frames *frames)
{
	void *elf = frames->elf;
	uint64_t bias;
	void **data;

	frames->session = must(dwfl_begin(&files));
	frames->module = must(dwfl_report_module(frames->session, "", lowest_address(elf),
						 U64_MAX / 2));
	dwfl_report_end(frames->session, NULL, NULL);
	dwfl_module_info(frames->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = frames;
	return dwfl_module_getelf(frames->module, &bias) && !bias &&
	       dwfl_attach_state(frames->session, elf, THREAD_ID, &process, frames);
}

struct call_frames *call_frames_open(int fd, u64 max_bytes)
{
	static const char *const parts[] = { "eh_frame", "eh_frame_hdr", "debug_frame", NULL };
	struct call_frames *frames = zalloc(sizeof(*frames));
	elf_header header;

	frames->elf = elf_parts_open(fd);
	if (gelf_getehdr(frames->elf, &header) && elf_parts_size(frames->elf, parts) <= max_bytes) {
		frames->machine = header.e_machine;
		elf_parts_keep(frames->elf, parts);
		if (attach(frames))
			return frames;
	}
	call_frames_close(frames);
	return NULL;
}

void call_frames_close(struct call_frames *frames)
{
	if (!frames)
		return;
	dwfl_end(frames->session);
	elf_end(frames->elf);
	free(frames);
}

/* In the order in which libdw will look. The caller frees them. */
static void *find_rules(const struct call_frames *frames, u64 address)
{
	uint64_t bias;
	void *rules;

	if (dwarf_cfi_addrframe(dwfl_module_eh_cfi(frames->module, &bias), address,
				(void *)&rules) &&
	    dwarf_cfi_addrframe(dwfl_module_dwarf_cfi(frames->module, &bias), address,
				(void *)&rules))
		return NULL;
	return rules;
}

static bool is_undefined(void *rules, int number)
{
	debug_operation space[3], *operations;
	size_t count;

	return !dwarf_frame_register(rules, number, space, &operations, &count) && !count &&
	       operations;
}

/* Returns WALK_LEFT_FILE once @frames has the caller, wherever that is. */
static enum walk_end step(struct call_frames *frames, void *rules, bool *is_trampoline)
{
	int return_register = dwarf_frame_info(rules, NULL, NULL, is_trampoline);
	struct registers *callee = &frames->callee, *caller = &frames->caller;

	if (is_undefined(rules, return_register))
		return WALK_COMPLETE;
	*caller = (struct registers){ .returns = !*is_trampoline };
	frames->past_callee = false;
	frames->past_bytes = false;
	dwfl_getthread_frames(frames->session, THREAD_ID, take_caller, frames);
	if (!caller->pc)
		return frames->past_bytes ? WALK_TOO_DEEP : WALK_NO_INFO;
	if (caller->pc == callee->pc &&
	    caller->values[frames->architecture->sp] == callee->values[frames->architecture->sp])
		return WALK_NO_INFO;
	/* libdw forgets %rbx in a function that leaves it alone. */
	for (int i = 0; i < NR_REGISTERS; i++) {
		u64 bit = frames->architecture->preserved & callee->known & 1ULL << i;

		if (bit & ~caller->known && is_undefined(rules, i)) {
			caller->values[i] = callee->values[i];
			caller->known |= bit;
		}
	}
	return WALK_LEFT_FILE;
}

void call_frames_walk(struct call_frames *frames, const struct walk *walk, struct walked *walked)
{
	const struct architecture *architecture = architecture_of(walk->abi);
	u64 address = registers_address(&walk->registers);

	*walked = (struct walked){ WALK_NO_INFO, walk->registers, 1, { address } };
	if (!frames || !architecture || architecture->machine != frames->machine)
		return;
	frames->walk = walk;
	frames->architecture = architecture;
	walked->count = 0;
	do {
		void *rules = find_rules(frames, address - walk->bias);
		bool is_trampoline = false;

		frames->callee = walked->registers;
		walked->end = rules ? step(frames, rules, &is_trampoline) : WALK_NO_INFO;
		free(rules);
		/* A signal's handler returns to code that never called it. */
		walked->addresses[walked->count++] = is_trampoline ? frames->callee.pc : address;
		if (walked->end != WALK_LEFT_FILE)
			return;
		walked->registers = frames->caller;
		address = registers_address(&walked->registers);
	} while (address >= walk->start && address < walk->end && walked->count < MAX_USER_FRAMES);
}
