import { formatElapsed } from './numbers.ts'
import { inEnvironment } from './words.ts'

export function skewText(skewed: { environment: string; service: string; sender: string; offsetMs: number }): string {
  const { environment, service, sender, offsetMs } = skewed
  const amount = formatElapsed(Math.abs(offsetMs))
  const fault = offsetMs > 0 ? `${amount} ahead` : `${amount} behind, or its spans are held up for that long`
  return `The clock of ${sender}, which runs ${service}${inEnvironment(environment)}, is ${fault}. Charts show its attempts at the times that it gave them.`
}
