/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hash chains that the record path searches and adds to without a lock. Nodes
 * are added at the head only. They are removed under tstat_lock(), and freed a
 * grace period later.
 */
#ifndef _KERNEL_LATENCY_CHAIN_H
#define _KERNEL_LATENCY_CHAIN_H

#include <linux/atomic.h>

struct tstat_node {
	struct tstat_node *next;
	/* Links removed nodes, whose @next readers may still follow. */
	struct tstat_node *next_removed;
};

typedef bool tstat_match_fn(const struct tstat_node *node, const void *key);

#define for_each_chain_node(node, head)	\
	for (node = READ_ONCE(*(head)); node; node = READ_ONCE(node->next))

static __always_inline struct tstat_node *tstat_chain_find(struct tstat_node **head,
							   tstat_match_fn *match, const void *key)
{
	struct tstat_node *node;

	for_each_chain_node(node, head)
		if (match(node, key))
			break;
	return node;
}

/* Returns @new, or the node with the same key that got there first. */
static inline struct tstat_node *tstat_chain_add(struct tstat_node **head, struct tstat_node *new,
						 tstat_match_fn *match, const void *key)
{
	struct tstat_node *found;

	do {
		new->next = READ_ONCE(*head);
		found = tstat_chain_find(&new->next, match, key);
		if (found)
			return found;
		/* Publishes the node to the READ_ONCE() in for_each_chain_node(). */
	} while (cmpxchg(head, new->next, new) != new->next);
	return new;
}

/* Safe within for_each_chain_node(). Adds @node to the list at @removed. */
static inline void tstat_chain_remove(struct tstat_node **head, struct tstat_node *node,
				      struct tstat_node **removed)
{
	struct tstat_node *before = cmpxchg(head, node, node->next);

	if (before != node) {
		while (before->next != node)
			before = before->next;
		WRITE_ONCE(before->next, node->next);
	}
	node->next_removed = *removed;
	*removed = node;
}

#endif /* _KERNEL_LATENCY_CHAIN_H */
