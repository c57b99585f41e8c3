import { useEffect, useState } from 'preact/hooks'
import { type ApiError, callApi } from './api.ts'
import { type Params, withQuery } from './query-string.ts'
import { refreshes } from './refresh.ts'

export interface Query<T> {
  data?: T
  /** With `data`, a refresh failed and the data is as of `loadedAt`. */
  error?: ApiError
  loadedAt?: number
  /** A refresh has come and gone without a new answer, so `data` is only as of `loadedAt`. */
  stale?: boolean
  /** The question has changed: any `data` still answers the previous one. */
  loading: boolean
}

interface QueryOptions {
  /** Makes the request a POST. */
  body?: unknown
  /** For costly questions: live refresh asks no more often than this. */
  freshForMs?: number
}

/** A slow query rests this many times its own duration, so that an open tab cannot keep the database busy. */
const REST_FACTOR = 4
/** These are cheap, and must never show the past as the present. A slow answer says nothing of their cost. */
const NEVER_RESTING = ['/alerts', '/status', '/rules']
/** An answer that is due may take this long before the old one is called stale. */
const GRACE_MS = 3000

/** Asks the API, and again at each refresh. Without a `path` it waits. */
export function useQuery<T>(path: string | undefined, params: Params = {}, options: QueryOptions = {}): Query<T> {
  const url = path === undefined ? undefined : withQuery(path, params)
  const question = JSON.stringify([url, options.body])
  const [answer, setAnswer] = useState<Omit<Query<T>, 'loading'> & { question?: string }>({})

  useEffect(() => {
    if (url === undefined) return
    let inFlight: AbortController | undefined
    let freshUntil = 0
    let restUntil = 0
    let overdue: ReturnType<typeof setTimeout> | undefined
    const ask = async (): Promise<void> => {
      inFlight?.abort()
      const own = new AbortController()
      inFlight = own
      const startedAt = Date.now()
      const { body, freshForMs = 0 } = options
      try {
        const data = await callApi<T>(url, { method: body ? 'POST' : 'GET', body, signal: own.signal })
        if (own.signal.aborted) return
        const loadedAt = Date.now()
        freshUntil = loadedAt + freshForMs
        restUntil = NEVER_RESTING.includes(path ?? '') ? 0 : loadedAt + (loadedAt - startedAt) * REST_FACTOR
        clearTimeout(overdue)
        overdue = undefined
        setAnswer({ question, data, loadedAt })
      } catch (error) {
        if (own.signal.aborted) return
        setAnswer((last) => ({ ...(last.question === question && last), question, error: error as ApiError }))
      }
      inFlight = undefined
    }
    void ask()
    const unsubscribe = refreshes.subscribe(() => {
      const { forced } = refreshes.get()
      if (!forced && Date.now() < freshUntil) return
      overdue ??= setTimeout(() => setAnswer((last) => ({ ...last, stale: true })), GRACE_MS)
      if (forced || (!inFlight && Date.now() >= restUntil)) void ask()
    })
    return () => {
      unsubscribe()
      clearTimeout(overdue)
      inFlight?.abort()
    }
  }, [question])

  const loading = answer.question !== question
  const { data, loadedAt, error, stale } = answer
  return loading ? { data, loadedAt, loading } : { data, loadedAt, error, stale: stale || error !== undefined, loading }
}
