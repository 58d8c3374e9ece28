rule_files: [alerts.yaml]

tests:
  - name: a healthy registry raises nothing
    interval: 1m
    input_series:
      - series: up{job="carded", instance="a"}
        values: 1x300
      - series: carded_view_age_seconds{job="carded", instance="a"}
        values: 1x300
      - series: carded_http_requests_total{job="carded", instance="a", status="200"}
        values: 0+600x300
      - series: carded_http_requests_total{job="carded", instance="a", status="503"}
        values: 0+1x300
      - series: carded_http_requests_total{job="carded", instance="a", status="429"}
        values: 0+1x300
      - series: carded_http_request_duration_seconds_bucket{job="carded", instance="a", route="/v1/orgs/:org/decision", le="0.0256"}
        values: 0+600x300
      - series: carded_http_request_duration_seconds_bucket{job="carded", instance="a", route="/v1/orgs/:org/decision", le="0.4096"}
        values: 0+600x300
      - series: carded_http_request_duration_seconds_bucket{job="carded", instance="a", route="/v1/orgs/:org/decision", le="+Inf"}
        values: 0+600x300
      - series: carded_crawls_total{job="carded", instance="a", outcome="ok"}
        values: 0+9x300
      - series: carded_crawls_total{job="carded", instance="a", outcome="failed"}
        values: 0+1x300
      - series: carded_verifications_total{job="carded", instance="a", status="unverifiable"}
        values: 0x300
      - series: carded_advisory_source_age_seconds{job="carded", instance="a", source="osv"}
        values: 3600x300
      - series: carded_webhook_attempts_total{job="carded", instance="a", outcome="ok"}
        values: 0+9x300
      - series: carded_webhook_attempts_total{job="carded", instance="a", outcome="failed"}
        values: 0+1x300
    promql_expr_test:
      - expr: ALERTS
        eval_time: 5h
        exp_samples: []

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - series: up{job="carded", instance="a"}
        values: 0x300
      - series: carded_view_age_seconds{job="carded", instance="a"}
        values: 0+60x300
      - series: carded_http_requests_total{job="carded", instance="a", status="200"}
        values: 0+600x300
      - series: carded_http_requests_total{job="carded", instance="a", status="503"}
        values: 0+600x300
      - series: carded_http_requests_total{job="carded", instance="a", status="429"}
        values: 0+600x300
      - series: carded_http_request_duration_seconds_bucket{job="carded", instance="a", route="/v1/orgs/:org/decision", le="0.0256"}
        values: 0x300
      - series: carded_http_request_duration_seconds_bucket{job="carded", instance="a", route="/v1/orgs/:org/decision", le="0.4096"}
        values: 0+600x300
      - series: carded_http_request_duration_seconds_bucket{job="carded", instance="a", route="/v1/orgs/:org/decision", le="+Inf"}
        values: 0+600x300
      - series: carded_crawls_total{job="carded", instance="a", outcome="ok"}
        values: 0x300
      - series: carded_crawls_total{job="carded", instance="a", outcome="failed"}
        values: 0+1x60 60x260
      - series: carded_verifications_total{job="carded", instance="a", status="unverifiable"}
        values: 0+1x300
      - series: carded_advisory_source_age_seconds{job="carded", instance="a", source="osv"}
        values: 0+60x300
      - series: carded_webhook_attempts_total{job="carded", instance="a", outcome="ok"}
        values: 0x300
      - series: carded_webhook_attempts_total{job="carded", instance="a", outcome="failed"}
        values: 0+1x300
    alert_rule_test:
      - alertname: CardedDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: carded, instance: a, severity: critical}
            exp_annotations:
              summary: A replica does not answer scrapes.
      - alertname: CardedViewStale
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: carded, instance: a, severity: critical}
            exp_annotations:
              summary: A replica cannot confirm that it is current. It signs no lists, and stops deciding at 5 minutes.
      - alertname: CardedServerErrors
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: carded, severity: critical}
            exp_annotations:
              summary: Over 5% of requests fail.
      - alertname: CardedDecisionsSlow
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: carded, severity: warning}
            exp_annotations:
              summary: Over 1% of decisions take more than 100 ms.
      - alertname: CardedCrawlsStopped
        eval_time: 5h10m
        exp_alerts:
          - exp_labels: {job: carded, severity: warning}
            exp_annotations:
              summary: Nothing was crawled for hours. Decisions turn to review at the policy's max_age.
      - alertname: CardedCrawlsFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: carded, severity: warning}
            exp_annotations:
              summary: Most crawls fail. Check DNS and egress.
      - alertname: CardedSignaturesUnverifiable
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: carded, severity: warning}
            exp_annotations:
              summary: Signatures cannot be checked for want of a trust root or key.
      - alertname: CardedAdvisoriesStale
        eval_time: 4h
        exp_alerts:
          - exp_labels: {job: carded, source: osv, severity: warning}
            exp_annotations:
              summary: A source of advisories has not been read for hours, so new malware is not revoked.
      - alertname: CardedWebhooksFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: carded, severity: warning}
            exp_annotations:
              summary: Most alerts do not reach their webhooks.
      - alertname: CardedRateLimiting
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: carded, severity: warning}
            exp_annotations:
              summary: Requests are being refused. Behind a proxy, check --trusted-proxies.

  - name: no replica is scraped
    interval: 1m
    alert_rule_test:
      - alertname: CardedAbsent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: carded, severity: critical}
            exp_annotations:
              summary: Prometheus knows of no replica.
