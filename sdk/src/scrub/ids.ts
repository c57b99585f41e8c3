import { unescape as decode } from 'node:querystring'
import { expectsName, ID, templateSegment } from '../names/segments.ts'
import { HIDDEN } from './secrets.ts'

/** A path that follows a host, or stands alone. A full stop or colon at its end belongs to the sentence. */
const PATH =
  /(:\/\/[^\s/"'`<>]{0,300}|\w\.[a-z]{2,24}(?::\d{1,5})?|^|[\s"'`(<=])(\/[^\s"'`<>?#),;\\]*[^\s"'`<>?#),;\\.:])/g
/** A shorter ID, such as 503, could be any word of the text. */
const MIN_ID_LENGTH = 4

const segmentsOf = (path: string): string[] => path.split('/').slice(1)

/** Templates a path as a name would. `named` is the operation's own path, which may hide more than the form shows. */
function template(segments: string[], named: string[]): string[] {
  let before = ''
  let followsName = true
  return segments.map((segment, index) => {
    const isNamedId = followsName && named[index]?.startsWith(ID) === true
    const isHidden = segment.startsWith(ID) || segment === HIDDEN
    const templated = isHidden ? segment : templateSegment(segment, isNamedId || expectsName(before))
    followsName &&= templated === named[index]
    if (before.length < 256) before += `/${templated}`
    return templated
  })
}

/** The values that a request's name hides, as they were sent and as a server would quote them. */
function idsIn(url: string, named: string[]): string[] {
  const [, path = '', query = ''] = /^(?:[a-z]+:\/\/[^/?#]*)?([^?#]*)(?:\?([^#]*))?/.exec(url.slice(0, 2048)) ?? []
  const segments = segmentsOf(path)
  const templated = template(segments, named)
  const inPath = segments.filter((segment, index) => segment !== templated[index])
  const inQuery = [...new URLSearchParams(query).values()].filter((value) => templateSegment(value, false) === ID)
  return [...inPath, ...inPath.map((segment) => decode(segment)), ...inQuery].filter((id) => id.length >= MIN_ID_LENGTH)
}

/** Replaces `id` where it is not part of a longer word, or the port of an address. */
function hide(text: string, id: string): string {
  const isWord = (character = ''): boolean => /[\p{L}\p{N}]/u.test(character)
  return text.replaceAll(id, (found, at: number) =>
    isWord(text[at - 1]) || isWord(text[at + id.length]) || /\w:\d+$/.test(text.slice(at - 2, at + id.length))
      ? found
      : ID,
  )
}

/** Puts `{id}` for the IDs in every path in the text. */
export function hidePathIds(text: string, operation: string): string {
  if (!text.includes('/')) return text
  const named = segmentsOf(operation)
  return text.replace(
    PATH,
    (_, before: string, path: string) => `${before}/${template(segmentsOf(path), named).join('/')}`,
  )
}

/** Puts `{id}` for the IDs of one request, wherever the text repeats them. */
export function hideRequestIds(text: string, operation: string, url: string): string {
  return idsIn(url, segmentsOf(operation)).reduce(hide, text)
}
