/**
 * How unlikely `hits` or more in `trials` are when the true share is `expected`: the chance is at most e to the
 * minus this (the Chernoff bound). Zero at or below the expected share.
 */
export function surprise(hits: number, trials: number, expected: number): number {
  const share = hits / trials
  if (!(share > expected)) return 0
  const misses = trials - hits
  return hits * Math.log(share / expected) + (misses > 0 ? misses * Math.log((1 - share) / (1 - expected)) : 0)
}
