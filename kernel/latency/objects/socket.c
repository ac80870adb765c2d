// SPDX-License-Identifier: GPL-2.0
#include <linux/jhash.h>
#include <linux/uaccess.h>
#include <net/af_unix.h>
#include <net/inet_connection_sock.h>
#include <net/ipv6.h>

#include "../core/text.h"
#include "socket.h"

/* Data that is older than this has not caused the wake-up. */
#define JUST_NOW	HZ

struct endpoint {
	struct in6_addr address;
	u32 port;
};

static struct sock *sock_of(struct file *file)
{
	struct socket *socket = IS_ENABLED(CONFIG_NET) ? sock_from_file(file) : NULL;

	return socket ? READ_ONCE(socket->sk) : NULL;
}

static bool is_inet(const struct sock *sock)
{
	return sock->sk_family == AF_INET || sock->sk_family == AF_INET6;
}

static bool is_tcp(const struct sock *sock)
{
	return is_inet(sock) && sock->sk_type == SOCK_STREAM && sock->sk_protocol == IPPROTO_TCP;
}

/* A connect() may change it meanwhile, and so it is taken in one go. IPv4 comes mapped. */
static struct endpoint endpoint_of(const struct sock *sock, bool far)
{
	struct endpoint end = {
		.port = far ? ntohs(READ_ONCE(sock->sk_dport)) : READ_ONCE(sock->sk_num),
	};

	ipv6_addr_set_v4mapped(far ? READ_ONCE(sock->sk_daddr) : READ_ONCE(sock->sk_rcv_saddr),
			       &end.address);
#if IS_ENABLED(CONFIG_IPV6)
	if (sock->sk_family == AF_INET6)
		/* Too large to be read at once. */
		end.address = data_race(far ? sock->sk_v6_daddr : sock->sk_v6_rcv_saddr);
#endif
	return end;
}

static bool put_inet_peer(struct seq_buf *out, const struct sock *sock)
{
	struct endpoint peer = endpoint_of(sock, true);
	const char *protocol = is_tcp(sock) ? "tcp" : "udp";

	if (!peer.port || !(is_tcp(sock) || sock->sk_protocol == IPPROTO_UDP))
		return false;
	if (ipv6_addr_v4mapped(&peer.address))
		seq_buf_printf(out, "socket:%s:%pI4:%u", protocol, &peer.address.s6_addr32[3],
			       peer.port);
	else
		seq_buf_printf(out, "socket:%s:[%pI6c]:%u", protocol, &peer.address, peer.port);
	return true;
}

/* The peer of a datagram socket may go away at any time, so nothing of it is trusted yet. */
static size_t copy_unix_path(char path[UNIX_PATH_MAX], const struct unix_sock *sock)
{
	struct unix_address *address;
	int len;

	if (!sock || get_kernel_nofault(address, &sock->addr) || !address ||
	    get_kernel_nofault(len, &address->len))
		return 0;
	len = clamp_t(int, len - offsetof(struct sockaddr_un, sun_path), 0, UNIX_PATH_MAX);
	return copy_from_kernel_nofault(path, address->name->sun_path, len) ? 0 : len;
}

/* Of the two ends of a connection, only the one that was accepted tends to have a name. */
static bool put_unix_peer(struct seq_buf *out, struct sock *sock, struct file *file)
{
	struct sock *peer = READ_ONCE(unix_sk(sock)->peer);
	char path[UNIX_PATH_MAX];
	size_t len, i;

	len = copy_unix_path(path, (struct unix_sock *)peer) ?: copy_unix_path(path, unix_sk(sock));
	/* Pairs with the socket's lock, under which it lets go of a peer. */
	smp_rmb();
	if (READ_ONCE(unix_sk(sock)->peer) != peer)
		return false;
	seq_buf_puts(out, "socket:unix:");
	if (!len) {
		tstat_put_digits(out, file_inode(file)->i_ino);
		return true;
	}
	len = path[0] ? strnlen(path, len) : len;
	for (i = 0; i < len; i++)
		path[i] = path[i] ?: '@';
	tstat_put(out, path, len);
	return true;
}

bool tstat_put_socket(struct seq_buf *out, struct file *file)
{
	struct sock *sock = sock_of(file);

	if (sock && sock->sk_family == AF_UNIX)
		return put_unix_peer(out, sock, file);
	return sock && is_inet(sock) && put_inet_peer(out, sock);
}

bool tstat_socket_ends_a_poll(struct file *file)
{
	struct sock *sock = sock_of(file);

	/* The poller is still queued, and nobody is woken on the strength of this. */
	if (!sock || !waitqueue_active(&sock->sk_socket->wq.wait) ||
	    skb_queue_empty_lockless(&sock->sk_receive_queue))
		return false;
	return !is_tcp(sock) ||
	       (u32)jiffies - READ_ONCE(inet_csk(sock)->icsk_ack.lrcvtime) < JUST_NOW;
}

unsigned long tstat_socket_channel(struct file *file, bool written)
{
	struct sock *sock = sock_of(file);
	struct endpoint ends[2];
	u32 seed;

	if (sock && sock->sk_family == AF_UNIX)
		return (unsigned long)(written ? READ_ONCE(unix_sk(sock)->peer) : sock);
	if (!sock || !is_tcp(sock))
		return 0;
	ends[0] = endpoint_of(sock, !written);
	ends[1] = endpoint_of(sock, written);
	/* Each namespace has its own loopback. Other addresses may lead from one to another. */
	seed = ipv6_addr_equal(&ends[0].address, &ends[1].address) ||
	       ipv4_is_loopback(ends[0].address.s6_addr32[3]) ? hash32_ptr(sock_net(sock)) : 0;
	return (unsigned long)((u64)jhash(ends, sizeof(ends), seed) << 32 |
			       jhash(ends, sizeof(ends), ~seed));
}
