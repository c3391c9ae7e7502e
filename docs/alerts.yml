# Prometheus alert rules for the metrics of `leafscout serve`, scraped under the job `leafscout`.
groups:
  - name: leafscout
    rules:
      - alert: LeafscoutUnreachable
        expr: up{job="leafscout"} == 0
        for: 5m
        annotations:
          summary: leafscout serve, or its database, does not answer.
      - alert: LeafscoutNoWorker
        expr: leafscout_workers == 0 and leafscout_jobs_queued > 0
        for: 5m
        annotations:
          summary: Photos wait and no worker is alive.
      - alert: LeafscoutBacklogIsOld
        expr: leafscout_oldest_wait_seconds > 4 * 3600
        annotations:
          summary: A photo has waited for over four hours.
      - alert: LeafscoutPhotosFail
        expr: leafscout_recently_failed > 5 and leafscout_recently_failed > 0.1 * leafscout_recently_done
        annotations:
          summary: Many photos fail. `leafscout jobs` gives the causes.
      - alert: LeafscoutNoBeat
        expr: leafscout_beats == 0 and leafscout_schedules > 0
        for: 15m
        annotations:
          summary: There are schedules, and no beat to run them.
      - alert: LeafscoutScheduleIsLate
        expr: leafscout_schedule_overdue_seconds > 3600
        annotations:
          summary: A scheduled scan is an hour late. `leafscout schedules` shows any error.
      - alert: LeafscoutReportIsOld
        expr: leafscout_report_age_seconds > 26 * 3600
        annotations:
          summary: Beat has not written this morning's report.
      - alert: LeafscoutDataIsOld
        expr: leafscout_newest_result_age_seconds > 36 * 3600
        annotations:
          summary: No photo has been diagnosed for 36 hours, so any report shows old data.
