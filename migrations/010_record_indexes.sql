-- The IDs of alerts and notifications begin with their time, so old ones lie together, and these indexes skip them.

ALTER TABLE alerts ADD INDEX IF NOT EXISTS by_end ends_ms TYPE minmax GRANULARITY 1;

ALTER TABLE alerts ADD INDEX IF NOT EXISTS by_start starts_ms TYPE minmax GRANULARITY 1;

ALTER TABLE alerts ADD INDEX IF NOT EXISTS by_unsettled (settled, state) TYPE set(16) GRANULARITY 1;

ALTER TABLE alerts ADD INDEX IF NOT EXISTS by_incident incident_ids TYPE bloom_filter(0.001) GRANULARITY 1;

ALTER TABLE notifications ADD INDEX IF NOT EXISTS by_state state TYPE set(16) GRANULARITY 1;

ALTER TABLE notifications ADD INDEX IF NOT EXISTS by_try tried_ms TYPE minmax GRANULARITY 1;

ALTER TABLE notifications ADD INDEX IF NOT EXISTS by_incident incident_id TYPE bloom_filter(0.001) GRANULARITY 1;
