import { fileURLToPath } from 'node:url'
import { describe, expect, test } from 'vitest'
import { recovering, runRecorded } from '../../requests/stage.ts'
import { figuresOf } from '../../sink.ts'
import { bundleOf, NODES } from './setting.ts'

const PROGRAM = new URL('grpc.mjs', import.meta.url)
const bundle = bundleOf(PROGRAM)

describe.each(NODES)('on %s', (_, node) => {
  test.each([
    ['as installed', PROGRAM],
    ['in a minified bundle', bundle],
  ])("gRPC's own retries, loops around it and separate calls are exact %s", async (_, program) => {
    const { stdout, sink } = await runRecorded(node, [fileURLToPath(program)])
    const of = (method: string) => figuresOf(sink.attempts({ operation: `shop.Stock/${method}` }))
    expect(JSON.parse(stdout)).toHaveLength(450)
    expect(sink.figures().attempts).toBe(450)
    expect(of('Policy')).toMatchObject(recovering(50))
    expect(of('Loop')).toMatchObject(recovering(50))
    expect(of('Separate')).toMatchObject({ attempts: 150, retries: 0, failed: 150 })
  })
})
