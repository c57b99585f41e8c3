import { bareRequests } from './bare-requests.ts'
import { perRequest } from './per-request.ts'
import { startUp } from './start-up.ts'
import { startUpstream } from './upstream.ts'

export async function run({ quick }: { quick: boolean }): Promise<void> {
  const upstream = await startUpstream()
  try {
    await startUp(upstream, quick)
    await bareRequests(upstream, quick)
    if (quick || process.env.BENCH_LIBRARIES) await perRequest(upstream, quick)
  } finally {
    upstream.close()
  }
}
