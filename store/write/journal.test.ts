import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { blockOf, scratchDir } from '../test/open.ts'
import { Journal } from './journal.ts'

let folder
let tables
let store
const opened = []
const open = async () => opened[opened.push(await Journal.open(folder, (blocks) => store(blocks))) - 1]
const block = (number, size = 20) => ({ rows: Buffer.alloc(size, number), buckets: [number, 170_000_000] })
const works = async (blocks) => void tables.push(...blocks)
const fails = () => Promise.reject(new Error('no tables'))

beforeEach(() => {
  folder = scratchDir()
  tables = []
  store = works
})
afterEach(async () => {
  store = fails
  for (const journal of opened.splice(0)) await journal.close()
  rmSync(folder, { recursive: true })
})

test('what a killed process accepted is stored by the next, whatever the crash left after it', async () => {
  const killed = await open()
  for (const number of [1, 2, 3]) await killed.accept(block(number))
  const whole = readFileSync(join(folder, 'a'))
  const recordBytes = whole.length / 3
  const tail = fc.oneof(fc.uint8Array({ maxLength: 60 }), fc.nat(4096).map(Buffer.alloc))
  const property = fc.asyncProperty(fc.nat(whole.length), tail, async (cut, garbage) => {
    const left = Buffer.concat([whole.subarray(0, cut), garbage])
    writeFileSync(join(folder, 'a'), left)
    tables = []
    const next = await Journal.open(folder, works)
    await next.accept(block(9))
    // Opened again without a close, as after a second crash.
    await (await Journal.open(folder, works)).close()
    const kept = [1, 2, 3].filter((count) =>
      left.subarray(0, count * recordBytes).equals(whole.subarray(0, count * recordBytes)),
    )
    expect(tables).toEqual([...kept, 9].map((number) => block(number)))
    await next.close()
  })
  await fc.assert(property, { seed: 5, numRuns: 60 })
})

test('a flush covers all that was accepted before it, however calls overlap, and leaves nothing to replay', async () => {
  const journal = await open()
  store = (blocks) => new Promise((resolve) => setTimeout(resolve, 2)).then(() => works(blocks))
  await Promise.all(
    [0, 50, 100, 150].map(async (first) => {
      for (let number = first; number < first + 50; number++) {
        await journal.accept(block(number))
        if (number % 3 === 0) continue
        await journal.flush()
        expect(tables).toContainEqual(block(number))
      }
    }),
  )
  await journal.flush()
  expect(tables).toHaveLength(200)
  await (await Journal.open(folder, works)).close()
  expect(tables).toHaveLength(200)
  expect(['a', 'b'].map((name) => statSync(join(folder, name)).size)).toEqual([0, 0])
})

test('while the tables fail nothing more is accepted, and nothing is lost', async () => {
  const journal = await open()
  await journal.accept(block(1))
  store = fails
  await expect(journal.flush()).rejects.toThrow('no tables')
  await expect(journal.accept(block(2))).rejects.toThrow('no tables')
  store = works
  await journal.accept(block(3))
  await journal.flush()
  expect(tables).toEqual([block(1), block(3)])
})

test('a full journal empties by itself, and senders wait when it runs far ahead', async () => {
  const journal = await open()
  const held = []
  store = (blocks) => new Promise((resolve) => held.push(resolve)).then(() => works(blocks))
  await journal.accept(block(1, 2 ** 25))
  await expect.poll(() => held).toHaveLength(1)
  for (const number of [2, 3]) await journal.accept(block(number, 2 ** 25))
  const accepted = vi.fn()
  const waiting = journal.accept(block(4)).then(accepted)
  await new Promise((resolve) => setTimeout(resolve, 100))
  expect([held.length, accepted.mock.calls.length]).toEqual([1, 0])
  store = works
  held[0]()
  await waiting
  expect(tables.map(({ buckets }) => buckets[0])).toEqual([1, 2, 3])
})

test('a flush for IDs waits only for rows that have one', async () => {
  const journal = await open()
  const ids = {
    traceId: '0af7651916cd43dd8448eb211c80319c',
    spanId: 'b7ad6b7169203331',
    correlationId: '注文 \ud83d',
    parentSequenceId: 'outer-call',
  }
  for (const id of Object.values(ids).map((id) => id.toWellFormed())) {
    tables = []
    await journal.accept(blockOf([ids]))
    await journal.flush(['order-1042', 'f'.repeat(16)])
    expect(tables).toHaveLength(0)
    await journal.flush(['order-1042', id])
    expect(tables).toHaveLength(1)
  }
})
