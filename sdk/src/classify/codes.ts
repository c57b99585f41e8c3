import { classTable, type Verdict } from './failure.ts'
import { field, textField } from './field.ts'

/** Node's, undici's and those of the clients built on them. */
const CODES = classTable({
  transient: `ECONNREFUSED ECONNRESET ECONNABORTED EPIPE ENOTFOUND EAI_AGAIN EHOSTUNREACH EHOSTDOWN ENETUNREACH ENETDOWN
    ENETRESET EADDRINUSE EADDRNOTAVAIL ESERVFAIL ERR_STREAM_PREMATURE_CLOSE ERR_SOCKET_CLOSED ERR_NETWORK
    ERR_SOCKET_CLOSED_BEFORE_CONNECTION ERR_HTTP2_GOAWAY_SESSION ERR_HTTP2_SESSION_ERROR ERR_HTTP2_STREAM_ERROR
    ERR_HTTP2_INVALID_SESSION UND_ERR_SOCKET UND_ERR_RES_CONTENT_LENGTH_MISMATCH HPE_INVALID_EOF_STATE`,
  timeout: `ETIMEDOUT ETIMEOUT ESOCKETTIMEDOUT ERR_SOCKET_TIMEOUT ERR_SOCKET_CONNECTION_TIMEOUT ERR_TLS_HANDSHAKE_TIMEOUT
    UND_ERR_CONNECT_TIMEOUT UND_ERR_HEADERS_TIMEOUT UND_ERR_BODY_TIMEOUT`,
  permanent: `ERR_INVALID_URL UND_ERR_INVALID_ARG ERR_TOO_MANY_REDIRECTS ERR_FR_TOO_MANY_REDIRECTS EPROTO
    INVALID_CA INVALID_PURPOSE HOSTNAME_MISMATCH`,
})
/** OpenSSL's many ways to refuse a certificate or a handshake. */
const TLS_CODE = /(?:^|_)(?:CERT|CRL)(?:_|$)|^UNABLE_TO_(?:VERIFY|DECODE|DECRYPT)_|^ERR_SSL_/
/** Damage to one connection, which a new one will not have. A failed write has it in the text of an EPROTO. */
const BROKEN_TLS = /bad[_ ]record[_ ]mac|decryption[_ ]failed|unexpected[_ ]eof|alert[_ ]internal[_ ]error/i

/** Errors that have a name and no code. They count only where no cause says more. */
const NAMES = classTable({
  timeout: 'TimeoutReadError CommandTimeoutDuringMaintenanceError SocketTimeoutDuringMaintenanceError',
  transient: `APIConnectionError StripeConnectionError MaxRetriesPerRequestError ClusterAllFailedError WatchError
    SocketClosedUnexpectedlyError ClientOfflineError RootNodesUnavailableError`,
  permanent: 'CredentialsProviderError StripeAuthenticationError PrismaClientValidationError',
})

const TIMEOUT_NAME = /Time(?:out|dOut)(?:Error|Exception)$/

const NEVER_APPLIED = new Set([
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'UND_ERR_CONNECT_TIMEOUT',
  'ERR_SOCKET_CONNECTION_TIMEOUT',
  'NGHTTP2_REFUSED_STREAM',
])

/** Whether an `error.type` proves that the request never reached the server. The type alone always decides. */
export function provesNeverApplied(errorType: string): boolean {
  return NEVER_APPLIED.has(errorType) || errorType.startsWith('connect ')
}

export function codeVerdict(error: unknown): Verdict | undefined {
  const code = textField(error, 'code')
  if (code === undefined) return undefined
  const errorClass = CODES.get(code) ?? (TLS_CODE.test(code) ? 'permanent' : undefined)
  if (errorClass === undefined) return undefined

  const message = textField(error, 'message') ?? ''
  if (errorClass === 'permanent' && BROKEN_TLS.test(code === 'EPROTO' ? message : code)) {
    return { errorClass: 'transient', errorType: code }
  }
  // axios reports its own timeout as ECONNABORTED.
  if (code === 'ECONNABORTED' && /timeout/i.test(message)) return { errorClass: 'timeout', errorType: code }
  if (code === 'ERR_HTTP2_STREAM_ERROR' && message.includes('NGHTTP2_REFUSED_STREAM')) {
    return { errorClass, errorType: 'NGHTTP2_REFUSED_STREAM' }
  }
  // A timeout or an unreachable host can also come after the request was sent, so the type tells the two apart.
  const syscall = field(error, 'syscall') ?? field(error, 'cause', 'syscall')
  return { errorClass, errorType: syscall === 'connect' && !NEVER_APPLIED.has(code) ? `connect ${code}` : code }
}

/** The error's name, or its class's where a library leaves the name as "Error". */
export function nameOf(error: unknown): string | undefined {
  const name = textField(error, 'name')
  return name === undefined || name === 'Error' ? textField(error, 'constructor', 'name') : name
}

export function nameVerdict(error: unknown): Verdict | undefined {
  const errorType = nameOf(error) ?? ''
  const errorClass = TIMEOUT_NAME.test(errorType) ? 'timeout' : NAMES.get(errorType)
  return errorClass && { errorClass, errorType }
}
