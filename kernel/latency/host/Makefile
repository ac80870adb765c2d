# SPDX-License-Identifier: GPL-2.0
# Tracepoints change within a stable series too, so no version tells their arguments.

tstat-has = $(shell grep -qs '$(2)' $(srctree)/include/$(1) && echo -DTSTAT_HAVE_$(3))

ccflags-y += $(call tstat-has,trace/events/timer.h,bool was_armed,TIMER_WAS_ARMED)
ccflags-y += $(call tstat-has,trace/events/timer.h,ktime_t \*now,TIMER_NOW_POINTER)
ccflags-y += $(call tstat-has,linux/hrtimer_bases.h,hrtimer_clock_base,TIMER_BASES_HEADER)
ccflags-y += $(call tstat-has,linux/filelock.h,file_lock_context,FILELOCK_HEADER)
ccflags-y += $(call tstat-has,trace/events/block.h,block_io_start,IO_START)
ccflags-y += $(call tstat-has,trace/events/writeback.h,dirty_throttle_control,THROTTLE_CONTROL)
ccflags-y += $(call tstat-has,linux/memcontrol.h,folio_memcg_check,FOLIO_MEMCG_CHECK)
ccflags-y += $(call tstat-has,trace/events/vmscan.h,nr_reclaimed. struct mem_cgroup,RECLAIM_MEMCG)
ccflags-y += $(call tstat-has,linux/fs.h,inode_get_mtime,INODE_GET_MTIME)
ccflags-y += $(call tstat-has,linux/uprobes.h,uprobe_unregister_nosync,UPROBE_NOSYNC)
ccflags-y += $(call tstat-has,linux/uprobes.h,__u64 \*data,UPROBE_DATA)
ccflags-y += $(call tstat-has,linux/uprobes.h,enum uprobe_filter_ctx,UPROBE_FILTER_CONTEXT)
