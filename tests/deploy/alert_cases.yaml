# For `promtool test rules`. Each value is one scrape, a minute after the last; _ is a scrape without the series.
rule_files: [../../config/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a count that is above zero at its first scrape fires, and ends ten minutes later
    interval: 1m
    input_series:
      - series: &rejected freshet_share_rejected_packets_total{instance="a",share="1",content_id="01"}
        values: _x20 3x30
    alert_rule_test:
      - {alertname: FreshetPollution, eval_time: 19m}
      - alertname: FreshetPollution
        eval_time: 20m
        exp_alerts: &polluted
          - exp_labels: {instance: a, share: "1", content_id: "01"}
            exp_annotations: {summary: Share 1 on a has received polluted packets}
      - {alertname: FreshetPollution, eval_time: 29m, exp_alerts: *polluted}
      - {alertname: FreshetPollution, eval_time: 31m}

  - name: a count that rises from zero fires
    interval: 1m
    input_series: [{series: *rejected, values: 0x19 3x30}]
    alert_rule_test:
      - {alertname: FreshetPollution, eval_time: 5m}
      - {alertname: FreshetPollution, eval_time: 20m, exp_alerts: *polluted}
      - {alertname: FreshetPollution, eval_time: 31m}

  - name: a count that is scraped once, before its share is removed, fires
    interval: 1m
    input_series: [{series: *rejected, values: _x20 3 stale}]
    alert_rule_test:
      - {alertname: FreshetPollution, eval_time: 25m, exp_alerts: *polluted}

  - name: a restart does not fire, and a smaller count after it does
    interval: 1m
    input_series: [{series: *rejected, values: 5x19 0x4 2x10}]
    alert_rule_test:
      - {alertname: FreshetPollution, eval_time: 22m}
      - {alertname: FreshetPollution, eval_time: 25m, exp_alerts: *polluted}

  - name: an old count does not fire again after missed scrapes, unless it rose meanwhile
    interval: 1m
    input_series:
      - {series: *rejected, values: 3x19 _x20 4x10}
      - series: freshet_share_rejected_packets_total{instance="b",share="1",content_id="01"}
        values: 3x19 _x20 3x10
    alert_rule_test:
      - {alertname: FreshetPollution, eval_time: 42m, exp_alerts: *polluted}

  - name: a share is stuck after five minutes of waiting or failing, in any order
    interval: 1m
    input_series:
      - series: freshet_share_info{instance="a",share="1",content_id="01",name="model",origin="false"}
        values: 1x9
      - series: freshet_share_state{instance="a",share="1",content_id="01",state="waiting"}
        values: 0 1 1 1 0 0 0 0 0 0
      - series: freshet_share_state{instance="a",share="1",content_id="01",state="failed"}
        values: 0 0 0 0 1 1 1 0 0 0
      - series: freshet_share_state{instance="a",share="1",content_id="01",state="fetching"}
        values: 1 0 0 0 0 0 0 1 1 1
    alert_rule_test:
      - {alertname: FreshetShareStuck, eval_time: 5m}
      - alertname: FreshetShareStuck
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, share: "1", content_id: "01", name: model}
            exp_annotations: {summary: model is waiting or has failed on a}
      - {alertname: FreshetShareStuck, eval_time: 7m}
