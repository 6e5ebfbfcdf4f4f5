# Alerting rules for Prometheus. Name this file under rule_files in prometheus.yml.
groups:
  - name: freshet
    rules:
      # The state is summed away, so that a change between waiting and failed does not restart the five minutes.
      - alert: FreshetShareStuck
        expr: |
          sum without (state) (freshet_share_state{state=~"waiting|failed"})
            * ignoring (name, origin) group_left (name) freshet_share_info > 0
        for: 5m
        annotations:
          summary: "{{ $labels.name }} is waiting or has failed on {{ $labels.instance }}"

      # A polluter is banned within seconds, so the first scrape of a share may already hold the final count.
      # increase() sees no change then. The second half fires for a count that was not there ten minutes ago.
      - alert: FreshetPollution
        expr: |
          increase(freshet_share_rejected_packets_total[10m]) > 0
          or (
            max_over_time(freshet_share_rejected_packets_total[10m]) > 0
            unless max_over_time(freshet_share_rejected_packets_total[10m])
              <= max_over_time(freshet_share_rejected_packets_total[1h] offset 10m)
          )
        annotations:
          summary: "Share {{ $labels.share }} on {{ $labels.instance }} has received polluted packets"
