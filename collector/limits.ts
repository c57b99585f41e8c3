const MIB = 1024 * 1024

/** docs/limits.md states each of these. */
export const LIMITS = {
  /** After decompression. */
  bodyBytes: 64 * MIB,
  /** Bodies being received, over all connections. */
  receivingBytes: 96 * MIB,
  /** Attempts waiting for their commit, and the size of the requests that brought them. */
  waitingAttempts: 100_000,
  waitingBytes: 96 * MIB,
  aheadMs: 60 * 60_000,
  nameLength: 256,
  errorMessageLength: 1024,
  /** A summary's list of durations: about 1,000 pairs. */
  durationsLength: 16_384,
  seriesPerService: 1000,
  /** Dependencies that keep their name once their service's operations are being folded. */
  foldedDependencies: 100,
  services: 2000,
  seriesInAll: 100_000,
} as const
