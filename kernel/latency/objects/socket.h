/* SPDX-License-Identifier: GPL-2.0 */
/* The caller has a reference to each @file, which need not be a socket. */
#ifndef _LATENCY_OBJECTS_SOCKET_H
#define _LATENCY_OBJECTS_SOCKET_H

#include <linux/fs.h>
#include <linux/seq_buf.h>

/* Appends the name of its peer, if it has one. */
bool tstat_put_socket(struct seq_buf *out, struct file *file);
/* Under RCU. Whether somebody polls it, and has just been given something to read. */
bool tstat_socket_ends_a_poll(struct file *file);
/* A number for one way of a local stream, the same at both of its ends; or 0. */
unsigned long tstat_socket_channel(struct file *file, bool written);

#endif /* _LATENCY_OBJECTS_SOCKET_H */
