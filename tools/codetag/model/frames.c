// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "model/frames.h"

bool next_frame(const char **stack, struct frame *frame)
{
	const char *text = *stack;

	if (!text || !*text)
		return false;
	*frame = (struct frame){
		.symbol = text,
		.symbol_len = strcspn(text, "+[;"),
		.len = strcspn(text, ";"),
	};
	frame->module = memchr(text, '[', frame->len);
	if (frame->module)
		frame->module_len = strcspn(++frame->module, "];");
	*stack = text + frame->len + (text[frame->len] == ';');
	return true;
}

size_t frame_source_name_len(const struct frame *frame)
{
	return strcspn(frame->symbol, ".+[;");
}

bool frame_is_in(const struct frame *frame, const char *function)
{
	return frame_source_name_len(frame) == strlen(function) &&
	       after_prefix(frame->symbol, function);
}

const char *const means_of_waiting[] = {
	/* The kernel leaves most of these out of a stack itself. */
	"schedule", "schedule_*timeout*", "io_schedule*", "msleep*", "usleep_range*",
	"wait_for_common*", "wait_for_completion*", "wait_woken", "do_wait_intr*",
	"bit_wait*", "wait_on_bit*", "out_of_line_wait_on_bit*",

	"wait_rcu_gp", "synchronize_rcu*", "synchronize_srcu*", "cond_synchronize_rcu*",
	"rcu_barrier*", "srcu_barrier", "exp_funnel_lock", "rcu_sync_enter", "synchronize_net",
	"synchronize_irq", "kvfree_call_rcu",

	"flush_work*", "flush_delayed_work", "flush_rcu_work", "drain_workqueue",
	"cancel_work_*", "cancel_delayed_work_sync", "disable_*work_sync", "work_on_cpu*",
	"schedule_on_each_cpu", "kthread_flush_work*", "kthread_cancel_*work_sync",
	"kthread_stop*", "kthread_park", "kthread_create_on_*", "kthread_create_worker*",
	"async_synchronize_*", "stop_one_cpu", "stop_cpus", "stop_machine*",

	"percpu_rwsem_wait", "percpu_down_*", "rwsem_down_*", "rt_mutex_*", "lock_sock*",
	"futex_wait*", "futex_do_wait",

	"folio_wait_*", "folio_lock*", "folio_put_wait_locked", "wait_on_page_*",
	"wait_for_stable_page", "filemap_fdatawait_*", "file_fdatawait_range",
	"file_write_and_wait_range", "filemap_write_and_wait_range", "wb_wait_for_completion",
	"wait_on_buffer", "lock_buffer", "sync_dirty_buffer", "bread_gfp", "bh_read",
	"submit_bio_wait", "blk_wait_io", "blk_io_schedule", "blk_execute_rq",
	"dma_fence_default_wait", "dma_fence_wait_timeout", "dma_resv_wait_timeout",
	NULL
};

static bool is_means_of_waiting(const struct frame *frame)
{
	size_t skipped = strspn(frame->symbol, "_");
	char name[64];

	if (frame->module)
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)(frame_source_name_len(frame) - skipped),
		 frame->symbol + skipped);
	for (const char *const *glob = means_of_waiting; *glob; glob++)
		if (*name == **glob && !fnmatch(*glob, name, 0))
			return true;
	return false;
}

const char *stack_from_wait(const char *stack)
{
	const char *outermost = stack;
	struct frame frame;

	while (next_frame(&stack, &frame) && is_means_of_waiting(&frame))
		outermost = frame.symbol;
	return outermost;
}

const char *stack_from_caller(const char *stack)
{
	struct frame frame;

	while (next_frame(&stack, &frame))
		if (!is_means_of_waiting(&frame))
			return frame.symbol;
	return stack;
}
