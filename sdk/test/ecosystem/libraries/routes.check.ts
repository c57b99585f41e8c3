import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { requestNames } from '../../../src/names.ts'

function found(folder: string, pattern: RegExp): string[] {
  const files = readdirSync(join(import.meta.dirname, folder), { recursive: true, withFileTypes: true })
  const texts = files
    .filter((file) => file.isFile())
    .map((file) => readFileSync(join(file.parentPath, file.name), 'utf8'))
  return texts.flatMap((text) => Array.from(text.matchAll(pattern), ([, path]) => path))
}

/** Every path that these APIs' own clients know. */
const APIS = {
  github: () => found('../node_modules/@octokit/openapi-types/', /^ {2}"(\/[^"]+)": \{$/gm),
  slack: () =>
    found('../node_modules/@slack/web-api/dist', /bindApiCall\w*\(this, '([\w.]+)'/g).map((name) => `/api/${name}`),
  stripe: () => found('../../../../node_modules/stripe/cjs/resources', /['`](\/v[12]\/[^'`]+)['`]/g),
  openai: () =>
    found('../../../../node_modules/openai/resources', /\.(?:get|post|delete)\w*\(.{0,30}?['`](\/[^'`?]+)/g),
}

test.each(Object.entries(APIS))("all of %s's routes keep their own names, in one process", (host, paths) => {
  const routes = [...new Set(paths().map((path) => path.replace(/\$?\{[^}]+\}/g, '{id}')))]
  const named = (route: string) => requestNames('GET', `https://${host}${route.replaceAll('{id}', '17')}`).operation
  for (const route of routes) named(route)
  // A name has 8 segments at most, and a number in a segment always makes it an ID.
  const short = routes.filter((route) => route.split('/').length <= 9 && !/-\d+-|\.\.\./.test(route))
  expect(short.length).toBeGreaterThan(50)
  expect(short.filter((route) => named(route) !== `GET ${route}`).map((route) => `${route} ${named(route)}`)).toEqual(
    [],
  )
})
