// SPDX-License-Identifier: GPL-2.0
#include <capstone.h>
#include <fnmatch.h>

#include "probes/return-probe.h"

#define MOST_CODE (4 << 20)

static const char *const parts_of_libc[] = {
	"libc.so*", "libm.so*", "libpthread.so*", "librt.so*", "libdl.so*", "ld-linux*", NULL
};

/* These unwind, switch stacks, return twice, look at their caller, or bring in unknown code. */
static const char *const dangerous_functions[] = {
	"_Unwind_*", "__cxa_throw", "*_personality*", "backtrace", "pthread_cancel", "pthread_exit",
	"thrd_exit", "getcontext", "setcontext", "makecontext", "swapcontext", "sigaltstack",
	"*setjmp", "vfork", "clone", "dlopen", "dlmopen", "dlsym", "dlvsym", NULL
};

/* All that a compiler needs for a frame of a fixed size. */
static const char *const frame_instructions[] = {
	"add rsp, *", "sub rsp, *", "and rsp, *", "cmp *", "mov rsp, rbp", "lea rsp, \\[r[bs]p *",
	NULL
};

static bool is_among(const char *text, const char *const *globs)
{
	while (*globs && fnmatch(*globs, text, 0))
		globs++;
	return *globs;
}

static int check_libraries(const struct program *program)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(program_section(program, ".dynamic", &header), NULL);
	bool is_program = program->header.e_type == ET_EXEC;
	const char *other = NULL;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
		const char *name = elf_strptr(program->elf, header.sh_link, entry.d_un.d_val);

		is_program |= entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE);
		if (entry.d_tag == DT_NEEDED && !is_among(or_empty(name), parts_of_libc))
			other = other ?: or_empty(name);
	}
	if (!is_program)
		return fail("the unknown callers of a shared library");
	return other ? fail("a program that links %s", other) : 0;
}

static int check_symbols(struct program *program)
{
	size_t count;
	const struct symbol *symbols = program_symbols(program, &count);

	for (size_t i = 0; i < count; i++)
		if (is_among(symbols[i].name, dangerous_functions))
			return fail("a program that uses %s", symbols[i].name);
	return 0;
}

static bool may_switch_stacks(const cs_insn *insn)
{
	char text[sizeof(insn->mnemonic) + sizeof(insn->op_str)];

	if (insn->id == X86_INS_XCHG)
		return strstr(insn->op_str, "rsp");
	if (insn->id == X86_INS_PUSH || !after_prefix(insn->op_str, "rsp"))
		return false;
	snprintf(text, sizeof(text), "%s %s", insn->mnemonic, insn->op_str);
	return !is_among(text, frame_instructions);
}

static bool has_stack_switch(csh decoder, const uint8_t *code, size_t left)
{
	cs_insn *insn = must(cs_malloc(decoder));
	uint64_t address = 0;
	bool found = false;

	while (!found && cs_disasm_iter(decoder, &code, &left, &address, insn))
		found = may_switch_stacks(insn);
	cs_free(insn, 1);
	return found;
}

/* Coroutines are often written in assembly, under any name. */
static int check_code(struct program *program, csh decoder)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(program->elf, section)) && gelf_getshdr(section, &header)) {
		const uint8_t *code;

		if (!(header.sh_flags & SHF_EXECINSTR))
			continue;
		if (header.sh_size > MOST_CODE)
			return fail("a program that is too large to check");
		code = program_bytes(program, header.sh_addr, header.sh_size, PF_X);
		if (!code || has_stack_switch(decoder, code, header.sh_size))
			return fail("a program that may switch stacks");
	}
	return 0;
}

int return_probe_check(struct program *program)
{
	csh decoder;
	int ret;

	if (check_libraries(program) || check_symbols(program))
		return -1;
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder))
		return fail("a program that cannot be decoded");
	cs_option(decoder, CS_OPT_SKIPDATA, CS_OPT_ON);
	ret = check_code(program, decoder);
	cs_close(&decoder);
	return ret;
}
