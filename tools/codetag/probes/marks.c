// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "probes/marks.h"
#include "probes/suggestions.h"
#include "util/strbuf.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3
#define X86_NOP 0x90

/* One site. A mark has one for each copy that the compiler made. */
struct mark {
	const char *provider, *name;
	u64 address, semaphore;
};

struct marks {
	struct program *program;
	struct mark *list;
	size_t count;
};

bool names_marks(const char *name)
{
	const char *end = name + strcspn(name, ":[(<");

	/* Rust mangles "::" to "..". */
	return *end == ':' ? end[1] != ':' : !*end && strstr(name, "..") && *name != '_';
}

/* Three addresses, and then strings. The second tells how far the file has been moved since. */
static int add_mark(struct marks *marks, const char *note, size_t len)
{
	struct program *program = marks->program;
	const char *provider, *name, *end = note + len;
	unsigned long addresses[3], moved = 0;
	GElf_Shdr base;

	if (len <= sizeof(addresses))
		return fail(DAMAGED);
	memcpy(addresses, note, sizeof(addresses));
	provider = note + sizeof(addresses);
	name = memchr(provider, '\0', end - provider);
	if (!name++ || !memchr(name, '\0', end - name))
		return fail(DAMAGED);
	if (addresses[1] && program_section(program, ".stapsdt.base", &base))
		moved = base.sh_addr - addresses[1];
	/* The linker leaves the note of a function that it has dropped. */
	if (program_section_name(program, addresses[0] + moved))
		*arena_push(&program->arena, marks->list, marks->count) = (struct mark){
			provider, name, addresses[0] + moved,
			addresses[2] ? addresses[2] + moved : 0
		};
	return 0;
}

static int read_marks(struct marks *marks)
{
	GElf_Shdr header;
	Elf_Scn *section = program_section(marks->program, ".note.stapsdt", &header);
	Elf_Data *data = elf_getdata(section, NULL);
	size_t at = 0, owner, text;
	GElf_Nhdr note;

	while (data && at < data->d_size) {
		const char *bytes = data->d_buf;

		at = gelf_getnote(data, at, &note, &owner, &text);
		if (!at)
			return fail(DAMAGED);
		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) &&
		    add_mark(marks, bytes + text, note.n_descsz))
			return -1;
	}
	return marks->count ? 0 : fail("the file has no USDT marks" CURE("probe a function"));
}

/* DTrace's manuals write query-start for query__start. */
static bool is_same_name(const char *a, const char *b)
{
	while (*a && *b) {
		const char *next_a = after_prefix(a, "__") ?: after_prefix(a, "-");
		const char *next_b = after_prefix(b, "__") ?: after_prefix(b, "-");

		if (next_a && next_b) {
			a = next_a;
			b = next_b;
		} else if (*a++ != *b++) {
			return false;
		}
	}
	return *a == *b;
}

static const char *list_marks(const struct marks *marks, const char *provider, const char *name)
{
	struct suggestions all = { .arena = &marks->program->arena };
	struct strbuf text = {};

	strbuf_printf(&text, "%s:%s", provider, name);
	all.wanted = arena_strdup(all.arena, text.data);
	for (size_t i = 0; i < marks->count; i++) {
		strbuf_reset(&text);
		strbuf_printf(&text, "%s:%s", marks->list[i].provider, marks->list[i].name);
		suggest(&all, text.data);
	}
	strbuf_release(&text);
	return suggestions_text(&all);
}

/* As a program starts, the kernel counts in the first writable mapping of that page of the file. */
static bool is_mapped_twice(const struct program *program, u64 semaphore)
{
	u64 counter = program_offset(program, semaphore, 1, PF_W);
	u64 page_size = getpagesize();
	GElf_Phdr segment;

	for (int i = 0; counter && gelf_getphdr(program->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) && segment.p_filesz &&
		    segment.p_vaddr + segment.p_filesz <= semaphore &&
		    (segment.p_offset + segment.p_filesz - 1) / page_size == counter / page_size)
			return true;
	return false;
}

static int place_site(struct program *program, const struct mark *mark, enum code_tag_role role)
{
	const unsigned char *code = program_bytes(program, mark->address, 1, PF_X);

	if (!code || (program->header.e_machine == EM_X86_64 && *code != X86_NOP))
		return fail("the note of the mark %s points at other code"
			    CURE("use a build that was not rewritten after linking"), mark->name);
	if (mark->semaphore && is_mapped_twice(program, mark->semaphore))
		return fail("the kernel would miss the semaphore of %s, whose page is mapped twice"
			    CURE("link the program with -z separate-loadable-segments"),
			    mark->name);
	/* A linker that folds equal functions keeps the notes of all. */
	for (size_t i = 0; i < program->nr_places; i++)
		if (program->places[i].offset == program_offset(program, mark->address, 1, PF_X))
			return program->places[i].role == role ? 0 :
			       fail("it would start and end at one place"
				    CURE("name two different marks"));
	return program_add_place(program, role, mark->address, mark->semaphore);
}

static int place_mark(const struct marks *marks, const char *provider, const char *name,
		      enum code_tag_role role)
{
	bool found = false;

	for (const struct mark *mark = marks->list; mark < marks->list + marks->count; mark++) {
		if (!is_same_name(mark->provider, provider) || !is_same_name(mark->name, name))
			continue;
		found = true;
		if (place_site(marks->program, mark, role))
			return -1;
	}
	return found ? 0 : fail("the file has no mark %s:%s" CURE("it has %s"), provider, name,
				list_marks(marks, provider, name));
}

int marks_place(struct program *program, const char *name)
{
	char *start = arena_strdup(&program->arena, name), *end;
	const char *provider = strchr(start, ':') ? strsep(&start, ":") : "";
	struct marks marks = { program };

	if (read_marks(&marks))
		return -1;
	end = strstr(start, "..");
	if (!end || !*provider)
		return fail("expected two marks, as PROVIDER:START..END" CURE("the file has %s"),
			    list_marks(&marks, provider, start));
	*end = '\0';
	return place_mark(&marks, provider, start, CODE_TAG_MARK_START) ?:
	       place_mark(&marks, provider, end + strlen(".."), CODE_TAG_MARK_END);
}
