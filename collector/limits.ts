const MIB = 1024 * 1024

/** docs/limits.md states each of these. */
export const LIMITS = {
  /** After decompression. */
  bodyBytes: 64 * MIB,
  /** A body up to this size is decoded at once. Larger ones are decoded in slices, and only so many wait for that. */
  smallBodyBytes: MIB,
  largeBodiesWaiting: 32,
  /** In one request. The OpenTelemetry Collector sends 8,192 spans at a time by default, and the SDKs 512. */
  spans: 300_000,
  resources: 50_000,
  /** JSON values in a request. 64 MiB of real spans have about 5 million. */
  values: 8_000_000,
  /** JSON values or protobuf fields in one span or one resource, and in all that surrounds them. */
  valuesAtOnce: 1_000_000,
  /** Bodies being received, over all connections. */
  receivingBytes: 96 * MIB,
  /** Attempts waiting for their commit, and the size of the requests that brought them. */
  waitingAttempts: 100_000,
  waitingBytes: 96 * MIB,
  aheadMs: 60 * 60_000,
  /** A summary's list of durations: about 1,000 pairs. */
  durationsLength: 16_384,
  seriesPerService: 1000,
  /** Dependencies that keep their name once their service's operations are being folded. */
  foldedDependencies: 100,
  services: 2000,
  seriesInAll: 100_000,
  /** The resources of one request whose reports and clocks are looked at. */
  sendersInRequest: 1000,
  /** Values that processes may report in a day, and senders whose wrong clocks are followed. */
  reportedValues: 50_000,
  skewedSenders: 10_000,
} as const
