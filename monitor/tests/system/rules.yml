# For `promtool test rules`: the alerts that take minutes to fire.
rule_files: [../../../packaging/prometheus/corehum.rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="corehum", instance="gone"}', values: 1 0x20 }
      - { series: 'up{job="corehum", instance="restarted"}', values: 1x7 0 1x12 }
      - { series: 'corehum_heartbeat_total{instance="stuck"}', values: 0 60x20 }
      - { series: 'corehum_heartbeat_total{instance="restarted"}', values: 0+60x7 0+60x12 }
      - { series: 'corehum_warnings{sensor="drifting"}', values: 1x20 }
      - { series: 'corehum_silence_remaining_seconds{sensor="drifting"}', values: 0x20 }
      - { series: 'corehum_warnings{sensor="silenced"}', values: 1x20 }
      - { series: 'corehum_silence_remaining_seconds{sensor="silenced"}', values: 60x20 }
      - { series: 'corehum_alarms{sensor="lost", kind="unfamiliar", state="new"}', values: 1x20 }
    promql_expr_test:
      - expr: count by (alertname, instance, sensor) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="CorehumDown", instance="gone"}', value: 1 }
          - { labels: '{alertname="CorehumStuck", instance="stuck"}', value: 1 }
          - { labels: '{alertname="CorehumDrift", sensor="drifting"}', value: 1 }
          - { labels: '{alertname="CorehumUnfamiliarInput", sensor="lost"}', value: 1 }
