const REQUESTS_PER_SECOND = 5

/** Places orders and asks for invoices at a steady pace. The result stops that, and waits for the last answers. */
export function startCustomers(ports: { storefront: number; billing: number }): () => Promise<unknown> {
  const waiting = new Set<Promise<unknown>>()
  const ask = (port: number, method: string, kind: string, number: number): void => {
    const headers = { 'x-request-id': `${kind}-${number}` }
    const answered = fetch(`http://127.0.0.1:${port}/${kind}s/${number}`, { method, headers })
      .then((response) => response.arrayBuffer())
      // A customer who gets no answer just leaves.
      .catch(() => {})
      .finally(() => waiting.delete(answered))
    waiting.add(answered)
  }
  let number = 1000
  const timer = setInterval(() => {
    number++
    ask(ports.storefront, 'PUT', 'order', number)
    ask(ports.billing, 'GET', 'invoice', number)
  }, 1000 / REQUESTS_PER_SECOND)
  return () => {
    clearInterval(timer)
    return Promise.all(waiting)
  }
}
