export interface Statement {
  text: string
  /** The sharding key of a CREATE TABLE, from the `-- shard by:` comment above it. */
  shardBy: string | undefined
  /** The table whose rows and name a CREATE TABLE takes over, from a `-- replaces:` comment. */
  replaces?: string | undefined
  /** The table that a new view also fills from the attempts already stored, from a `-- backfills:` comment. */
  backfills?: string | undefined
}

/** On a cluster, a table's own name is its Distributed front and this is the table that holds the rows. */
export const localName = (table: string): string => `${table}_local`

/** Splits a migration at each `;` that ends a line. */
export function parseStatements(source: string): Statement[] {
  return source
    .split(/;[ \t]*(?:\r?\n|$)/)
    .map((chunk) => ({
      text: chunk.replace(/^\s*--.*$/gm, '').trim(),
      shardBy: /^-- shard by: (.+?)\s*$/m.exec(chunk)?.[1],
      replaces: /^-- replaces: (\w+)/m.exec(chunk)?.[1],
      backfills: /^-- backfills: (\w+)/m.exec(chunk)?.[1],
    }))
    .filter(({ text }) => text !== '')
}

/** The statements to run: as written, or as Replicated and Distributed tables on the cluster. */
export function render({ text, shardBy }: Statement, cluster: string | undefined): string[] {
  if (cluster === undefined) return [text]
  const onCluster = `ON CLUSTER '${cluster}'`

  const table = /^CREATE TABLE IF NOT EXISTS (\w+)(?: AS (\w+))?/.exec(text)
  if (table?.[1] && shardBy) {
    const [head, name, model] = [table[0], table[1], table[2]]
    const like = model ? ` AS ${localName(model)}` : ''
    const body = text
      .slice(head.length)
      .replace(/ENGINE = (\w*MergeTree)(?:\((.*?)\))?/, (_, engine: string, version?: string) => {
        const keeper = [`'/clickhouse/tables/{shard}/{database}/${name}'`, "'{replica}'", version]
        return `ENGINE = Replicated${engine}(${keeper.filter(Boolean).join(', ')})`
      })
    return [
      `CREATE TABLE IF NOT EXISTS ${localName(name)} ${onCluster}${like}${body}`,
      `CREATE TABLE IF NOT EXISTS ${name} ${onCluster} AS ${localName(name)}
ENGINE = Distributed('${cluster}', currentDatabase(), '${localName(name)}', ${shardBy})`,
    ]
  }

  // A view runs on each shard, between that shard's own tables.
  const view = /^(CREATE MATERIALIZED VIEW IF NOT EXISTS \w+) TO (\w+)(.*?\nFROM )(\w+)(.*)$/s.exec(text)
  if (view) {
    const [, head, target = '', select, source = '', rest] = view
    return [`${head} ${onCluster} TO ${localName(target)}${select}${localName(source)}${rest}`]
  }

  if (text.startsWith('INSERT INTO ')) return [text]
  if (/^DROP VIEW IF EXISTS \w+$/.test(text)) return [`${text} ${onCluster}`]

  // A Distributed table has no settings or indexes, but columns of its own. It gets them last, when the shards can take them.
  const [, altered, change, kind] =
    /^ALTER TABLE (\w+)\s+((MODIFY SETTING|ADD INDEX|ADD COLUMN)\s.*)$/s.exec(text) ?? []
  if (altered) {
    const tables = kind === 'ADD COLUMN' ? [localName(altered), altered] : [localName(altered)]
    return tables.map((name) => `ALTER TABLE ${name} ${onCluster} ${change}`)
  }
  throw new Error(`This statement has no form for a cluster: ${text.slice(0, 80)}`)
}
