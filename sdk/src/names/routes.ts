import { ID, isRouteWord } from './segments.ts'

/** A path that has been seen, with IDs already replaced. */
interface Route {
  readonly path: string
  /** The longer routes, by their next segment. */
  longer: Map<string, Route>
  /** The next segment is an ID, unless it is a route's word. */
  isFolded: boolean
  /** The operations' names, by method. Reusing a string spares every later look-up by that name its hashing. */
  readonly names: Map<string, string>
}

/** Decides what a segment becomes. */
type Template = (segment: string, expectsId: boolean) => string

const MAX_SEGMENTS = 8
const MAX_ROUTES = 5000
const MAX_FOLDED = 1000

/** How many values a segment may have before it is an ID, by what comes before it. */
const VALUES = { afterCollection: 30, elsewhere: 100, atRoot: 300 }
/** Where an API lists its resources or remote procedures, of which Slack's has well over 200. */
const API_ROOT = /(?:^|\/)(?:apis?|rest|rpc|trpc|json|v\d[\w.]*)$/
const COLLECTION = /\/[\w-]*[^\Wsu]s$/

function mostValuesAfter(path: string): number {
  if (path === '' || API_ROOT.test(path)) return VALUES.atRoot
  return COLLECTION.test(path) ? VALUES.afterCollection : VALUES.elsewhere
}

/** Names operations, and learns for each host which segments of its paths have too many values to be routes. */
export class Routes {
  private readonly template: Template
  private readonly expectsId: (path: string) => boolean
  private readonly roots = new Map<string, Route>()
  /** As host and path. This outlives the routes, which are forgotten when there are too many. */
  private readonly folded = new Set<string>()
  private size = 0

  /** `expectsId` knows of paths that are followed by IDs before any has been seen. */
  constructor(template: Template, expectsId = (_path: string): boolean => false) {
    this.expectsId = expectsId
    this.template = template
  }

  /** `path` has no query. */
  name(host: string, method: string, path: string): string {
    if (this.size > MAX_ROUTES) {
      this.roots.clear()
      this.size = 0
    }
    let route = this.roots.get(host) ?? this.add(this.roots, host, host, '')
    let start = path.startsWith('/') ? 1 : 0
    for (let depth = 0; start <= path.length; depth++) {
      const slash = path.indexOf('/', start)
      const end = slash < 0 ? path.length : slash
      if (depth === MAX_SEGMENTS) return `${method} ${route.path}/*`
      const segment = path.slice(start, end)
      route = route.longer.get(segment) ?? this.extend(host, route, segment)
      start = end + 1
    }
    let name = route.names.get(method)
    if (name === undefined) {
      name = `${method} ${route.path}`
      route.names.set(method, name)
      if (route.names.size > 1) this.size++
    }
    return name
  }

  private extend(host: string, route: Route, segment: string): Route {
    let next = this.template(segment, route.isFolded)
    const known = route.longer.get(next)
    if (known) return known
    if (next !== ID && route.longer.size >= mostValuesAfter(route.path)) {
      if (!route.isFolded && this.fold(host, route)) return this.extend(host, route, segment)
      // A folded route has room for only so many routes' words.
      if (route.isFolded && route.longer.size >= VALUES.atRoot) next = ID
    }
    return route.longer.get(next) ?? this.add(route.longer, next, host, `${route.path}/${next}`)
  }

  /** Folds a route unless it is its routes' words that make it so full. */
  private fold(host: string, route: Route): boolean {
    const kept = [...route.longer].filter(([segment]) => segment.startsWith(ID) || isRouteWord(segment))
    const most = mostValuesAfter(route.path)
    if (route.longer.size - kept.length < most && kept.length < VALUES.atRoot) return false
    route.longer = new Map(kept)
    route.isFolded = true
    if (this.folded.size < MAX_FOLDED) this.folded.add(host + route.path)
    return true
  }

  private add(known: Map<string, Route>, key: string, host: string, path: string): Route {
    const isFolded = this.expectsId(path) || this.folded.has(host + path)
    const route = { path, longer: new Map(), isFolded, names: new Map() }
    known.set(key, route)
    this.size++
    return route
  }
}

const REQUEST_NAME = new RegExp(`^([A-Z]{3,10}) ((?:/[^/?#\\s]*){1,${MAX_SEGMENTS}})$`)

/** For operations that a sender has named already, such as `GET /users/alice`: only their number shows the IDs. */
export function idFolder(): (host: string, operation: string) => string {
  const routes = new Routes((segment, isFolded) =>
    isFolded && !segment.startsWith(ID) && !isRouteWord(segment) ? ID : segment,
  )
  return (host, operation) => {
    const [, method, path] = REQUEST_NAME.exec(operation) ?? []
    return method && path ? routes.name(host, method, path) : operation
  }
}
