import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { packagePath } from '../store/package-root.ts'

const inFolder = (folder: string) => readdirSync(packagePath(folder)).map((name) => `${folder}/${name}`)
const manual = inFolder('docs').filter((path) => path.endsWith('.md'))
const benchmarks = inFolder('bench')
  .map((folder) => `${folder}/README.md`)
  .filter((path) => existsSync(packagePath(path)))

const proseOf = (page: string) => readFileSync(packagePath(page), 'utf8').replace(/^```[\s\S]*?^```/gm, '')

/** As GitHub makes them from the headings. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )

const linksOf = (page: string) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }))

test('every link between pages leads to a file, and to a heading if it names one', () => {
  const links = ['README.md', 'CHANGELOG.md', 'sdk/README.md', ...manual, ...benchmarks].flatMap(linksOf)
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(packagePath(target)) || (anchor && !anchorsOf(target).includes(anchor)),
  )
  expect(links.length).toBeGreaterThan(100)
  expect(broken).toEqual([])
})

test('the README leads to every page of the manual', () => {
  expect(linksOf('README.md').map(({ target }) => target)).toEqual(expect.arrayContaining(manual))
})
