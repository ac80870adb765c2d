# SPDX-License-Identifier: GPL-2.0
# Prometheus alerts for what codetag-prometheus.timer exports; see codetag.service(8).
groups:
  - name: codetag
    rules:
      # Ctrl-Z or a debugger pages nobody, until another task is held up behind it.
      # The second half is for machines whose export lacks the first metric.
      - alert: CodetagTaskStuck
        expr: |
          codetag_pending_held_up_seconds{held!~"stopped|traced"} > 60
          or ignoring (held, root)
          max without (kind) (codetag_pending_oldest_seconds{kind=~"wait|sleep"}) > 60
        labels:
          severity: critical
        annotations:
          summary: >-
            A task on {{ $labels.instance }} has been stuck for {{ $value | humanizeDuration }}
            {{- with $labels.held }} ({{ . }}){{ end }}
            {{- with $labels.root }}; its root is {{ . }}{{ end }}
          description: Run "codetag why --pending" there.

      # Nobody need be waiting yet: the request may be writeback.
      - alert: CodetagDiskStuck
        expr: codetag_pending_request_seconds > 60
        labels:
          severity: critical
        annotations:
          summary: >-
            Disk {{ $labels.disk }} on {{ $labels.instance }} has owed a {{ $labels.op }}
            for {{ $value | humanizeDuration }}
          description: Run "codetag why --pending" there.

      # Seconds a second, summed over the threads under one quota. "other" is no quota, but
      # the sum of the least throttled ones.
      - alert: CodetagQuotaThrottling
        expr: |
          sum without (kind, module, file, func, name, cgroup) (
            rate(codetag_latency_seconds_sum{kind="throttled",name!="other",blame!="other"}[5m])
          ) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Tasks on {{ $labels.instance }} wait {{ $value | humanizeDuration }} a second
            for CPU quota{{ with $labels.blame }} ({{ . }}){{ end }}
          description: Run "codetag report --since -15min kind throttled" there.

      # Only a neighbour is "cgroup:PATH": not a service's own tasks or quota, nor the kernel's
      # threads, which may well be doing its work.
      - alert: CodetagNoisyNeighbour
        expr: |
          sum without (what) (rate(codetag_held_up_seconds_total{culprit=~"cgroup:.+"}[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.cgroup }} on {{ $labels.instance }} is held up
            {{ $value | humanizeDuration }} a second by {{ $labels.culprit }}
          description: Run "codetag why --since -15min" there.

      - alert: CodetagSlowWakeups
        expr: |
          histogram_quantile(0.99, sum without (kind, module, file, func, name, cgroup, blame) (
            rate(codetag_latency_seconds_bucket{kind="wakeup"}[5m])
          )) > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            One wake-up in 100 on {{ $labels.instance }} waits over
            {{ $value | humanizeDuration }} for a CPU
          description: Run "codetag report --since -15min kind wakeup" there.

      # The reasons left out lose a detail, or come with normal use.
      - alert: CodetagEventsLost
        expr: |
          rate(codetag_lost_total{
            reason!~"outliers_overwritten|outlier_stacks|longest|worst|parts|reset|waits_abandoned",
            reason!="names"
          }[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: lost_{{ $labels.reason }} keeps rising on {{ $labels.instance }}
          description: Run "cat /proc/latency/status" there, and compare memory_bytes with its limit.

      # node_exporter serves an old file for ever, which would silence all of the above.
      - alert: CodetagExportStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?codetag.prom"} > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The export on {{ $labels.instance }} is {{ $value | humanizeDuration }} old
          description: Run "systemctl status codetag codetag-prometheus" there.
