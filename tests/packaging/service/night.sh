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
as backup dd if=/dev/zero of=/srv/backup bs=1M count=48 conv=fsync &
has_a_queue() { (($(awk '{ print $2 }' /sys/block/vdb/inflight) > 4)); }
eventually has_a_queue
touch /srv/table
as db sync /srv/table
wait $!
ended=$(now)
eventually is_recording "$ended"
now >/root/until
