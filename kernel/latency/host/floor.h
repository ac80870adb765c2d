/* SPDX-License-Identifier: GPL-2.0 */
/* What no kernel may lack. This precedes each of our files. */
#ifndef _LATENCY_HOST_FLOOR_H
#define _LATENCY_HOST_FLOOR_H

#ifndef TSTAT_HAVE_COMPILER
#error "latency_stats: nothing compiles against these headers; see probe-compiler.log"
#elif !defined(TSTAT_HAVE_GUARD)
#error "latency_stats needs guard(), which Linux has from 6.1.100 and from 6.5 on"
#elif defined(MODULE) && !(defined(CONFIG_KPROBES) && defined(CONFIG_TRACEPOINTS))
#error "latency_stats.ko needs a kernel built with CONFIG_KPROBES and CONFIG_FTRACE"
#endif

#endif /* _LATENCY_HOST_FLOOR_H */
