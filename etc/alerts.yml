# Example Prometheus rules for a perfmnt mount that node_exporter reads.
groups:
  - name: perfmnt
    rules:
      - alert: PerfmntGone
        expr: |
          max by (instance) (max_over_time(perfmnt_runs[1h]))
            unless on (instance) perfmnt_runs
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} no longer exports perfmnt's metrics"

      - alert: PerfmntRunFailed
        expr: time() - perfmnt_run_ended_timestamp_seconds{state=~"failed|interrupted"} < 3600
        annotations:
          summary: "Run {{ $labels.run }} ended as {{ $labels.state }}; see its file `error`"

      - alert: PerfmntQueueLong
        expr: perfmnt_runs{state="queued"} > 20
        for: 1h
        annotations:
          summary: "{{ $value }} runs are waiting for CPUs on {{ $labels.instance }}"

      # The newest finished run of each series, that is, of runs named SERIES-{n}.
      - record: series:perfmnt_run_ended_timestamp_seconds:newest
        expr: |
          topk by (instance, series) (1,
            perfmnt_run_ended_timestamp_seconds{series!="", state="done"})

      # The typical mean of `primary` in the earlier runs.
      - record: series:perfmnt_primary:median
        expr: |
          quantile by (instance, series, variant, metric) (0.5,
            perfmnt_primary{stat="mean"}
              unless on (instance, run) series:perfmnt_run_ended_timestamp_seconds:newest)

      # The newest run's whole interval is more than 5% on the bad side of that.
      - alert: PerfmntSlower
        expr: |
          (perfmnt_primary{better="lower", stat="ci95_low"}
              / on (instance, series, variant, metric) group_left series:perfmnt_primary:median > 1.05
            or perfmnt_primary{better="higher", stat="ci95_high"}
              / on (instance, series, variant, metric) group_left series:perfmnt_primary:median < 0.95)
          and on (instance, run) series:perfmnt_run_ended_timestamp_seconds:newest
        annotations:
          summary: "Run {{ $labels.run }} ({{ $labels.variant }}) is worse than its series in {{ $labels.metric }}"

      # For as long as it is the newest of its series, and otherwise for an hour.
      - alert: PerfmntGateNotPassed
        expr: |
          perfmnt_gate{outcome!="pass"} == 1
          and on (instance, run) (series:perfmnt_run_ended_timestamp_seconds:newest
            or time() - perfmnt_run_ended_timestamp_seconds{series=""} < 3600)
        annotations:
          summary: "The gate of run {{ $labels.run }} says {{ $labels.outcome }}; see its file `gate`"
