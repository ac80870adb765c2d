# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Upgrades under the running service, and from the first release. Then purges.

leftovers() {
	find /etc /run /usr/{bin,lib/systemd,share,src} /var/{lib,log} /lib/modules/ \
		\( -name '*codetag*' -o -name 'latency_stats*' \) \
		! -path '/run/systemd/*' ! -path '/var/lib/systemd/timers/*' ! -path '/usr/src/linux-*'
}

eventually holds_rules
old=$(holder)
echo 'kind timer on' >>/etc/codetag/rules
apt-get install -y --reinstall /root/debs/codetag_*.deb
test "$(holder)" != "$old"
eventually has '^kind timer on held_pid' rules

apt-get purge -y codetag
test -z "$(rules)"
test ! -e /var/log/codetag

apt-get install -y --no-install-recommends /root/first/codetag_*.deb
test "$(codetag --version)" = 'codetag 1.0'
codetag record -o /root/first.rec -d 2s
apt-get install -y /root/debs/codetag_*.deb
test "$(codetag --version)" != 'codetag 1.0'
has ' iwait ' codetag report --last -i /root/first.rec kind iwait
not systemctl is-enabled codetag
not systemctl is-active codetag
started=$(now)
systemctl enable --now codetag codetag-prometheus.timer
eventually holds_rules
eventually is_recording "$started"
eventually test -s /var/lib/prometheus/node-exporter/codetag.prom

apt-get purge -y codetag codetag-dkms libcodetag1 libcodetag-dev
test ! -e /sys/module/latency_stats
test ! -e /proc/latency
not pgrep -x codetag
not modprobe latency_stats
test -z "$(dkms status)"
test -z "$(leftovers)"
