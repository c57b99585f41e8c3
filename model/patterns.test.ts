import fc from 'fast-check'
import { expect, test } from 'vitest'
import { exactPattern, matchesPattern } from './patterns.ts'
import { teamNameOf } from './teams.ts'

const textOf = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 })

test('a pattern matches as the same regular expression would', () => {
  fc.assert(
    fc.property(textOf('a', 'b', '*'), textOf('a', 'b'), (pattern, name) => {
      expect(matchesPattern(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name))
    }),
    { seed: 1, numRuns: 2000 },
  )
})

test('an exact pattern matches its own name and no other', () => {
  fc.assert(
    fc.property(textOf('a', '\\', '*'), textOf('a', '\\', '*'), (name, other) => {
      expect(matchesPattern(exactPattern(name), name)).toBe(true)
      expect(matchesPattern(exactPattern(name), other)).toBe(name === other)
    }),
    { seed: 1, numRuns: 2000 },
  )
})

test('an exact name decides ownership before any wildcard, and otherwise the first team does', () => {
  const teams = [
    { name: 'payments', services: ['pay-*'], channels: [] },
    { name: 'web', services: ['*-ui', 'pay-form'], channels: [] },
  ]
  const owners = ['pay-api', 'pay-ui', 'pay-form', 'shop-ui', 'search'].map((service) => teamNameOf(teams, service))
  expect(owners).toEqual(['payments', 'payments', 'web', 'web', ''])
})
