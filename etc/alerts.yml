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

      # Its whole interval lies more than 5% above the typical mean of the earlier runs.
      - alert: PerfmntSlower
        expr: |
          (perfmnt_result_wall_seconds{stat="ci95_low"}
            and on (instance, run) series:perfmnt_run_ended_timestamp_seconds:newest)
          / on (instance, series, variant) group_left
          quantile by (instance, series, variant) (0.5,
            perfmnt_result_wall_seconds{stat="mean"}
              unless on (instance, run) series:perfmnt_run_ended_timestamp_seconds:newest)
          > 1.05
        annotations:
          summary: "Run {{ $labels.run }} ({{ $labels.variant }}) is slower than its series"
