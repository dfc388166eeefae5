# Alert rules for a hub that Prometheus scrapes as the job `consign`.
# In a cluster every node reports the same queues and alerts, so no rule may add those up.
groups:
  - name: consign
    rules:
      - alert: ConsignDown
        expr: up{job="consign"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The hub, or this node of a cluster, does not answer; partners cannot deliver to it.
      - alert: ConsignSourceFailed
        expr: consign_alerts_open{kind="source_failed"} > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A receiver or poller cannot run; `consign services` says why.
      - alert: ConsignMessagesFailed
        expr: consign_alerts_open{kind="message_failed"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Failed messages need a person; see `consign errors`.
      - alert: ConsignMessagesNotRouted
        expr: consign_alerts_open{kind="message_not_routed"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Messages match no route; add one, then redispatch them.
      - alert: ConsignDeliveriesStalled
        expr: consign_alerts_open{kind="delivery_stalled"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A target is stopped or cannot keep up; see `consign queues`.
      - alert: ConsignPartnerDown
        expr: consign_queue_down == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The other side of a queue is down, and its deliveries wait.
      - alert: ConsignBacklogOld
        expr: consign_queue_oldest_age_seconds > 3600 and consign_queue_depth > consign_queue_awaiting_receipt
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A queue has unsent deliveries, and its first is over an hour old.
      - alert: ConsignTargetFailed
        expr: consign_alerts_open{kind="target_failed"} > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A target cannot write to its folder; `consign alerts` says why.
      - alert: ConsignFileHeld
        expr: consign_alerts_open{kind="file_held"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A poller holds back a file that needs a person; see `consign alerts`.
      - alert: ConsignTokenExpiring
        expr: consign_alerts_open{kind="token_expiring"} > 0
        labels: { severity: warning }
        annotations:
          summary: An API token ends soon, or has ended; see `consign tokens`.
      - alert: ConsignPartnerRefused
        expr: consign_alerts_open{kind="partner_refused"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A partner's messages are being refused; `consign alerts` says why.
      - alert: ConsignReceiptsUndelivered
        expr: consign_alerts_open{kind="receipt_undelivered"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Receipts did not reach their partners; see `consign errors`.
      - alert: ConsignAcksOverdue
        expr: consign_alerts_open{kind="ack_overdue"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Documents have not been acknowledged in time; see `consign alerts --kind ack_overdue`.
      - alert: ConsignAcksRejected
        expr: consign_alerts_open{kind="ack_rejected"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Partners have rejected documents; `consign alerts --kind ack_rejected` says why.
      - alert: ConsignRetentionBlocked
        expr: consign_alerts_open{kind="retention_blocked"} > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Old messages are not removed, so the disk will fill; `consign alerts` has the remedy.
      - alert: ConsignConfigRefused
        expr: consign_alerts_open{kind="config_refused"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A reload was refused, and the hub would not start on that file; see `consign check`.
      - alert: ConsignNoticesFailing
        expr: consign_alerts_open{kind="notice_failed"} > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Alerts do not get through by mail or webhook; `consign alerts` says why.
      - alert: ConsignRestoreHeld
        expr: consign_alerts_open{kind="restore_held"} > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A restored hub holds its work until it is released; see `consign holds`.
      - alert: ConsignDiskLow
        expr: consign_alerts_open{kind="disk_low"} > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Less than twice the reserve is free; free space or shorten the retention.
      - alert: ConsignDiskFull
        expr: consign_disk_free_bytes <= consign_disk_reserve_bytes
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: New messages are refused; free space or shorten the retention.
      - alert: ConsignDiskFilling
        expr: predict_linear(consign_disk_free_bytes[6h], 86400) < consign_disk_reserve_bytes
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: At this rate the disk is full within a day.
      - alert: ConsignCertificateExpiring
        expr: max without (fingerprint) (consign_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A party's last certificate expires within 30 days; add its successor.
      - alert: ConsignCommitsSlow
        expr: histogram_quantile(0.99, rate(consign_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Commits are slow, and every receipt waits for one; check the disk, or a cluster's database.
      - alert: ConsignCatalogBehind
        expr: consign_catalog_lag_records > 100000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Lists and search are out of date; see the log.
      - alert: ConsignNodeLost
        expr: max without (instance) (consign_alerts_open{kind="node_lost"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: A node is lost, and the others do its work; start it again, or run `consign cluster forget`.
      - alert: ConsignDatabaseAway
        expr: consign_cluster_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A node cannot use the database, and takes no messages; `consign cluster status` says why.
      - alert: ConsignBlobsAway
        expr: consign_cluster_blobs_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A node cannot use the store of blobs, and takes no large messages; `consign cluster status` says why.
      - alert: ConsignNoSynchronousStandby
        expr: max without (instance) (consign_cluster_synchronous_standby) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Commits wait for no standby, so losing the database's server can lose acknowledged messages.
