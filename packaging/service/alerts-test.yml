# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules". In each test, host "bad" has the fault and "ok" comes close.
rule_files: [alerts.yml]
tests:
  - name: a stuck task, and not an idle one
    interval: 1m
    input_series:
      - series: codetag_pending_oldest_seconds{instance="bad",kind="wait"}
        values: 0 30 90 0
      - series: codetag_pending_oldest_seconds{instance="bad",kind="sleep"}
        values: 0 20 80 0
      - series: codetag_pending_oldest_seconds{instance="ok",kind="sleep"}
        values: 0 59 59 0
      - series: codetag_pending_oldest_seconds{instance="ok",kind="iwait"}
        values: 9000+60x3
    alert_rule_test:
      - {eval_time: 1m, alertname: CodetagTaskStuck}
      - eval_time: 2m
        alertname: CodetagTaskStuck
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: A task on bad has been stuck for 1m 30s
              description: Run "codetag why --pending" there.
      - {eval_time: 3m, alertname: CodetagTaskStuck}

  - name: a request that does not complete
    interval: 1m
    input_series:
      - series: codetag_pending_request_seconds{instance="bad",disk="vda",op="write"}
        values: _ 30 90 stale
      - series: codetag_pending_request_seconds{instance="ok",disk="vda",op="write"}
        values: _ 59 59 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: CodetagDiskStuck}
      - eval_time: 2m
        alertname: CodetagDiskStuck
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, disk: vda, op: write}
            exp_annotations:
              summary: Disk vda on bad has owed a write for 1m 30s
              description: Run "codetag why --pending" there.
      - {eval_time: 3m, alertname: CodetagDiskStuck}

  - name: a task that is held up, and not one that is only stopped
    interval: 1m
    input_series:
      - series: codetag_pending_held_up_seconds{instance="bad",held="write",root="stopped"}
        values: 0 30 90 stale
      - series: codetag_pending_held_up_seconds{instance="bad",held="stopped"}
        values: 600+60x3
      - series: codetag_pending_held_up_seconds{instance="bad",root="deadlock"}
        values: 0 20 80 stale
      - series: codetag_pending_oldest_seconds{instance="bad",kind="sleep"}
        values: 0 20 80 0
      - series: codetag_pending_held_up_seconds{instance="ok",held="stopped"}
        values: 600+60x3
      - series: codetag_pending_held_up_seconds{instance="ok",held="traced",root="not-held-up"}
        values: 600+60x3
      - series: codetag_pending_held_up_seconds{instance="ok",held="file-lock"}
        values: 0 59 59 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: CodetagTaskStuck}
      - eval_time: 2m
        alertname: CodetagTaskStuck
        exp_alerts:
          - exp_labels: {instance: bad, held: write, root: stopped, severity: critical}
            exp_annotations:
              summary: A task on bad has been stuck for 1m 30s (write); its root is stopped
              description: Run "codetag why --pending" there.
          - exp_labels: {instance: bad, root: deadlock, severity: critical}
            exp_annotations:
              summary: A task on bad has been stuck for 1m 20s; its root is deadlock
              description: Run "codetag why --pending" there.
      - {eval_time: 3m, alertname: CodetagTaskStuck}

  - name: throttling that lasts, by quota
    interval: 1m
    input_series:
      - series: codetag_latency_seconds_sum{instance="bad",kind="throttled",name="class:fair",blame="quota:/web"}
        values: 0+30x20
      - series: codetag_latency_seconds_sum{instance="bad",kind="throttled",name="class:fair",blame="quota:/db"}
        values: 0+5x20
      - series: codetag_latency_seconds_sum{instance="ok",kind="throttled",name="class:fair",blame="quota:/web"}
        values: 0+0x10 200+0x9
      - series: codetag_latency_seconds_sum{instance="ok",kind="throttled",name="class:fair",blame="other"}
        values: 0+60x20
      - series: codetag_latency_seconds_sum{instance="ok",kind="preempted",name="class:fair"}
        values: 0+60x20
    alert_rule_test:
      - {eval_time: 8m, alertname: CodetagQuotaThrottling}
      - eval_time: 14m
        alertname: CodetagQuotaThrottling
        exp_alerts:
          - exp_labels: {instance: bad, blame: "quota:/web", severity: warning}
            exp_annotations:
              summary: Tasks on bad wait 500ms a second for CPU quota (quota:/web)
              description: Run "codetag report --since -15min kind throttled" there.

  - name: a neighbour, and not own work, an idle CPU, an own quota, the kernel or one burst
    interval: 1m
    input_series:
      - series: codetag_held_up_seconds_total{instance="bad",cgroup="/db",what="wakeup",culprit="cgroup:/backup"}
        values: 0+6x20
      - series: codetag_held_up_seconds_total{instance="bad",cgroup="/db",what="sleep",culprit="cgroup:/backup"}
        values: 0+3x20
      - series: codetag_held_up_seconds_total{instance="ok",cgroup="/db",what="wakeup",culprit="cgroup:/backup"}
        values: 0+5x20
      - series: codetag_held_up_seconds_total{instance="ok",cgroup="/db",what="sleep",culprit="cgroup:/cron"}
        values: 0+0x10 200+0x9
      - series: codetag_held_up_seconds_total{instance="ok",cgroup="/db",what="preempted",culprit="self"}
        values: 0+60x20
      - series: codetag_held_up_seconds_total{instance="ok",cgroup="/db",what="wakeup",culprit="idle"}
        values: 0+60x20
      - series: codetag_held_up_seconds_total{instance="ok",cgroup="/db",what="throttled",culprit="quota:/db"}
        values: 0+60x20
      - series: codetag_held_up_seconds_total{instance="ok",cgroup="/db",what="sleep",culprit="kernel"}
        values: 0+60x20
      - series: codetag_held_up_seconds_total{instance="ok",cgroup="/db",what="wakeup",culprit="other"}
        values: 0+60x20
    alert_rule_test:
      - {eval_time: 8m, alertname: CodetagNoisyNeighbour}
      - eval_time: 14m
        alertname: CodetagNoisyNeighbour
        exp_alerts:
          - exp_labels: {instance: bad, cgroup: /db, culprit: "cgroup:/backup", severity: warning}
            exp_annotations:
              summary: /db on bad is held up 150ms a second by cgroup:/backup
              description: Run "codetag why --since -15min" there.

  - name: slow wake-ups, summed over their culprits
    interval: 1m
    input_series:
      - series: codetag_latency_seconds_bucket{instance="bad",kind="wakeup",name="class:fair",blame="idle",le="0.033554431"}
        values: 0+980x20
      - series: codetag_latency_seconds_bucket{instance="bad",kind="wakeup",name="class:fair",blame="idle",le="0.067108863"}
        values: 0+980x20
      - series: codetag_latency_seconds_bucket{instance="bad",kind="wakeup",name="class:fair",blame="idle",le="+Inf"}
        values: 0+980x20
      - series: codetag_latency_seconds_bucket{instance="bad",kind="wakeup",name="class:fair",blame="cgroup:/hog",le="0.033554431"}
        values: 0+0x20
      - series: codetag_latency_seconds_bucket{instance="bad",kind="wakeup",name="class:fair",blame="cgroup:/hog",le="0.067108863"}
        values: 0+20x20
      - series: codetag_latency_seconds_bucket{instance="bad",kind="wakeup",name="class:fair",blame="cgroup:/hog",le="+Inf"}
        values: 0+20x20
      - series: codetag_latency_seconds_bucket{instance="ok",kind="wakeup",name="class:fair",blame="idle",le="0.016777215"}
        values: 0+995x20
      - series: codetag_latency_seconds_bucket{instance="ok",kind="wakeup",name="class:fair",blame="idle",le="+Inf"}
        values: 0+1000x20
    alert_rule_test:
      - {eval_time: 8m, alertname: CodetagSlowWakeups}
      - eval_time: 14m
        alertname: CodetagSlowWakeups
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: One wake-up in 100 on bad waits over 50.33ms for a CPU
              description: Run "codetag report --since -15min kind wakeup" there.

  - name: losses that go on, and not one burst or a lost detail
    interval: 1m
    input_series:
      - series: codetag_lost_total{instance="bad",reason="tasks"}
        values: 0+3x20
      - series: codetag_lost_total{instance="ok",reason="tasks"}
        values: 0+0x15 500+0x4
      - series: codetag_lost_total{instance="ok",reason="longest"}
        values: 0+100x20
    alert_rule_test:
      - eval_time: 18m
        alertname: CodetagEventsLost
        exp_alerts:
          - exp_labels: {instance: bad, reason: tasks, severity: warning}
            exp_annotations:
              summary: lost_tasks keeps rising on bad
              description: Run "cat /proc/latency/status" there, and compare memory_bytes with its limit.

  - name: an export that is no longer written
    interval: 1m
    input_series:
      - series: node_textfile_mtime_seconds{instance="bad",file="/var/lib/prometheus/node-exporter/codetag.prom"}
        values: 0+0x20
      - series: node_textfile_mtime_seconds{instance="ok",file="/var/lib/prometheus/node-exporter/codetag.prom"}
        values: 0+60x20
      - series: node_textfile_mtime_seconds{instance="ok",file="/var/lib/prometheus/node-exporter/apt.prom"}
        values: 0+0x20
    alert_rule_test:
      - eval_time: 12m
        alertname: CodetagExportStale
        exp_alerts:
          - exp_labels: {instance: bad, file: /var/lib/prometheus/node-exporter/codetag.prom, severity: warning}
            exp_annotations:
              summary: The export on bad is 12m 0s old
              description: Run "systemctl status codetag codetag-prometheus" there.
