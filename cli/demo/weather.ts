export type Weather = 'healthy' | 'throttling' | 'failing'

export interface Answer {
  status: number
  latencyMs: number
  retryAfterSeconds?: number
}

/** The one dependency that has bad days. The others are only ever a little flaky. */
const TROUBLED = 'payments'

/** How the upstream answers, in the live demo and in its simulated past alike. */
export function answerIn(weather: Weather, dependency: string): Answer {
  const draw = Math.random()
  const latencyMs = 8 + 60 * Math.random() ** 3
  if (dependency === TROUBLED) {
    if (weather === 'throttling' && draw < 0.55) return { status: 429, latencyMs: latencyMs / 4, retryAfterSeconds: 1 }
    if (weather === 'failing' && draw < 0.88) return { status: 503, latencyMs: 60 + 3 * latencyMs }
  }
  return { status: draw > 0.985 ? 502 : 200, latencyMs }
}
