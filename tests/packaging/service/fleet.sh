# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian's Prometheus scrapes Debian's node_exporter, while a writer hangs.

ask() { curl -fs --noproxy '*' -G 127.0.0.1:9090/api/v1/query --data-urlencode "query=$1"; }
holds() { ask "$1" | jq -e '.data.result != []' >/dev/null; }

echo 'ARGS=--web.listen-address=127.0.0.1:9100' >/etc/default/prometheus-node-exporter
echo 'ARGS=--web.listen-address=127.0.0.1:9090' >/etc/default/prometheus
cat >/etc/prometheus/prometheus.yml <<-END
	global: {scrape_interval: 15s, scrape_timeout: 15s, evaluation_interval: 5s}
	rule_files: [/usr/share/codetag/alerts.yml]
	scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:9100']}]}]
END
systemctl start prometheus prometheus-node-exporter
systemctl enable --now codetag-prometheus.timer

stuck='ALERTS{alertname="CodetagTaskStuck",alertstate="firing"}'
eventually holds 'rate(codetag_latency_seconds_count{kind="wakeup",blame="idle"}[5m]) > 0'
holds 'node_textfile_scrape_error == 0'
holds 'node_textfile_mtime_seconds{file=~"(.*/)?codetag.prom"}'
# The limit, an "other" for each of 16 kinds, and the gauges and counters.
holds 'count({__name__=~"codetag_.*"}) <= (100 + 16) * 31 + 30'
ask 'count({__name__=~"codetag_.*"})'
not holds "$stuck"
not holds 'codetag_latency_seconds_count{blame=~"(task|work):.*"}'

mount /dev/vdb /srv
fsfreeze --freeze /srv
touch /srv/table &
eventually holds "$stuck"
has 'frozen file system' codetag why --pending
fsfreeze --unfreeze /srv
wait $!
eventually not holds "$stuck"
