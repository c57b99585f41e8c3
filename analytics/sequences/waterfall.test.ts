import fc from 'fast-check'
import { expect, test } from 'vitest'
import { idToFind, traceLink } from '../../dashboards/src/pages/sequences/ids.ts'
import { layOut } from './waterfall.ts'

/** A call whose attempts start at these milliseconds and take 50 each. */
function call(id, starts, parentSequenceId = null) {
  const attempts = starts.map((start, index) => ({
    attempt: index + 1,
    startTime: new Date(start).toISOString(),
    durationMs: 50,
  }))
  return { id, parentSequenceId, attempts }
}

const outline = (rows) => rows.map(({ depth, key }) => `${' '.repeat(depth)}${key}`)

test('a nested call stands under the attempt that made it, even when its clock is a little early', () => {
  const rows = layOut([call('outer', [1000, 2000]), call('first', [1005], 'outer'), call('second', [1930], 'outer')])
  expect(outline(rows)).toEqual(['outer', ' outer/1', '  first', '   first/1', ' outer/2', '  second', '   second/1'])
})

test('calls that two services numbered alike stand under the one that ran around them', () => {
  const inner = (id, start) => ({ ...call(id, [start], '1'), service: 'inner' })
  const rows = layOut([call('1', [1000, 2000]), inner('1', 1005), inner('2', 2000)], { open: true })
  expect(rows.filter(({ kind }) => kind === 'call').map(({ depth }) => depth)).toEqual([0, 2, 2])
})

test('a closed call hides the calls inside it', () => {
  expect(outline(layOut([call('outer', [0]), call('inner', [5], 'outer')], { toggled: ['outer'] }))).toEqual(['outer'])
})

test('a long run keeps its first and last attempts, and folds the rest', () => {
  const rows = layOut(
    [
      call(
        'long',
        Array.from({ length: 1000 }, (_, index) => index * 100),
      ),
    ],
    { fold: true },
  )
  expect(rows).toHaveLength(18)
  expect(rows[9]).toMatchObject({ kind: 'fold', count: 984, start: 800 })
  expect(rows.at(-1).key).toBe('long/1000')
})

test('every attempt shows once, whatever the calls name as their parents', () => {
  const shapes = fc.array(fc.tuple(fc.array(fc.nat(5000), { minLength: 1, maxLength: 4 }), fc.option(fc.nat(9))), {
    maxLength: 8,
  })
  fc.assert(
    fc.property(shapes, (shape) => {
      const calls = shape.map(([starts, parent], index) =>
        call(`c${index}`, starts, parent === null ? null : `c${parent}`),
      )
      const shown = layOut(calls).flatMap((row) => (row.kind === 'attempt' ? [row.key] : []))
      expect(shown.sort()).toEqual(
        calls.flatMap(({ id, attempts }) => attempts.map(({ attempt }) => `${id}/${attempt}`)).sort(),
      )
    }),
    { seed: 1 },
  )
})

test('finds the ID in what was pasted', () => {
  expect(idToFind(' order 7\n')).toBe(' order 7')
  expect(idToFind(`00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01`)).toBe('ab'.repeat(16))
  expect(idToFind('two\nlines')).toBeUndefined()
})

test('only a web address becomes a trace link', () => {
  expect(traceLink('https://jaeger.example.com/trace/{traceId}', 'abc')).toBe('https://jaeger.example.com/trace/abc')
  expect(traceLink('javascript:open({traceId})', 'abc')).toBeUndefined()
})
