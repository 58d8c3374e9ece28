# These rules expect the scrape job to be named carded.
groups:
  - name: carded
    rules:
      - alert: CardedDown
        expr: up{job="carded"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica does not answer scrapes.
      - alert: CardedAbsent
        expr: absent(up{job="carded"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no replica.
      - alert: CardedViewStale
        expr: carded_view_age_seconds{job="carded"} > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot confirm that it is current. It signs no lists, and stops deciding at 5 minutes.
      - alert: CardedServerErrors
        expr: |
          sum by (job) (rate(carded_http_requests_total{job="carded", status=~"5.."}[5m]))
          / sum by (job) (rate(carded_http_requests_total{job="carded"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests fail.
      - alert: CardedDecisionsSlow
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(carded_http_request_duration_seconds_bucket{job="carded", route="/v1/orgs/:org/decision"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of decisions take more than 100 ms.
      - alert: CardedCrawlsStopped
        expr: sum by (job) (increase(carded_crawls_total{job="carded"}[3h])) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Nothing was crawled for hours. Decisions turn to review at the policy's max_age.
      - alert: CardedCrawlsFailing
        expr: |
          sum by (job) (rate(carded_crawls_total{job="carded", outcome="failed"}[2h]))
          / sum by (job) (rate(carded_crawls_total{job="carded"}[2h])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most crawls fail. Check DNS and egress.
      - alert: CardedSignaturesUnverifiable
        expr: sum by (job) (increase(carded_verifications_total{job="carded", status="unverifiable"}[1h])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Signatures cannot be checked for want of a trust root or key.
      - alert: CardedAdvisoriesStale
        expr: max by (job, source) (carded_advisory_source_age_seconds{job="carded"}) > 3 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A source of advisories has not been read for hours, so new malware is not revoked.
      - alert: CardedWebhooksFailing
        expr: |
          sum by (job) (rate(carded_webhook_attempts_total{job="carded", outcome="failed"}[1h]))
          / sum by (job) (rate(carded_webhook_attempts_total{job="carded"}[1h])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most alerts do not reach their webhooks.
      - alert: CardedJournalFailing
        expr: carded_journal_failing{job="carded"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The journal cannot be written. A restore without the database would lose revocations.
      - alert: CardedRateLimiting
        expr: sum by (job) (rate(carded_http_requests_total{job="carded", status="429"}[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests are being refused. Behind a proxy, check --trusted-proxies.
