# Needs three secrets, in the environment or in .env: see docs/deployment.md.
name: retrylens

x-logging: &logging
  driver: local
  options: { max-size: 20m, max-file: "5" }

x-retrylens: &retrylens
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  logging: *logging
  depends_on:
    clickhouse:
      condition: service_healthy

x-settings: &settings
  RETRYLENS_CLICKHOUSE_URL: http://retrylens@clickhouse:8123/retrylens
  RETRYLENS_CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it to a long random text}
  RETRYLENS_API_TOKEN: ${RETRYLENS_API_TOKEN:?set it to a long random text}
  RETRYLENS_READ_TOKEN: ${RETRYLENS_READ_TOKEN:-}
  RETRYLENS_RETENTION: ${RETRYLENS_RETENTION:-}
  RETRYLENS_ROLLUP_RETENTION: ${RETRYLENS_ROLLUP_RETENTION:-}
  RETRYLENS_MAX_DISK: ${RETRYLENS_MAX_DISK:-}

services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: retrylens
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it to a long random text}
    volumes:
      - clickhouse:/var/lib/clickhouse
    configs:
      - source: clickhouse-logs
        target: /etc/clickhouse-server/config.d/logs.xml
    logging: *logging
    ulimits:
      nofile: 262144
    healthcheck:
      test:
        [
          CMD-SHELL,
          'clickhouse-client --host "$$(hostname)" --user retrylens --password "$$CLICKHOUSE_PASSWORD" --query "SELECT 1"',
        ]
      interval: 5s
      retries: 30

  collector:
    <<: *retrylens
    command: [serve, --roles, collector]
    environment:
      <<: *settings
      RETRYLENS_INGEST_TOKEN: ${RETRYLENS_INGEST_TOKEN:?set it to a long random text}
    ports:
      - 127.0.0.1:4318:4318

  api:
    <<: *retrylens
    command: [serve, --roles, "api,alerts"]
    environment:
      <<: *settings
      RETRYLENS_PORT: "4319"
    ports:
      - 127.0.0.1:4319:4319

volumes:
  clickhouse:

configs:
  # As shipped, ClickHouse keeps its system logs for ever, and they soon outgrow the data.
  clickhouse-logs:
    content: |
      <clickhouse>
        <logger><level>information</level><size>50M</size><count>3</count></logger>
        <query_log>
          <partition_by>event_date</partition_by>
          <ttl>event_date + INTERVAL 3 DAY DELETE</ttl>
        </query_log>
        <query_thread_log remove="1"/>
        <query_views_log remove="1"/>
        <query_metric_log remove="1"/>
        <trace_log remove="1"/>
        <text_log remove="1"/>
        <part_log remove="1"/>
        <metric_log remove="1"/>
        <asynchronous_metric_log remove="1"/>
        <error_log remove="1"/>
        <processors_profile_log remove="1"/>
        <opentelemetry_span_log remove="1"/>
        <background_schedule_pool_log remove="1"/>
      </clickhouse>
