# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Enables the service, and runs the sample server as a user. Then has an fsync wait on
# the slow disk while a backup writes.

not systemctl is-active codetag
test ! -e /proc/latency
test -z "$(systemd-analyze verify --man=no codetag.service codetag-prometheus.{service,timer} 2>&1)"
mkfs.ext4 -q -E lazy_itable_init=0,nodiscard -J size=4 /dev/vdb 128M
mount /dev/vdb /srv
touch /srv/table
sync

started=$(now)
systemctl enable --now codetag
eventually holds_rules
eventually is_recording "$started"

useradd alice
install -d -m 700 -o alice /home/alice
install -m 700 -o alice /root/server/server /home/alice
runuser -u alice /home/alice/server 3 >/root/queries
ended=$(now)
sleep 1
eventually is_recording "$ended"
# The morning has only what the confined service has read.
rm -r /home/alice

now >/root/since
# To the disk's second half. Each write waits in the queue once, and a commit twice.
for start in 32 40 48 56; do
	as backup dd if=/dev/zero of=/dev/vdb bs=4M seek=$start count=5 oflag=direct &
done
has_a_queue() { (($(awk '{ print $2 }' /sys/block/vdb/inflight) > 4)); }
eventually has_a_queue
touch /srv/table
systemd-run --quiet --scope --unit=db bash -c "$(declare -f as); as db sync /srv/table"
wait
ended=$(now)
eventually is_recording "$ended"
now >/root/until
