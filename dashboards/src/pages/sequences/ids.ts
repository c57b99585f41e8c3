/** Only web addresses become links, whatever the template says. */
export function traceLink(template: string, traceId: string): string | undefined {
  if (!/^https?:\/\//i.test(template) || !template.includes('{traceId}')) return undefined
  return template.replaceAll('{traceId}', encodeURIComponent(traceId))
}

const LONGEST_ID = 1000

/** The ID in what was typed or pasted. A whole `traceparent` gives its trace ID; several lines give none. */
export function idToFind(text: string): string | undefined {
  const line = text.trim()
  if (line === '' || line.length > LONGEST_ID || line.includes('\n')) return undefined
  // The service tries an ID as it is, and then without its spaces and quotes.
  return (
    /^(?:traceparent:\s*)?[\da-f]{2}-([\da-f]{32})-[\da-f]{16}-[\da-f]{2}$/i.exec(line)?.[1] ??
    text.replace(/[\r\n]+/g, '')
  )
}
