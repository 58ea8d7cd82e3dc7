# For `promtool test rules`. Each alert fires for a series that is in trouble, and not for a healthy one beside it.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: up{job="earshot", instance="a"}
        values: 1x4 stale
      - series: up{job="other", instance="a"}
        values: 1x20
    alert_rule_test:
      - { alertname: EarshotNotScraped, eval_time: 9m, exp_alerts: [] }
      - alertname: EarshotNotScraped
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Prometheus has no target in a job named earshot, so no other Earshot alert can fire.

  - interval: 1m
    input_series:
      - series: up{job="earshot", instance="a"}
        values: 1x10
      - series: earshot_connections{job="earshot", instance="a"}
        values: 5x4 stale
      - series: up{job="earshot-eu", instance="a"}
        values: 1x10
      - series: earshot_connections{job="earshot-eu", instance="a"}
        values: 0x10
    alert_rule_test:
      - { alertname: EarshotNoGateway, eval_time: 4m, exp_alerts: [] }
      - alertname: EarshotNoGateway
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, job: earshot }
            exp_annotations:
              summary: No gateway of earshot answers.

  - interval: 1m
    input_series:
      - series: up{job="earshot", instance="a"}
        values: 1x20
      - series: earshot_job_attempts_total{job="earshot", instance="a", outcome="done"}
        values: 0+6x5 30x15
      - series: up{job="earshot-eu", instance="a"}
        values: 1x20
      - series: earshot_job_attempts_total{job="earshot-eu", instance="a", outcome="done"}
        values: 0+6x20
    alert_rule_test:
      - { alertname: EarshotNoWorker, eval_time: 10m, exp_alerts: [] }
      - alertname: EarshotNoWorker
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot }
            exp_annotations:
              summary: No worker of earshot finishes jobs, so webhooks, exports and erasures wait.

  - interval: 1m
    input_series:
      - series: up{job="earshot", instance="a"}
        values: 1 0x9
      - series: up{job="earshot", instance="b"}
        values: 1 1 1 1 0 1
      - series: up{job="other", instance="a"}
        values: 0x10
    alert_rule_test:
      - { alertname: EarshotProcessDown, eval_time: 2m, exp_alerts: [] }
      - alertname: EarshotProcessDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot, instance: a }
            exp_annotations:
              summary: a does not answer Prometheus.

  - interval: 1m
    input_series:
      - series: process_start_time_seconds{job="earshot", instance="a"}
        values: 1 1 100 100 200 200 300
      - series: process_start_time_seconds{job="earshot", instance="b"}
        values: 1 1 100x4
    alert_rule_test:
      - { alertname: EarshotRestarting, eval_time: 5m, exp_alerts: [] }
      - alertname: EarshotRestarting
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot, instance: a }
            exp_annotations:
              summary: a has restarted 3 times in 15 minutes.

  - interval: 1m
    input_series:
      - series: process_open_fds{job="earshot", instance="a"}
        values: 900x10
      - series: process_max_fds{job="earshot", instance="a"}
        values: 1000x10
      - series: process_open_fds{job="earshot", instance="b"}
        values: 900x10
      - series: process_max_fds{job="earshot", instance="b"}
        values: 2000x10
    alert_rule_test:
      - { alertname: EarshotFilesNearlyUsedUp, eval_time: 4m, exp_alerts: [] }
      - alertname: EarshotFilesNearlyUsedUp
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot, instance: a }
            exp_annotations:
              summary: a uses 90% of the files that it may open.

  - interval: 1m
    input_series:
      - series: earshot_settings_file_differences{job="earshot", instance="a"}
        values: 2x70
      - series: earshot_settings_file_differences{job="earshot", instance="b"}
        values: 0x70
      - series: earshot_settings_file_differences{job="earshot-eu", instance="a"}
        values: 0x70
    alert_rule_test:
      - { alertname: EarshotSettingsDiffer, eval_time: 59m, exp_alerts: [] }
      - alertname: EarshotSettingsDiffer
        eval_time: 61m
        exp_alerts:
          - exp_labels: { severity: info, job: earshot }
            exp_annotations:
              summary: 2 scenes or channel types of earshot are not as the settings file has them.

  - interval: 1m
    input_series:
      - series: earshot_redis_up{job="earshot", instance="a"}
        values: 1 0 0 0
      - series: earshot_redis_up{job="earshot", instance="b"}
        values: 1 1 0 1
    alert_rule_test:
      - { alertname: EarshotRedisUnreachable, eval_time: 1m, exp_alerts: [] }
      - alertname: EarshotRedisUnreachable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, job: earshot, instance: a }
            exp_annotations:
              summary: a cannot reach Redis.

  - interval: 1m
    input_series:
      - series: earshot_redis_memory_ratio{job="earshot", instance="a"}
        values: 0.85x10
      - series: earshot_redis_memory_ratio{job="earshot", instance="b"}
        values: 0.84x10
      - series: earshot_redis_memory_ratio{job="earshot-eu", instance="a"}
        values: 0.75x10
    alert_rule_test:
      - { alertname: EarshotRedisNearlyFull, eval_time: 4m, exp_alerts: [] }
      - alertname: EarshotRedisNearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot }
            exp_annotations:
              summary: The Redis of earshot uses 85% of its memory.

  - interval: 1m
    input_series:
      - series: earshot_redis_memory_ratio{job="earshot", instance="a"}
        values: 0.97x10
      - series: earshot_redis_memory_ratio{job="earshot-eu", instance="a"}
        values: 0.9x10
    alert_rule_test:
      - { alertname: EarshotRedisFull, eval_time: 0m, exp_alerts: [] }
      - alertname: EarshotRedisFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, job: earshot }
            exp_annotations:
              summary: The Redis of earshot uses 97% of its memory, and refuses writes at 100%.

  - interval: 1m
    input_series:
      - series: earshot_gaps_total{job="earshot", instance="a"}
        values: 0x4 1x20
      - series: earshot_gaps_total{job="earshot-eu", instance="a"}
        values: 7x25
    alert_rule_test:
      - { alertname: EarshotLogGaps, eval_time: 20m, exp_alerts: [] }
      - alertname: EarshotLogGaps
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot }
            exp_annotations:
              summary: Gateways of earshot found messages missing from a log.

  - interval: 1m
    input_series:
      - series: earshot_ops_total{job="earshot", instance="a"}
        values: 0+1000x15
      - series: earshot_refusals_total{job="earshot", instance="a", code="unavailable"}
        values: 0+50x15
      - series: earshot_ops_total{job="earshot-eu", instance="a"}
        values: 0+1000x15
      - series: earshot_refusals_total{job="earshot-eu", instance="a", code="unavailable"}
        values: 0+5x15
      - series: earshot_refusals_total{job="earshot-eu", instance="a", code="rate_limited"}
        values: 0+500x15
    alert_rule_test:
      - { alertname: EarshotOpsFailing, eval_time: 4m, exp_alerts: [] }
      - alertname: EarshotOpsFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, job: earshot }
            exp_annotations:
              summary: 5% of the ops of earshot fail with unavailable.

  - interval: 1m
    input_series:
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="a", le="0.25"}
        values: 0+900x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="a", le="1"}
        values: 0+1000x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="a", le="+Inf"}
        values: 0+1000x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="b", le="0.25"}
        values: 0+995x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="b", le="1"}
        values: 0+1000x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="b", le="+Inf"}
        values: 0+1000x15
      # One slow gateway of a command, beside a busier one that would hide it in a sum.
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="c", process="gateway-1", le="0.25"}
        values: 0+900x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="c", process="gateway-1", le="1"}
        values: 0+1000x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="c", process="gateway-1", le="+Inf"}
        values: 0+1000x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="c", process="gateway-2", le="0.25"}
        values: 0+50000x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="c", process="gateway-2", le="1"}
        values: 0+50000x15
      - series: earshot_delivery_latency_seconds_bucket{job="earshot", instance="c", process="gateway-2", le="+Inf"}
        values: 0+50000x15
    alert_rule_test:
      - { alertname: EarshotDeliverySlow, eval_time: 4m, exp_alerts: [] }
      - alertname: EarshotDeliverySlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot, instance: a }
            exp_annotations:
              summary: a holds events for more than 250 ms.
          - exp_labels: { severity: warning, job: earshot, instance: c, process: gateway-1 }
            exp_annotations:
              summary: c holds events for more than 250 ms.

  - interval: 1m
    input_series:
      - series: earshot_connections{job="earshot", instance="a"}
        values: 1000x15
      - series: earshot_closes_total{job="earshot", instance="a", code="4008"}
        values: 0+10x15
      - series: earshot_connections{job="earshot-eu", instance="a"}
        values: 10000x15
      - series: earshot_closes_total{job="earshot-eu", instance="a", code="4008"}
        values: 0+10x15
      - series: earshot_closes_total{job="earshot-eu", instance="a", code="1012"}
        values: 0+500x15
    alert_rule_test:
      - { alertname: EarshotSlowClients, eval_time: 4m, exp_alerts: [] }
      - alertname: EarshotSlowClients
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot }
            exp_annotations:
              summary: Many players of earshot are closed for falling behind.

  - interval: 1m
    input_series:
      - series: earshot_connections{job="earshot", instance="a"}
        values: 1000x15
      - series: earshot_closes_total{job="earshot", instance="a", code="4500"}
        values: 0+10x15
      - series: earshot_connections{job="earshot-eu", instance="a"}
        values: 10000x15
      - series: earshot_closes_total{job="earshot-eu", instance="a", code="4500"}
        values: 0+10x15
      - series: earshot_closes_total{job="earshot-eu", instance="a", code="1012"}
        values: 0+500x15
    alert_rule_test:
      - { alertname: EarshotTokensRefused, eval_time: 4m, exp_alerts: [] }
      - alertname: EarshotTokensRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot }
            exp_annotations:
              summary: Many tokens are refused by earshot.

  - interval: 1m
    input_series:
      - series: earshot_job_attempts_total{job="earshot", instance="a", exported_job="webhook", outcome="failed"}
        values: 0+9x20
      - series: earshot_job_attempts_total{job="earshot", instance="a", exported_job="webhook", outcome="done"}
        values: 0+1x20
      - series: earshot_job_attempts_total{job="earshot", instance="a", exported_job="sweep", outcome="failed"}
        values: 0+1x20
      - series: earshot_job_attempts_total{job="earshot", instance="a", exported_job="sweep", outcome="done"}
        values: 0+60x20
    alert_rule_test:
      - { alertname: EarshotJobsFailing, eval_time: 9m, exp_alerts: [] }
      - alertname: EarshotJobsFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot, exported_job: webhook }
            exp_annotations:
              summary: Most attempts at webhook jobs of earshot fail.

  - interval: 1m
    input_series:
      - series: earshot_gateways_wanted{job="earshot", instance="a"}
        values: 4x5
      - series: earshot_gateways_ready{job="earshot", instance="a"}
        values: 4 3x4
      - series: earshot_gateways_wanted{job="earshot", instance="b"}
        values: 4x5
      - series: earshot_gateways_ready{job="earshot", instance="b"}
        values: 4 4 4 3 4 4
    alert_rule_test:
      - { alertname: EarshotGatewaysMissing, eval_time: 2m, exp_alerts: [] }
      - alertname: EarshotGatewaysMissing
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, job: earshot, instance: a }
            exp_annotations:
              summary: a lacks 1 of its gateways.
