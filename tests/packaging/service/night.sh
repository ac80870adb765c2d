# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Enables the service, and has an fsync wait on the slow disk while a backup writes.

not systemctl is-active codetag
test ! -e /proc/latency
test -z "$(systemd-analyze verify --man=no codetag.service codetag-prometheus.{service,timer} 2>&1)"
mkfs.ext4 -q -E lazy_itable_init=0,nodiscard -J size=4 /dev/vdb
mount /dev/vdb /srv
touch /srv/table
sync

started=$(now)
systemctl enable --now codetag
eventually holds_rules
eventually is_recording "$started"

now >/root/since
# Each of its writes waits for the queue once, and a commit has to twice.
for part in 1 2 3 4; do
	as backup dd if=/dev/zero of=/srv/backup.$part bs=4M count=5 oflag=direct &
done
has_a_queue() { (($(awk '{ print $2 }' /sys/block/vdb/inflight) > 4)); }
eventually has_a_queue
touch /srv/table
as db sync /srv/table
wait
ended=$(now)
eventually is_recording "$ended"
now >/root/until
