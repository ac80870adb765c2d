// SPDX-License-Identifier: GPL-2.0
#include <capstone.h>

#include "probes/exits.h"
#include "probes/extents.h"
#include "util/map.h"

#define OR_ANOTHER CURE("probe a function that it calls, or its caller")
#define MOST_PARTS 256
#define X86_LOCK 0xf0

/* What a register holds on the way to the jump of a switch. */
enum content { ANYTHING, CASE_DISTANCE, CASE_ADDRESS };

/* Code that nothing runs into. Something must jump to it, or to the padding before it. */
struct island {
	u64 padding, start;
};

struct walk {
	struct program *program;
	struct extents extents;
	struct exits *exits;
	csh decoder;
	cs_insn *insn;
	/* The function, its cold parts, and the functions that it ends by jumping to. */
	const struct extent *parts[MOST_PARTS];
	size_t nr_parts, nr_entered;
	struct map instructions;	/* by address */
	u64 *targets;
	size_t nr_targets;
	struct island *islands;
	size_t nr_islands;
	unsigned char contents[X86_REG_ENDING];
	bool has_switch, loops_to_entry;
};

static void doubt(struct walk *walk, const char *why)
{
	walk->exits->doubt = walk->exits->doubt ?: why;
}

static void add_part(struct walk *walk, const struct extent *part)
{
	for (size_t i = 0; i < walk->nr_parts; i++)
		if (walk->parts[i] == part)
			return;
	if (walk->nr_parts == MOST_PARTS)
		doubt(walk, "it has too many parts");
	else
		walk->parts[walk->nr_parts++] = part;
}

/* For __builtin_unreachable(), gcc jumps to just behind the function, with its frame in place. */
static bool leads_nowhere(const struct walk *walk, u64 target)
{
	const struct extents *extents = &walk->extents;

	for (size_t i = 0; i < walk->nr_parts; i++)
		if (walk->parts[i]->end == target)
			return !stack_is_as_at_entry(extents, walk->insn->address) &&
			       (!extent_at(extents, target) ||
				stack_is_as_at_entry(extents, target));
	return false;
}

static void follow_jump(struct walk *walk, size_t index, u64 target)
{
	const struct extent *part = walk->parts[index];

	walk->loops_to_entry |= index < walk->nr_entered && target == part->start;
	if (leads_nowhere(walk, target))
		return;
	if (target < part->start || target >= part->end) {
		if (strstr(or_empty(program_section_name(walk->program, target)), "plt")) {
			doubt(walk, "it ends by jumping to a function that the loader picks");
			return;
		}
		part = extent_at(&walk->extents, target);
		if (!part) {
			doubt(walk, "it jumps to code that has no unwind information");
			return;
		}
		add_part(walk, part);
	}
	*arena_push(&walk->program->arena, walk->targets, walk->nr_targets) = target;
}

/* Code that is not position-independent has tables of cases that look like those of functions. */
static bool is_table_of_cases(const struct walk *walk, const struct extent *part,
			      const x86_op_mem *table)
{
	u64 cases[2];
	const void *bytes = program_bytes(walk->program, table->disp, sizeof(cases), PF_R);

	if (!bytes || table->base != X86_REG_INVALID || table->scale != sizeof(*cases))
		return false;
	memcpy(cases, bytes, sizeof(cases));
	return (cases[0] > part->start && cases[0] < part->end) ||
	       (cases[1] > part->start && cases[1] < part->end);
}

static void follow_computed_jump(struct walk *walk, const struct extent *part, const cs_x86_op *to)
{
	const struct extent *next = part + 1;

	/* No call can be made by a jump while the function's frame is still there. */
	if (stack_is_as_at_entry(&walk->extents, walk->insn->address) &&
	    !(to->type == X86_OP_REG ? walk->contents[to->reg] == CASE_ADDRESS :
	      is_table_of_cases(walk, part, &to->mem))) {
		doubt(walk, "it ends by jumping through a pointer");
		return;
	}
	walk->has_switch = true;
	/* A case may lie in the cold part, which is listed next and linked further down. */
	if (next < walk->extents.list + walk->extents.count && next->start < part->start)
		add_part(walk, next);
}

static void track_registers(struct walk *walk)
{
	const cs_x86 *x86 = &walk->insn->detail->x86;
	const cs_x86_op *to = &x86->operands[0], *from = &x86->operands[1];
	unsigned char *contents = walk->contents;

	if (!x86->op_count || to->type != X86_OP_REG)
		return;
	if (walk->insn->id == X86_INS_MOVSXD && from->type == X86_OP_MEM && from->mem.scale == 4)
		contents[to->reg] = CASE_DISTANCE;
	else if (walk->insn->id == X86_INS_ADD && from->type == X86_OP_REG &&
		 (contents[to->reg] == CASE_DISTANCE || contents[from->reg] == CASE_DISTANCE))
		contents[to->reg] = CASE_ADDRESS;
	else
		contents[to->reg] = ANYTHING;
}

static bool is_in_group(const struct walk *walk, unsigned int group)
{
	return cs_insn_group(walk->decoder, walk->insn, group);
}

/* Returns whether the next instruction can follow this one. */
static bool step(struct walk *walk, size_t index)
{
	const cs_insn *insn = walk->insn;
	const cs_x86_op *operand = insn->detail->x86.operands;
	struct exits *exits = walk->exits;

	if (is_in_group(walk, CS_GRP_RET) || is_in_group(walk, CS_GRP_IRET)) {
		if (insn->id != X86_INS_RET || !stack_is_as_at_entry(&walk->extents, insn->address))
			doubt(walk, "it returns with another stack than it was called with");
		*arena_push(&walk->program->arena, exits->addresses, exits->count) = insn->address;
		return false;
	}
	if (is_in_group(walk, CS_GRP_CALL))
		return true;
	if (is_in_group(walk, CS_GRP_BRANCH_RELATIVE) ||
	    (is_in_group(walk, CS_GRP_JUMP) && operand->type == X86_OP_IMM))
		follow_jump(walk, index, operand->imm);
	else if (is_in_group(walk, CS_GRP_JUMP))
		follow_computed_jump(walk, walk->parts[index], operand);
	track_registers(walk);
	return insn->id != X86_INS_JMP && insn->id != X86_INS_UD2 && insn->id != X86_INS_HLT;
}

static void sweep(struct walk *walk, size_t index)
{
	const struct extent *part = walk->parts[index];
	size_t left = part->end - part->start;
	const uint8_t *code = program_bytes(walk->program, part->start, left, PF_X);
	bool runs_on = true, may_end = false;
	uint64_t next = part->start;
	u64 padding = next;

	while (code && cs_disasm_iter(walk->decoder, &code, &left, &next, walk->insn)) {
		u64 address = walk->insn->address;

		*map_slot(&walk->instructions, &address, sizeof(address)) = walk;
		if (walk->insn->id == X86_INS_NOP || walk->insn->id == X86_INS_INT3)
			continue;
		if (!runs_on && !part->has_handlers)
			*arena_push(&walk->program->arena, walk->islands, walk->nr_islands) =
				(struct island){ padding, address };
		runs_on = step(walk, index);
		padding = next;
		/* A call that comes last is one that does not return. */
		may_end = !runs_on || is_in_group(walk, CS_GRP_CALL);
		if (may_end)
			memset(walk->contents, ANYTHING, sizeof(walk->contents));
	}
	if (left)
		doubt(walk, "it has an instruction that cannot be decoded");
	else if (!may_end)
		doubt(walk, "it runs on past its end");
}

static bool is_instruction(const struct walk *walk, u64 address)
{
	return map_get(&walk->instructions, &address, sizeof(address));
}

static int compare_addresses(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

static void check_jumps(struct walk *walk)
{
	const u64 *targets = walk->targets;

	sort(walk->targets, walk->nr_targets, sizeof(*targets), compare_addresses);
	for (size_t i = 0; i < walk->nr_targets; i++) {
		const unsigned char *before = program_bytes(walk->program, targets[i] - 1, 1, PF_X);

		/* While it has one thread, glibc jumps over the prefix "lock". */
		if (!is_instruction(walk, targets[i] - (before && *before == X86_LOCK)) &&
		    !is_instruction(walk, targets[i]))
			doubt(walk, "it jumps into the middle of an instruction");
	}
	for (size_t i = 0; !walk->has_switch && i < walk->nr_islands; i++) {
		const struct island *island = &walk->islands[i];
		size_t first = count_below(targets, walk->nr_targets, sizeof(*targets),
					   island->padding);

		if (first == walk->nr_targets || targets[first] > island->start)
			doubt(walk, "it has bytes that may be data");
	}
}

/* The kernel refuses some instructions, and takes some of AVX for jumps, which it emulates. */
static bool can_take_breakpoint(const unsigned char *code)
{
	static const unsigned char first_bytes[] = {
		0xc4, 0xc5, 0x62, X86_LOCK, 0x26, 0x2e, 0x36, 0x3e, 0xcc, 0xf4,
	};

	return !memchr(first_bytes, *code, sizeof(first_bytes));
}

static int enter(struct walk *walk, u64 address)
{
	const unsigned char *code = program_bytes(walk->program, address, 1, PF_X);
	const struct extent *part = extent_at(&walk->extents, address);

	if (!code)
		return fail("the file lacks its code" CURE("name the program, not its debug file"));
	if (!part)
		return fail("it has no unwind information, so its end cannot be found"
			    CURE("build it with -fasynchronous-unwind-tables"));
	if (address == walk->program->header.e_entry || address != part->start ||
	    !stack_is_as_at_entry(&walk->extents, address))
		return fail("it is not entered by a call, so it has no return" OR_ANOTHER);
	if (!can_take_breakpoint(code))
		return fail("the kernel cannot safely probe its first instruction" OR_ANOTHER);
	add_part(walk, part);
	walk->nr_entered = walk->nr_parts;
	return 0;
}

static int walk_function(struct walk *walk, const struct entries *entries)
{
	const struct exits *exits = walk->exits;

	for (size_t i = 0; i < entries->count; i++)
		if (enter(walk, entries->addresses[i]))
			return -1;
	for (size_t i = 0; i < walk->nr_parts; i++)
		sweep(walk, i);
	check_jumps(walk);
	if (walk->loops_to_entry)
		return fail("it loops to its first instruction, so each turn would count as a call"
			    OR_ANOTHER);
	if (!exits->count && !exits->doubt)
		return fail("it never returns" OR_ANOTHER);
	for (size_t i = 0; i < exits->count; i++)
		for (size_t j = 0; j < entries->count; j++)
			if (exits->addresses[i] == entries->addresses[j])
				return fail("it is empty" CURE("probe its caller"));
	if (entries->count + exits->count > CODE_TAG_MAX_PLACES)
		doubt(walk, "it returns in too many places");
	return 0;
}

int exits_find(struct program *program, const struct entries *entries, struct exits *exits)
{
	struct walk walk = { .program = program, .exits = exits };
	int ret;

	if (program->header.e_machine != EM_X86_64 ||
	    cs_open(CS_ARCH_X86, CS_MODE_64, &walk.decoder))
		return fail("functions can be probed only on x86-64" CURE("probe a pair of marks"));
	cs_option(walk.decoder, CS_OPT_DETAIL, CS_OPT_ON);
	walk.insn = must(cs_malloc(walk.decoder));
	extents_read(&walk.extents, program);
	ret = walk_function(&walk, entries);
	extents_release(&walk.extents);
	map_release(&walk.instructions);
	cs_free(walk.insn, 1);
	cs_close(&walk.decoder);
	return ret;
}
