import type { SeededRandom } from './random.ts'

/** The health of `payments`. The other dependencies are only ever a little flaky. */
export type Health = 'healthy' | 'throttling' | 'failing'

export interface Answer {
  status: number
  latencyMs: number
  retryAfterSeconds?: number
}

/** How a dependency answers, in the live demo and in its simulated past alike. */
export function answerOf(dependency: string, health: Health, random: SeededRandom): Answer {
  const draw = random.fraction()
  const latencyMs = 8 + 60 * random.fraction() ** 3
  if (dependency === 'payments') {
    if (health === 'throttling' && draw < 0.55) return { status: 429, latencyMs: latencyMs / 4, retryAfterSeconds: 1 }
    if (health === 'failing' && draw < 0.88) return { status: 503, latencyMs: 60 + 3 * latencyMs }
  }
  return { status: draw > 0.985 ? 502 : 200, latencyMs }
}
