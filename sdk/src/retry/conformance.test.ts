import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { sharedPath } from '../../../test/outside.ts'
import { QUICK, type Step, startUpstream } from '../../test/upstream.ts'
import { createPolicy } from '../index.ts'

interface Scenario {
  id: number
  cases: { instructions: string[] }[]
  methods: { name: string }[]
  preconditionProvided: boolean
  expectSuccess: boolean
}

const path = sharedPath('conformance/gcs-retry-tests.json')
const scenarios: Scenario[] = path ? JSON.parse(readFileSync(path, 'utf8')).retryTests : []
const alwaysIdempotent = new Set(scenarios[0]?.methods.map(({ name }) => name))
// Scenarios 7 and 8 are about resumable transfers.
const cases = scenarios
  .filter(({ id }) => id <= 6)
  .flatMap(({ id, cases, methods, preconditionProvided, expectSuccess }) =>
    methods.flatMap(({ name }) =>
      cases.map(({ instructions }) => {
        const idempotent = preconditionProvided || alwaysIdempotent.has(name)
        return { id, name, instructions, idempotent, expectSuccess }
      }),
    ),
  )

const stepOf = (instruction: string): Step => (instruction.includes('reset') ? 'reset' : Number(instruction.slice(-3)))

describe.skipIf(!path)("Google Cloud Storage's retry conformance cases", () => {
  test('are all here', () => expect(cases).toHaveLength(309))

  test.each(cases)('$id $name $instructions', async ({ name, instructions, idempotent, expectSuccess }) => {
    const upstream = await startUpstream([...instructions.map(stepOf), 200])
    const succeeded = await createPolicy(QUICK)
      .retry(() => fetch(upstream.url), { operation: name, idempotent })
      .then(
        ({ ok }) => ok,
        () => false,
      )
    expect(succeeded).toBe(expectSuccess)
    expect(upstream.requests).toHaveLength(instructions.length + Number(expectSuccess))
  })
})
