import { readFileSync } from 'node:fs'
import { packagePath } from '../package-root.ts'

/** The grants of the deployment page: those of its first SQL example, and on a cluster those of the second too. */
export function documentedGrants(isCluster: boolean): string[] {
  const page = readFileSync(packagePath('docs/deployment.md'), 'utf8')
  const examples = [...page.matchAll(/```sql\n(.*?)```/gs)].slice(0, isCluster ? 2 : 1)
  return examples.flatMap(([, text = '']) => text.match(/^GRANT [^;]*(?=\sTO retrylens;)/gm) ?? [])
}
