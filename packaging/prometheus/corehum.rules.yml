# Prometheus's alerts for any number of corehum services. Scrape them in a job called "corehum".
# The services have already waited for each condition to last, so their alarms need no `for`.
groups:
  - name: corehum
    rules:
      - alert: CorehumFault
        expr: corehum_alarms{kind="fault", state="new"} > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.sensor }}: the machine's sound or vibration has changed"
          description: "See the live page of {{ $labels.instance }}. `corehum acknowledge` there ends this alert."

      - alert: CorehumSensorFault
        expr: corehum_alarms{kind="sensor", state="new"} > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.sensor }}: the sensor has failed"

      - alert: CorehumUnfamiliarInput
        expr: corehum_alarms{kind="unfamiliar", state="new"} > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.sensor }}: the model does not know what it hears"

      - alert: CorehumDrift
        expr: corehum_warnings > 0 and corehum_silence_remaining_seconds == 0
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.sensor }}: the score is creeping towards an alarm"

      - alert: CorehumDown
        expr: up{job="corehum"} == 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer, so nobody hears of its alarms"

      - alert: CorehumStuck
        expr: changes(corehum_heartbeat_total[5m]) == 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.machine }} {{ $labels.instance }} answers, but has stopped diagnosing"
