// SPDX-License-Identifier: GPL-2.0
#include <libiberty/demangle.h>
#undef ARRAY_SIZE	/* libiberty has one too */

#include "probes/functions.h"
#include "probes/suggestions.h"
#include "util/strbuf.h"

struct match {
	const struct symbol *symbol;
	const char *function;	/* what all copies of one function have in common */
	bool is_copy;
};

struct search {
	struct program *program;
	const char *name, *qualifier;
	struct match *matches;
	size_t count;
	struct suggestions near;
	struct suggestions variants;	/* such as __strlen_sse2 */
	bool is_imported;
};

/* A copy is called in place of the function. A ".part" or a ".cold" is only a piece of it. */
static size_t length_without_copy_suffix(const char *name)
{
	static const char *const suffixes[] = {
		".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".specialized.",
	};
	size_t len = strlen(name);

	if (strstr(name, ".part.") || strstr(name, ".cold"))
		return len;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(name, suffixes[i]);

		if (suffix)
			len = min_u64(len, suffix - name);
	}
	return len;
}

static void cut_out(char *first, const char *last)
{
	memmove(first, last + 1, strlen(last + 1) + 1);
}

/* Nobody writes [abi:cxx11]. Returns NULL if @name is not mangled. */
static char *demangled(const char *name, int options)
{
	char *text = cplus_demangle(name, options), *tag, *end;

	while (text && (tag = strstr(text, "[abi:")) && (end = strchr(tag, ']')))
		cut_out(tag, end);
	return text;
}

static bool demangles_to(const char *name, int options, const char *wanted)
{
	char *text = demangled(name, options);
	bool same = text && streq(text, wanted);

	free(text);
	return same;
}

static char *closing_bracket(char *opening)
{
	int depth = 0;

	for (char *at = opening; *at; at++) {
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (!depth)
			return at;
	}
	return NULL;
}

/* Rust's newer mangling has <shop::Cart>::add::<i32>, where the older has shop::Cart::add. */
static bool is_rust_path(const char *full, const char *wanted)
{
	char *text = must(strdup(full)), *start, *end;
	bool same;

	while ((start = strstr(text, "::<")) && (end = closing_bracket(start + strlen("::"))))
		cut_out(start, end);
	end = *text == '<' && !strstr(text, " as ") ? closing_bracket(text) : NULL;
	if (end)
		cut_out(end, end);
	same = streq(full, wanted) || streq(end ? text + 1 : text, wanted);
	free(text);
	return same;
}

static bool is_qualified(const struct search *search, const struct symbol *symbol)
{
	return !search->qualifier || streq(or_empty(symbol->version), search->qualifier) ||
	       streq(or_empty(symbol->source), search->qualifier);
}

static void suggest_qualified(struct suggestions *suggestions, const char *name,
			      const struct symbol *symbol)
{
	const char *qualifier = symbol->version ?: symbol->source;
	struct strbuf text = {};

	strbuf_printf(&text, "%s%s%s", name, qualifier ? "@" : "", or_empty(qualifier));
	suggest(suggestions, text.data);
	strbuf_release(&text);
}

static void add_match(struct search *search, const struct symbol *symbol, const char *function,
		      bool is_copy)
{
	struct arena *arena = &search->program->arena;

	if (symbol->elf.st_shndx == SHN_UNDEF)
		search->is_imported = true;
	else if (!is_qualified(search, symbol))
		suggest_qualified(&search->near, search->name, symbol);
	else
		*arena_push(arena, search->matches, search->count) =
			(struct match){ symbol, arena_strdup(arena, function), is_copy };
}

static void note_other(struct search *search, const char *name)
{
	const char *part = strstr(name, search->name);

	suggest_if_near(&search->near, name);
	if (part && part[strlen(search->name)] == '_')
		suggest(&search->variants, name);
}

/* All instances of a generic function of Rust count, since only a hash may tell them apart. */
static void consider(struct search *search, const struct symbol *symbol)
{
	char *base = must(strndup(symbol->name, length_without_copy_suffix(symbol->name)));
	bool is_piece = strstr(base, ".part.") || strstr(base, ".cold");
	char *plain = is_piece ? NULL : demangled(base, DMGL_AUTO);
	const char *wanted = search->name;

	if (streq(symbol->name, wanted))
		add_match(search, symbol, wanted, false);
	else if (plain && is_rust_path(plain, wanted) && demangles_to(base, DMGL_RUST, plain))
		add_match(search, symbol, wanted, true);
	else if (streq(base, wanted) || (plain && streq(plain, wanted)) ||
		 (plain && after_prefix(wanted, plain) &&
		  demangles_to(base, DMGL_AUTO | DMGL_PARAMS | DMGL_RET_DROP, wanted)))
		add_match(search, symbol, base, !streq(base, symbol->name));
	else if (symbol->elf.st_shndx != SHN_UNDEF && !strstr(base, ".cold"))
		note_other(search, plain ?: base);
	free(plain);
	free(base);
}

/* A program that is linked today gets the default version. */
static void drop_old_versions(struct search *search)
{
	size_t kept = 0;

	for (size_t i = 0; i < search->count; i++)
		if (!search->matches[i].symbol->is_old_version)
			search->matches[kept++] = search->matches[i];
	search->count = kept ?: search->count;
}

static bool are_one_function(const struct match *a, const struct match *b)
{
	const char *source = a->symbol->source, *other = b->symbol->source;

	if (a->symbol->elf.st_value == b->symbol->elf.st_value)
		return true;
	if (!streq(a->function, b->function) || (!a->is_copy && !b->is_copy))
		return false;
	/* Rust's "files" are only units of compilation. */
	return !source || !other || streq(source, other) || strstr(a->function, "::");
}

static int explain_ambiguity(struct search *search)
{
	struct suggestions all = { search->name, &search->program->arena };

	for (size_t i = 0; i < search->count; i++) {
		const struct match *match = &search->matches[i];
		char *full = demangled(match->function, DMGL_AUTO | DMGL_PARAMS | DMGL_RET_DROP);
		const char *name = full && !streq(full, search->name) ? full : match->function;

		suggest_qualified(&all, name, match->symbol);
		free(full);
	}
	return fail("several functions have that name" CURE("choose among %s"),
		    suggestions_text(&all));
}

static int explain_absence(struct search *search)
{
	GElf_Shdr header;
	bool is_stripped = !search->program->debug &&
			   !program_section(search->program, ".symtab", &header);

	if (search->is_imported)
		return fail("the file only calls that function"
			    CURE("probe it in its library, which ldd lists"));
	return fail("the file has no such function" CURE("%s%s%s"),
		    is_stripped ? "it is stripped, so install its debug package" :
		    "if it was inlined, probe its caller",
		    search->near.count ? ", or try " : "", suggestions_text(&search->near));
}

static int add_entry(struct search *search, size_t index, struct entries *entries)
{
	const struct match *match = &search->matches[index];
	u64 address = match->symbol->elf.st_value;
	bool is_new = true;

	if (GELF_ST_TYPE(match->symbol->elf.st_info) == STT_GNU_IFUNC)
		return fail("it is an IFUNC, which only picks an implementation as a program starts"
			    CURE("probe that one%s%s"), search->variants.count ? ", among " : "",
			    suggestions_text(&search->variants));
	for (const struct match *other = search->matches; other < match; other++) {
		if (!are_one_function(match, other))
			return explain_ambiguity(search);
		is_new &= other->symbol->elf.st_value != address;
	}
	if (is_new)
		*arena_push(&search->program->arena, entries->addresses, entries->count) = address;
	return 0;
}

int function_find(struct program *program, const char *name, struct entries *entries)
{
	char *rest = arena_strdup(&program->arena, name);
	struct search search = { .program = program, .name = strsep(&rest, "@") };
	size_t count;
	const struct symbol *symbols = program_symbols(program, &count);

	search.qualifier = rest ? rest + strspn(rest, "@") : NULL;
	search.near = (struct suggestions){ search.name, &program->arena };
	search.variants = search.near;
	for (size_t i = 0; i < count; i++)
		if (GELF_ST_TYPE(symbols[i].elf.st_info) == STT_FUNC ||
		    GELF_ST_TYPE(symbols[i].elf.st_info) == STT_GNU_IFUNC)
			consider(&search, &symbols[i]);
	drop_old_versions(&search);
	for (size_t i = 0; i < search.count; i++)
		if (add_entry(&search, i, entries))
			return -1;
	return search.count ? 0 : explain_absence(&search);
}
