# For `promtool test rules`.
rule_files: [../../etc/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'perfmnt_runs{instance="h",state="queued"}', values: '30x70 stale'}
      - {series: 'perfmnt_run_ended_timestamp_seconds{instance="h",run="x",state="failed"}', values: '0x70'}
    alert_rule_test:
      - {eval_time: 30m, alertname: PerfmntQueueLong}
      - {eval_time: 65m, alertname: PerfmntGone}
      - {eval_time: 65m, alertname: PerfmntRunFailed}
      - eval_time: 30m
        alertname: PerfmntRunFailed
        exp_alerts:
          - exp_labels: {instance: h, run: x, state: failed}
            exp_annotations: {summary: "Run x ended as failed; see its file `error`"}
      - eval_time: 65m
        alertname: PerfmntQueueLong
        exp_alerts:
          - exp_labels: {instance: h, state: queued}
            exp_annotations: {summary: 30 runs are waiting for CPUs on h}
      - eval_time: 80m
        alertname: PerfmntGone
        exp_alerts:
          - exp_labels: {instance: h}
            exp_annotations: {summary: "h no longer exports perfmnt's metrics"}

  # In the newest run, variant a is surely 8% slower, and variant b perhaps only 4%.
  - interval: 1m
    input_series:
      - {series: 'perfmnt_run_ended_timestamp_seconds{instance="h",run="n-1",series="n",state="done"}', values: '1x5'}
      - {series: 'perfmnt_run_ended_timestamp_seconds{instance="h",run="n-2",series="n",state="done"}', values: '2x5'}
      - {series: 'perfmnt_primary{metric="wall_seconds",better="lower",instance="h",run="n-1",series="n",variant="a",stat="mean"}', values: '1x5'}
      - {series: 'perfmnt_primary{metric="wall_seconds",better="lower",instance="h",run="n-1",series="n",variant="b",stat="mean"}', values: '1x5'}
      - {series: 'perfmnt_primary{metric="wall_seconds",better="lower",instance="h",run="n-2",series="n",variant="a",stat="mean"}', values: '1.1x5'}
      - {series: 'perfmnt_primary{metric="wall_seconds",better="lower",instance="h",run="n-2",series="n",variant="b",stat="mean"}', values: '1.1x5'}
      - {series: 'perfmnt_primary{metric="wall_seconds",better="lower",instance="h",run="n-2",series="n",variant="a",stat="ci95_low"}', values: '1.08x5'}
      - {series: 'perfmnt_primary{metric="wall_seconds",better="lower",instance="h",run="n-2",series="n",variant="b",stat="ci95_low"}', values: '1.04x5'}
    alert_rule_test:
      - eval_time: 3m
        alertname: PerfmntSlower
        exp_alerts:
          - exp_labels: {instance: h, run: n-2, series: n, variant: a, stat: ci95_low, metric: wall_seconds, better: lower}
            exp_annotations: {summary: Run n-2 (a) is worse than its series in wall_seconds}

  # The throughput of variant a fell sixfold, and that of b doubled. Only the newest gate counts.
  - interval: 1m
    input_series:
      - {series: 'perfmnt_run_ended_timestamp_seconds{instance="h",run="s-1",series="s",state="done"}', values: '1x5'}
      - {series: 'perfmnt_run_ended_timestamp_seconds{instance="h",run="s-2",series="s",state="done"}', values: '2x5'}
      - {series: 'perfmnt_primary{metric="throughput_rps",better="higher",instance="h",run="s-1",series="s",variant="a",stat="mean"}', values: '600x5'}
      - {series: 'perfmnt_primary{metric="throughput_rps",better="higher",instance="h",run="s-1",series="s",variant="b",stat="mean"}', values: '600x5'}
      - {series: 'perfmnt_primary{metric="throughput_rps",better="higher",instance="h",run="s-2",series="s",variant="a",stat="ci95_high"}', values: '110x5'}
      - {series: 'perfmnt_primary{metric="throughput_rps",better="higher",instance="h",run="s-2",series="s",variant="b",stat="ci95_low"}', values: '1100x5'}
      - {series: 'perfmnt_primary{metric="throughput_rps",better="higher",instance="h",run="s-2",series="s",variant="b",stat="ci95_high"}', values: '1300x5'}
      - {series: 'perfmnt_gate{instance="h",run="s-1",series="s",outcome="undecided"}', values: '1x5'}
      - {series: 'perfmnt_gate{instance="h",run="s-2",series="s",outcome="undecided"}', values: '0x5'}
      - {series: 'perfmnt_gate{instance="h",run="s-2",series="s",outcome="fail"}', values: '1x5'}
    alert_rule_test:
      - eval_time: 3m
        alertname: PerfmntSlower
        exp_alerts:
          - exp_labels: {instance: h, run: s-2, series: s, variant: a, stat: ci95_high, metric: throughput_rps, better: higher}
            exp_annotations: {summary: Run s-2 (a) is worse than its series in throughput_rps}
      - eval_time: 3m
        alertname: PerfmntGateNotPassed
        exp_alerts:
          - exp_labels: {instance: h, run: s-2, series: s, outcome: fail}
            exp_annotations: {summary: "The gate of run s-2 says fail; see its file `gate`"}
