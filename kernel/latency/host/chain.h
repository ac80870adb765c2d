/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hash chains that the record path searches and adds to without a lock, with
 * preemption off. Nodes are added at the head only. One remover at a time takes
 * them out, and frees them a grace period later.
 */
#ifndef _LATENCY_HOST_CHAIN_H
#define _LATENCY_HOST_CHAIN_H

#include <linux/atomic.h>
#include <linux/rcupdate.h>

struct tstat_node {
	struct tstat_node __rcu *next;
	/* Links removed nodes, whose @next readers may still follow. */
	struct tstat_node *next_removed;
};

typedef bool tstat_match_fn(const struct tstat_node *node, const void *key);

/* Raw, since probes also run inside lockdep's own code. */
#define for_each_chain_node(node, head)	\
	for (node = rcu_dereference_raw(*(head)); node; node = rcu_dereference_raw(node->next))

#define for_each_table_node(node, chain, table)					\
	for (chain = table; chain < (table) + ARRAY_SIZE(table); chain++)	\
		for_each_chain_node(node, chain)

/* Steps through a list that tstat_chain_remove() made. The body may free @node. */
#define for_each_removed_node(node, removed)	\
	for (; (node = (removed)) && ((removed) = node->next_removed, true); )

static __always_inline struct tstat_node *tstat_chain_find(struct tstat_node __rcu **head,
							   tstat_match_fn *match, const void *key)
{
	struct tstat_node *node;

	for_each_chain_node(node, head)
		if (likely(match(node, key)))
			break;
	return node;
}

static inline struct tstat_node *tstat_chain_swap(struct tstat_node __rcu **head,
						  struct tstat_node *old, struct tstat_node *new)
{
	return unrcu_pointer(cmpxchg(head, RCU_INITIALIZER(old), RCU_INITIALIZER(new)));
}

/* Returns @new, or the node with the same key that got there first. */
static inline struct tstat_node *tstat_chain_add(struct tstat_node __rcu **head,
						 struct tstat_node *new, tstat_match_fn *match,
						 const void *key)
{
	struct tstat_node *first, *found;

	do {
		first = rcu_dereference_raw(*head);
		RCU_INIT_POINTER(new->next, first);
		found = tstat_chain_find(&new->next, match, key);
		if (found)
			return found;
		/* Publishes the node to the dereference in for_each_chain_node(). */
	} while (tstat_chain_swap(head, first, new) != first);
	return new;
}

/* Safe within for_each_chain_node(). Adds @node to the list at @removed. */
static inline void tstat_chain_remove(struct tstat_node __rcu **head, struct tstat_node *node,
				      struct tstat_node **removed)
{
	struct tstat_node *next = rcu_dereference_raw(node->next);
	struct tstat_node *before = tstat_chain_swap(head, node, next);

	if (before != node) {
		while (rcu_access_pointer(before->next) != node)
			before = rcu_dereference_raw(before->next);
		rcu_assign_pointer(before->next, next);
	}
	node->next_removed = *removed;
	*removed = node;
}

#endif /* _LATENCY_HOST_CHAIN_H */
