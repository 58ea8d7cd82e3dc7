# Alerts for every Prometheus job whose name starts with `earshot`. docs/monitoring.md says what to do about each.
groups:
  - name: earshot-processes
    rules:
      - alert: EarshotNotScraped
        expr: absent(up{job=~"earshot.*"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Prometheus has no target in a job named earshot, so no other Earshot alert can fire.

      - alert: EarshotNoGateway
        expr: count by (job) (up{job=~"earshot.*"}) unless on (job) earshot_connections{job=~"earshot.*"}
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No gateway of {{ $labels.job }} answers.

      # Workers run a job every 10 s, even with nothing else to do.
      - alert: EarshotNoWorker
        expr: |
          count by (job) (up{job=~"earshot.*"})
            unless on (job) rate(earshot_job_attempts_total{job=~"earshot.*", outcome="done"}[5m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No worker of {{ $labels.job }} finishes jobs, so webhooks, exports and erasures wait.

      - alert: EarshotProcessDown
        expr: up{job=~"earshot.*"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."

      # Only a command with `--gateways` has these.
      - alert: EarshotGatewaysMissing
        expr: earshot_gateways_wanted{job=~"earshot.*"} - earshot_gateways_ready{job=~"earshot.*"} > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} lacks {{ $value }} of its gateways."

      - alert: EarshotRestarting
        expr: changes(process_start_time_seconds{job=~"earshot.*"}[15m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 15 minutes."

      - alert: EarshotFilesNearlyUsedUp
        expr: process_open_fds{job=~"earshot.*"} / process_max_fds{job=~"earshot.*"} > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of the files that it may open."

      - alert: EarshotSettingsDiffer
        expr: max by (job) (earshot_settings_file_differences{job=~"earshot.*"}) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $value }} scenes or channel types of {{ $labels.job }} are not as the settings file has them."

  - name: earshot-redis
    rules:
      - alert: EarshotRedisUnreachable
        expr: earshot_redis_up{job=~"earshot.*"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis."

      - alert: EarshotRedisNearlyFull
        expr: max by (job) (earshot_redis_memory_ratio{job=~"earshot.*"}) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The Redis of {{ $labels.job }} uses {{ $value | humanizePercentage }} of its memory.

      - alert: EarshotRedisFull
        expr: max by (job) (earshot_redis_memory_ratio{job=~"earshot.*"}) > 0.95
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The Redis of {{ $labels.job }} uses {{ $value | humanizePercentage }} of its memory, and refuses writes at 100%.

      - alert: EarshotLogGaps
        expr: sum by (job) (increase(earshot_gaps_total{job=~"earshot.*"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Gateways of {{ $labels.job }} found messages missing from a log.

  - name: earshot-traffic
    rules:
      - alert: EarshotOpsFailing
        expr: |
          sum by (job) (rate(earshot_refusals_total{job=~"earshot.*", code="unavailable"}[5m]))
            / sum by (job) (rate(earshot_ops_total{job=~"earshot.*"}[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the ops of {{ $labels.job }} fail with unavailable."

      - alert: EarshotDeliverySlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, process, le) (
            rate(earshot_delivery_latency_seconds_bucket{job=~"earshot.*"}[5m])
          )) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds events for more than 250 ms."

      - alert: EarshotSlowClients
        expr: |
          sum by (job) (increase(earshot_closes_total{job=~"earshot.*", code="4008"}[5m]))
            > 10 + 0.01 * sum by (job) (earshot_connections{job=~"earshot.*"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Many players of {{ $labels.job }} are closed for falling behind.

      - alert: EarshotTokensRefused
        expr: |
          sum by (job) (increase(earshot_closes_total{job=~"earshot.*", code="4500"}[5m]))
            > 10 + 0.01 * sum by (job) (earshot_connections{job=~"earshot.*"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Many tokens are refused by {{ $labels.job }}.

      # Prometheus renames the metric's own `job` label to `exported_job`.
      - alert: EarshotJobsFailing
        expr: |
          sum by (job, exported_job) (rate(earshot_job_attempts_total{job=~"earshot.*", outcome="failed"}[15m]))
            / sum by (job, exported_job) (rate(earshot_job_attempts_total{job=~"earshot.*"}[15m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Most attempts at {{ $labels.exported_job }} jobs of {{ $labels.job }} fail.
