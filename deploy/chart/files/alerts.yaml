# Example Prometheus rules. The first needs the hub's own kube-apiserver metrics.
groups:
  - name: kubefan
    rules:
      - alert: KubefanUnavailable
        expr: max by (name) (aggregator_unavailable_apiservice{name=~".+\\.kubefan\\.io"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The hub cannot reach {{ $labels.name }}, so it cannot delete namespaces. Run kubefan doctor.
      - alert: KubefanMemberNotReady
        expr: max by (cluster) (kubefan_member_ready) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica can read {{ $labels.cluster }}. Its Cluster object gives the cause.
      - alert: KubefanPartialAnswers
        expr: sum(rate(kubefan_partial_answers_total[10m])) / sum(rate(kubefan_requests_total{door=~"fleet|mirror"}[10m])) > 0.2
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Over a fifth of the fleet's answers leave out a member. kubefan_member_errors_total says which.
      - alert: KubefanRefusingRequests
        expr: sum(rate(kubefan_requests_total{code="429"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Callers get 429. The audit lines say who, and whether the limit is kubefan's or a member's.
      - alert: KubefanMemberCredentialExpiring
        expr: min by (cluster) (kubefan_member_credential_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The credential for {{ $labels.cluster }} expires within 14 days. Run kubefan join --rotate.
      - alert: KubefanCertificateExpiring
        expr: min(kubefan_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The serving certificate expires within 7 days, so its renewal is failing. Run kubefan doctor.
      - alert: KubefanHistoryNotRecorded
        expr: max(kubefan_history_failing) > 0 or max(kubefan_history_lag_seconds) > 120 or max(kubefan_history_bytes / kubefan_history_limit_bytes) > 1.1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The history store fails, lags or is over its size, so the record may get a gap. Run kubefan doctor.
