# Run with: promtool test rules alerts.test.yml
# Each rule has a case in which it fires, and a like one in which it must not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="consign"}', values: 0x20 }
    alert_rule_test:
      - alertname: ConsignDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: consign, severity: critical }
            exp_annotations:
              summary: The hub, or this node of a cluster, does not answer; partners cannot deliver to it.
  - interval: 1m
    input_series:
      - { series: 'up{job="consign"}', values: 1x20 }
    alert_rule_test: [{ alertname: ConsignDown, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="source_failed"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignSourceFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: source_failed, severity: critical }
            exp_annotations:
              summary: A receiver or poller cannot run; `consign services` says why.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="source_failed"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignSourceFailed, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="message_failed"}', values: 3x20 }
    alert_rule_test:
      - alertname: ConsignMessagesFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: message_failed, severity: warning }
            exp_annotations:
              summary: Failed messages need a person; see `consign errors`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="message_failed"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignMessagesFailed, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="message_not_routed"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignMessagesNotRouted
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: message_not_routed, severity: warning }
            exp_annotations:
              summary: Messages match no route; add one, then redispatch them.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="message_not_routed"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignMessagesNotRouted, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="delivery_stalled"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignDeliveriesStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: delivery_stalled, severity: critical }
            exp_annotations:
              summary: A target is stopped or cannot keep up; see `consign queues`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="delivery_stalled"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignDeliveriesStalled, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_queue_down{target="partners",partner="acme"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignPartnerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { target: partners, partner: acme, severity: warning }
            exp_annotations:
              summary: The other side of a queue is down, and its deliveries wait.
  - interval: 1m
    input_series:
      - { series: 'consign_queue_down{target="partners",partner="acme"}', values: 0x10 1x10 }
    alert_rule_test: [{ alertname: ConsignPartnerDown, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_queue_oldest_age_seconds{target="erp"}', values: 4000x20 }
      - { series: 'consign_queue_depth{target="erp"}', values: 5x20 }
      - { series: 'consign_queue_awaiting_receipt{target="erp"}', values: 0x20 }
    alert_rule_test:
      - alertname: ConsignBacklogOld
        eval_time: 15m
        exp_alerts:
          - exp_labels: { target: erp, severity: warning }
            exp_annotations:
              summary: A queue has unsent deliveries, and its first is over an hour old.
  - interval: 1m
    input_series:
      - { series: 'consign_queue_oldest_age_seconds{target="erp"}', values: 4000x20 }
      - { series: 'consign_queue_depth{target="erp"}', values: 5x20 }
      - { series: 'consign_queue_awaiting_receipt{target="erp"}', values: 5x20 }
    alert_rule_test: [{ alertname: ConsignBacklogOld, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_disk_free_bytes', values: 90x20 }
      - { series: 'consign_disk_reserve_bytes', values: 100x20 }
    alert_rule_test:
      - alertname: ConsignDiskFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: New messages are refused; free space or shorten the retention.
  - interval: 1m
    input_series:
      - { series: 'consign_disk_free_bytes', values: 900x20 }
      - { series: 'consign_disk_reserve_bytes', values: 100x20 }
    alert_rule_test: [{ alertname: ConsignDiskFull, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_disk_free_bytes', values: 100000-100x20 }
      - { series: 'consign_disk_reserve_bytes', values: 100x20 }
    alert_rule_test:
      - alertname: ConsignDiskFilling
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: At this rate the disk is full within a day.
  - interval: 1m
    input_series:
      - { series: 'consign_disk_free_bytes', values: 100000-1x20 }
      - { series: 'consign_disk_reserve_bytes', values: 100x20 }
    alert_rule_test: [{ alertname: ConsignDiskFilling, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_certificate_expiry_timestamp_seconds{name="acme",fingerprint="a"}', values: 86400x20 }
    alert_rule_test:
      - alertname: ConsignCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: { name: acme, severity: warning }
            exp_annotations:
              summary: A party's last certificate expires within 30 days; add its successor.
  - interval: 1m
    input_series:
      - { series: 'consign_certificate_expiry_timestamp_seconds{name="acme",fingerprint="a"}', values: 86400x20 }
      - { series: 'consign_certificate_expiry_timestamp_seconds{name="acme",fingerprint="b"}', values: 31536000x20 }
    alert_rule_test: [{ alertname: ConsignCertificateExpiring, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_commit_duration_seconds_bucket{le="0.256"}', values: 0x20 }
      - { series: 'consign_commit_duration_seconds_bucket{le="1.024"}', values: 0+60x20 }
      - { series: 'consign_commit_duration_seconds_bucket{le="+Inf"}', values: 0+60x20 }
    alert_rule_test:
      - alertname: ConsignCommitsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Commits are slow, and every receipt waits for one; check the disk, or a cluster's database.
  - interval: 1m
    input_series:
      - { series: 'consign_commit_duration_seconds_bucket{le="0.256"}', values: 0+60x20 }
      - { series: 'consign_commit_duration_seconds_bucket{le="1.024"}', values: 0+60x20 }
      - { series: 'consign_commit_duration_seconds_bucket{le="+Inf"}', values: 0+60x20 }
    alert_rule_test: [{ alertname: ConsignCommitsSlow, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_catalog_lag_records', values: 200000x20 }
    alert_rule_test:
      - alertname: ConsignCatalogBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Lists and search are out of date; see the log.
  - interval: 1m
    input_series:
      - { series: 'consign_catalog_lag_records', values: 500x20 }
    alert_rule_test: [{ alertname: ConsignCatalogBehind, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="target_failed"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignTargetFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: target_failed, severity: critical }
            exp_annotations:
              summary: A target cannot write to its folder; `consign alerts` says why.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="target_failed"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignTargetFailed, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="file_held"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignFileHeld
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: file_held, severity: warning }
            exp_annotations:
              summary: A poller holds back a file that needs a person; see `consign alerts`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="file_held"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignFileHeld, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="token_expiring"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignTokenExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: token_expiring, severity: warning }
            exp_annotations:
              summary: An API token ends soon, or has ended; see `consign tokens`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="token_expiring"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignTokenExpiring, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="partner_refused"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignPartnerRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: partner_refused, severity: critical }
            exp_annotations:
              summary: A partner's messages are being refused; `consign alerts` says why.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="partner_refused"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignPartnerRefused, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="receipt_undelivered"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignReceiptsUndelivered
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: receipt_undelivered, severity: warning }
            exp_annotations:
              summary: Receipts did not reach their partners; see `consign errors`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="receipt_undelivered"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignReceiptsUndelivered, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="ack_overdue"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignAcksOverdue
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: ack_overdue, severity: warning }
            exp_annotations:
              summary: Documents have not been acknowledged in time; see `consign alerts --kind ack_overdue`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="ack_overdue"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignAcksOverdue, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="ack_rejected"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignAcksRejected
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: ack_rejected, severity: warning }
            exp_annotations:
              summary: Partners have rejected documents; `consign alerts --kind ack_rejected` says why.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="ack_rejected"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignAcksRejected, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="retention_blocked"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignRetentionBlocked
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: retention_blocked, severity: warning }
            exp_annotations:
              summary: Old messages are not removed, so the disk will fill; `consign alerts` has the remedy.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="retention_blocked"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignRetentionBlocked, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="config_refused"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignConfigRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: config_refused, severity: warning }
            exp_annotations:
              summary: A reload was refused, and the hub would not start on that file; see `consign check`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="config_refused"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignConfigRefused, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="notice_failed"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignNoticesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: notice_failed, severity: critical }
            exp_annotations:
              summary: Alerts do not get through by mail or webhook; `consign alerts` says why.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="notice_failed"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignNoticesFailing, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="restore_held"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignRestoreHeld
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: restore_held, severity: warning }
            exp_annotations:
              summary: A restored hub holds its work until it is released; see `consign holds`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="restore_held"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignRestoreHeld, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="disk_low"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignDiskLow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: disk_low, severity: warning }
            exp_annotations:
              summary: Less than twice the reserve is free; free space or shorten the retention.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="disk_low"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignDiskLow, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="node_lost", instance="a"}', values: 1x20 }
      - { series: 'consign_alerts_open{kind="node_lost", instance="b"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignNodeLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: { kind: node_lost, severity: warning }
            exp_annotations:
              summary: A node is lost, and the others do its work; start it again, or run `consign cluster forget`.
  - interval: 1m
    input_series:
      - { series: 'consign_alerts_open{kind="node_lost", instance="a"}', values: 0x20 }
      - { series: 'consign_alerts_open{kind="node_lost", instance="b"}', values: 0x20 }
    alert_rule_test: [{ alertname: ConsignNodeLost, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_cluster_database_up{instance="a"}', values: 0x20 }
      - { series: 'consign_cluster_database_up{instance="b"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignDatabaseAway
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations:
              summary: A node cannot use the database, and takes no messages; `consign cluster status` says why.
  - interval: 1m
    input_series:
      - { series: 'consign_cluster_database_up{instance="a"}', values: 1x20 }
      - { series: 'consign_cluster_database_up{instance="b"}', values: 1x20 }
    alert_rule_test: [{ alertname: ConsignDatabaseAway, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_cluster_blobs_up{instance="a"}', values: 0x20 }
      - { series: 'consign_cluster_blobs_up{instance="b"}', values: 1x20 }
    alert_rule_test:
      - alertname: ConsignBlobsAway
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations:
              summary: A node cannot use the store of blobs, and takes no large messages; `consign cluster status` says why.
  - interval: 1m
    input_series:
      - { series: 'consign_cluster_blobs_up{instance="a"}', values: 1x20 }
      - { series: 'consign_cluster_blobs_up{instance="b"}', values: 1x20 }
    alert_rule_test: [{ alertname: ConsignBlobsAway, eval_time: 15m, exp_alerts: [] }]

  - interval: 1m
    input_series:
      - { series: 'consign_cluster_synchronous_standby{instance="a"}', values: 0x20 }
      - { series: 'consign_cluster_synchronous_standby{instance="b"}', values: 0x20 }
    alert_rule_test:
      - alertname: ConsignNoSynchronousStandby
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Commits wait for no standby, so losing the database's server can lose acknowledged messages.
  - interval: 1m
    input_series:
      - { series: 'consign_cluster_synchronous_standby{instance="a"}', values: 1x20 }
      - { series: 'consign_cluster_synchronous_standby{instance="b"}', values: 1x20 }
    alert_rule_test: [{ alertname: ConsignNoSynchronousStandby, eval_time: 15m, exp_alerts: [] }]
