// SPDX-License-Identifier: GPL-2.0
/* Says which build of which file an address is in, while the process is still there to ask. */
#include <linux/elf.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

#include "../core/text.h"
#include "../host/files.h"
#include "maps.h"

/* A process may have any number, and each costs a pass over the stack. */
#define MAX_SEARCHED	512
#define NOTE_BUILD_ID	3
#define MAX_BUILD_ID	64
#define DELETED		" (deleted)"
/* arm64 signs return addresses in their top bits. */
#define ADDRESS_MASK	(IS_ENABLED(CONFIG_ARM64) ? ~0UL >> 16 : ~0UL)

struct room {
	char text[TSTAT_MAPS_SIZE];
	union {
		char path[PATH_MAX];
		/* A copy, since the file may change while it is read. */
		u8 head[SZ_4K] __aligned(8);
	};
};

static bool any_in(const unsigned long *words, size_t count, const struct vm_area_struct *area)
{
	unsigned long start = area->vm_start, size = area->vm_end - start;

	while (count--)
		if ((*words++ & ADDRESS_MASK) - start < size)
			return true;
	return false;
}

static bool points_into(const struct tstat_user_copy *copy, const struct vm_area_struct *area)
{
	return any_in(&copy->ip, 1, area) || any_in(copy->regs, TSTAT_NR_USER_REGS, area) ||
	       any_in(copy->places, copy->nr_places, area) ||
	       any_in(copy->words, copy->size / sizeof(long), area);
}

static bool put_id_among(struct seq_buf *out, const u8 *head, u64 at, u64 end, u64 align)
{
	struct elf64_note note;
	u64 name, content;

	for (; at + sizeof(note) <= end; at = ALIGN(content + note.n_descsz, align)) {
		memcpy(&note, head + at, sizeof(note));
		name = at + sizeof(note);
		content = ALIGN(name + note.n_namesz, align);
		if (content + note.n_descsz > end)
			break;
		if (note.n_type != NOTE_BUILD_ID || note.n_namesz != sizeof("GNU") ||
		    memcmp(head + name, "GNU", sizeof("GNU")) || !note.n_descsz ||
		    note.n_descsz > MAX_BUILD_ID)
			continue;
		seq_buf_printf(out, " build_id=%*phN", (int)note.n_descsz, head + content);
		return true;
	}
	return false;
}

/* The kernel's build_id_parse() is not exported. */
static void put_build_id(struct seq_buf *out, struct file *file, struct room *room)
{
	const struct elf64_hdr *header = (void *)room->head;
	struct page *page = find_get_page(file->f_mapping, 0);
	const u64 size = sizeof(room->head);
	struct elf64_phdr segment;
	bool has_head;
	u64 at, i;

	if (!page)
		return;
	has_head = PageUptodate(page);
	if (has_head)
		memcpy_from_page((char *)room->head, page, 0, size);
	put_page(page);
	if (!has_head || memcmp(header->e_ident, ELFMAG, SELFMAG) ||
	    header->e_ident[EI_CLASS] != ELFCLASS64)
		return;

	for (i = 0, at = header->e_phoff; i < header->e_phnum && at <= size - sizeof(segment);
	     i++, at += sizeof(segment)) {
		memcpy(&segment, room->head + at, sizeof(segment));
		if (segment.p_type == PT_NOTE && segment.p_offset < size &&
		    put_id_among(out, room->head, segment.p_offset,
				 segment.p_offset + min(segment.p_filesz, size - segment.p_offset),
				 segment.p_align == 8 ? 8 : 4))
			return;
	}
}

static void put_file(struct seq_buf *out, const struct vm_area_struct *area, struct room *room)
{
	struct file *file = area->vm_file;
	const struct path *path = file_user_path(file);
	struct inode *inode = file_inode(file);
	char *name, *end;

	seq_buf_printf(out, " offset=0x%llx ino=%llu size=%lld mtime_ns=%llu",
		       (u64)area->vm_pgoff << PAGE_SHIFT, (u64)inode->i_ino, i_size_read(inode),
		       tstat_mtime_ns(inode));
	put_build_id(out, file, room);
	name = d_path(path, room->path, sizeof(room->path));
	if (IS_ERR(name))
		return;
	end = name + strlen(name) - min(strlen(name), strlen(DELETED));
	if (!strcmp(end, DELETED) && (d_unlinked(path->dentry) || !inode->i_nlink))
		*end = '\0';
	tstat_put_field(out, "path", name);
}

static void put_area(struct seq_buf *out, struct vm_area_struct *area, struct room *room)
{
	const char *name = area->vm_ops && area->vm_ops->name ? area->vm_ops->name(area) : NULL;

	seq_buf_printf(out, "map start=0x%lx end=0x%lx", area->vm_start, area->vm_end);
	if (area->vm_file)
		put_file(out, area, room);
	else if (name && !strcmp(name, "[vdso]"))
		seq_buf_puts(out, " offset=0x0 path=[vdso]");
	seq_buf_puts(out, "\n");
}

char *tstat_describe_maps(const struct tstat_user_copy *copy, struct mm_struct *mm)
{
	VMA_ITERATOR(areas, mm, 0);
	struct room *room = kvmalloc(sizeof(*room), GFP_KERNEL | __GFP_NOWARN);
	struct vm_area_struct *area;
	unsigned int searched = 0;
	struct seq_buf text;
	size_t whole = 0;
	char *maps;

	if (!room)
		return ERR_PTR(-ENOMEM);
	if (!mmap_read_trylock(mm)) {
		kvfree(room);
		return ERR_PTR(-EBUSY);
	}
	text = tstat_text_in(room->text, sizeof(room->text));
	for_each_vma(areas, area) {
		if (!(area->vm_flags & VM_EXEC))
			continue;
		if (searched++ < MAX_SEARCHED ? points_into(copy, area) :
						any_in(&copy->ip, 1, area))
			put_area(&text, area, room);
		if (seq_buf_has_overflowed(&text))
			break;
		whole = text.len;
	}
	mmap_read_unlock(mm);

	maps = kmemdup_nul(room->text, whole, GFP_KERNEL | __GFP_NOWARN);
	kvfree(room);
	return maps ?: ERR_PTR(-ENOMEM);
}
