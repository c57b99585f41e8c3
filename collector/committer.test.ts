import { expect, test } from 'vitest'
import { makeAttempt } from '../store/test/open.ts'
import { Committer } from './committer.ts'
import { LIMITS } from './limits.ts'

function heldWrites() {
  const writes = []
  const committer = new Committer(
    (batch) => new Promise((resolve, reject) => writes.push({ size: batch.size, resolve, reject })),
  )
  return { committer, writes }
}

test('requests that arrive during a write share the next, and none is answered before its own', async () => {
  const { committer, writes } = heldWrites()
  const answered = []
  for (const id of [1, 2, 3])
    committer.commit([makeAttempt()], 100).then(
      () => answered.push(id),
      () => answered.push(-id),
    )
  expect(writes.map(({ size }) => size)).toEqual([1])
  writes[0].resolve()
  await expect.poll(() => writes.map(({ size }) => size)).toEqual([1, 2])
  expect(answered).toEqual([1])
  writes[1].reject(new Error('disk full'))
  await expect.poll(() => answered).toEqual([1, -2, -3])
  expect(committer.waitingAttempts).toBe(0)
})

test.each([
  [LIMITS.waitingAttempts, 1],
  [1, LIMITS.waitingBytes],
])('it is full while %i attempts of %i bytes wait', async (count, bytes) => {
  const { committer, writes } = heldWrites()
  const done = committer.commit(new Array(count).fill(makeAttempt()), bytes)
  expect(committer.isFull).toBe(true)
  writes[0].resolve()
  await done
  expect(committer.isFull).toBe(false)
})
