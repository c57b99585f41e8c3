export const ID = '{id}'

const MAX_WORD_LENGTH = 40
const MAX_DOTTED_LENGTH = 64

/** Words as people write them: `orders`, `payment_intents`, `lookupByEmail`, `.well-known`, `index.json`. */
const WORDS = /^[._$]?[A-Za-z][a-z]*(?:[-_.][A-Za-z][a-z]*|[A-Z][a-z]{2,}|By|To|Of|In|On|Id|ID|URL|API|[.]v\d|V\d)*$/
/** The few fixed segments that hold a digit: `v1`, `v2beta1`, `v1.2`, `oauth2`. */
const VERSION = /^(?:v\d{1,2}(?:\.\d{1,2})?(?:(?:alpha|beta)\d{0,2})?|oauth2|s3|ec2)$/
/** Hex digits that happen to be letters, or more letters in a row than a word has. */
const NO_WORD = /^[a-f-]{8,}$|[a-z]{28}/

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/))

/** Collections whose members are people or their organisations, with names that read as words. */
const PEOPLE = setOf('users members customers profiles people employees patients orgs organizations tenants repos')

/** Words that routes are made of, and names seldom are. */
const ROUTE_WORDS = setOf(`me my self current all any new by for with search find lookup query filter list count stats
  summary report reports export import bulk batch sync create add update edit patch delete remove get set put merge
  check verify validate confirm exists resolve login logout signin signout signup sign log register auth authenticate
  authorize oauth sso saml mfa otp token tokens refresh session sessions password reset forgot change invite invites
  invitations activate deactivate enable disable block ban suspend active inactive pending archived deleted recent
  latest top popular trending featured recommended suggestions autocomplete online status health ping info details
  profile account settings preferences config roles permissions groups teams admin internal public private email emails
  phone address addresses avatar notifications messages events activity history orders billing balance usage metrics
  upload download subscribe unsubscribe send cancel approve reject schema metadata meta tags categories types keys
  webhooks delta watch show view index api`)

/** Whether a segment reads as part of a route even where its neighbours are IDs: `me`, `search`, `forgot-password`. */
export function isRouteWord(segment: string): boolean {
  if (segment === '' || segment.startsWith('_') || segment.startsWith('$') || VERSION.test(segment)) return true
  const words = segment.split(/[-_.]|(?=[A-Z])/).map((word) => word.toLowerCase())
  // Most routes of several words begin or end with a common one.
  return ROUTE_WORDS.has(words[0] ?? '') || (words.length > 1 && ROUTE_WORDS.has(words.at(-1) ?? ''))
}

function isFixed(segment: string): boolean {
  // Longer ones are titles, unless they are a procedure's dotted name.
  if (segment.length > (segment.includes('.') ? MAX_DOTTED_LENGTH : MAX_WORD_LENGTH)) return false
  return segment === '' || (WORDS.test(segment) ? !NO_WORD.test(segment) : VERSION.test(segment))
}

/** Whether the segment after this path is a person's or an organisation's name, unless it is a route's word. */
export function expectsName(before: string): boolean {
  // A repository has two names, its owner's and its own. After a webhook's number comes its token.
  return (
    PEOPLE.has(before.slice(before.lastIndexOf('/') + 1)) ||
    /(?:^\/repos|\/api(?:\/v\d+)?\/webhooks)\/\{id\}$/.test(before)
  )
}

const templateWord = (word: string, expectsId: boolean): string =>
  isFixed(word) && (!expectsId || isRouteWord(word)) ? word : ID

/** The segment, or `{id}` if it does not read as words. Where IDs are expected, only a route's words stay. */
export function templateSegment(segment: string, expectsId: boolean): string {
  if (!segment.includes(':')) return templateWord(segment, expectsId)
  // A custom method follows its resource after a colon: `jobs/17:cancel`.
  const colon = segment.lastIndexOf(':')
  const verb = segment.slice(colon + 1)
  return verb !== '' && isFixed(verb) ? `${templateWord(segment.slice(0, colon), expectsId)}:${verb}` : ID
}
