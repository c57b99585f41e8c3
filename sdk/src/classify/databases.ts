import type { ErrorClass } from '../attributes.ts'
import { nameOf } from './codes.ts'
import { classTable, type Verdict } from './failure.ts'
import { field, listField, textField } from './field.ts'

const typed = (errorClass: ErrorClass | undefined, errorType: string): Verdict | undefined =>
  errorClass && { errorClass, errorType }

/** Postgres's SQLSTATE codes, and whole classes by their first two characters. */
const POSTGRES = classTable({
  // 25006 is what a write gets from a primary that has just become a replica.
  transient: '08000 08001 08003 08004 08006 08007 40001 40003 40P01 55P03 55006 57P01 57P02 57P03 53300 25006 53 58',
  timeout: '57P05 25P03 25P04',
  permanent: '28000 28P01 42501 23502 23503 23505 23514 0A 21 22 23 28 3D 3F 42 44 54 P0',
})

function postgres(error: unknown): Verdict | undefined {
  const code = textField(error, 'code') ?? ''
  if (!/^[\dA-Z]{5}$/.test(code)) return undefined
  // One code serves both `statement_timeout` and a cancel by the user.
  if (code === '57014') return typed(/timeout/.test(textField(error, 'message') ?? '') ? 'timeout' : undefined, code)
  return typed(POSTGRES.get(code) ?? (field(error, 'severity') ? POSTGRES.get(code.slice(0, 2)) : undefined), code)
}

const MYSQL = classTable({
  transient: `ER_LOCK_DEADLOCK ER_XA_RBDEADLOCK ER_LOCK_NOWAIT ER_CHECKREAD ER_TRANSACTION_ROLLBACK_DURING_COMMIT
    ER_CON_COUNT_ERROR ER_TOO_MANY_USER_CONNECTIONS ER_OUT_OF_RESOURCES ER_CANT_CREATE_THREAD ER_SERVER_SHUTDOWN
    ER_NET_READ_ERROR ER_NET_ERROR_ON_WRITE ER_NEW_ABORTING_CONNECTION ER_CLIENT_INTERACTION_TIMEOUT ER_READ_ONLY_MODE
    PROTOCOL_CONNECTION_LOST POOL_CONNLIMIT POOL_ENQUEUELIMIT POOL_NONEONLINE`,
  timeout: `ER_LOCK_WAIT_TIMEOUT ER_QUERY_TIMEOUT ER_XA_RBTIMEOUT ER_NET_READ_INTERRUPTED ER_NET_WRITE_INTERRUPTED
    PROTOCOL_SEQUENCE_TIMEOUT`,
  throttle: 'ER_USER_LIMIT_REACHED',
  permanent: `ER_ACCESS_DENIED_ERROR ER_DBACCESS_DENIED_ERROR ER_DUP_ENTRY ER_NET_PACKET_TOO_LARGE
    HANDSHAKE_NO_SSL_SUPPORT`,
})

function mysql(error: unknown): Verdict | undefined {
  const code = textField(error, 'code') ?? ''
  const isReadOnly = code === 'ER_OPTION_PREVENTS_STATEMENT' && /read.only/.test(textField(error, 'message') ?? '')
  // These SQLSTATE classes blame the statement, its data or the login.
  const isRefused = /^(?:0A|2[1238]|3D|42)/.test(textField(error, 'sqlState') ?? '')
  return typed(MYSQL.get(code) ?? (isReadOnly ? 'transient' : isRefused ? 'permanent' : undefined), code)
}

const PRISMA = classTable({
  transient: 'P1001 P1017 P2034 P2037',
  timeout: 'P1002 P1008 P2024',
  // These only wrap another error, or stand for several.
  unknown: 'P2010 P2027 P2028 P2035 P2036',
})

function prisma(error: unknown): Verdict | undefined {
  const code = textField(error, 'code') ?? textField(error, 'errorCode') ?? ''
  if (!/^P(?:10[01]|20[0-3])\d$/.test(code)) return undefined
  const text = textField(error, 'message') ?? ''
  if (code === 'P2028' && /timeout|in the given time/.test(text)) return typed('timeout', code)
  const ofRawQuery = code === 'P2010' ? postgres(field(error, 'meta')) : undefined
  return ofRawQuery ?? typed(PRISMA.get(code) ?? 'permanent', code)
}

/** The driver's error names, and the server's numbers. */
const MONGODB = classTable({
  transient: `MongoNetworkError MongoPoolClearedError PoolClearedOnNetworkError MongoServerSelectionError
    MongoStalePrimaryError 6 7 91 112 133 134 189 9001 10058 10107 11600 11602 13435 13436`,
  timeout: 'MongoNetworkTimeoutError MongoOperationTimeoutError MongoWaitQueueTimeoutError 50 64 89 262',
  // Cosmos DB's "request rate is large".
  throttle: '16500',
  permanent: `MongoParseError MongoInvalidArgumentError MongoCompatibilityError MongoMissingCredentialsError
    2 9 13 14 18 20 26 79 100 121 11000`,
})

function mongodb(error: unknown): Verdict | undefined {
  const name = textField(error, 'name') ?? ''
  if (!name.startsWith('Mongo') && !MONGODB.has(name)) return undefined
  const code = field(error, 'code')
  const labels = listField(error, 'errorLabels').join()
  const byLabel = /Retryable|Transient/.test(labels) ? 'transient' : undefined
  const listed = MONGODB.get(typeof code === 'number' ? String(code) : name) ?? MONGODB.get(name)
  const errorClass = labels.includes('SystemOverloadedError') ? 'throttle' : (listed ?? byLabel)
  return typed(errorClass, textField(error, 'codeName') ?? name)
}

/** The first word of a Redis error reply. */
const REDIS = classTable({
  transient: 'LOADING BUSY TRYAGAIN CLUSTERDOWN MASTERDOWN READONLY NOREPLICAS MOVED ASK OOM MISCONF',
  permanent: 'NOAUTH WRONGPASS NOPERM WRONGTYPE NOSCRIPT CROSSSLOT EXECABORT BUSYGROUP BUSYKEY NOGROUP ERR',
})

function redis(error: unknown): Verdict | undefined {
  if (!/^(?:ReplyError|ErrorReply|SimpleError|BlobError)$/.test(nameOf(error) ?? '')) return undefined
  const text = textField(error, 'message') ?? ''
  const [word = ''] = text.split(' ', 1)
  return typed(text.startsWith('ERR max number of clients') ? 'transient' : REDIS.get(word), word)
}

const KAFKA = classTable({
  // The client does not mark these retriable, since it deals with them by joining the group again.
  transient: `KafkaJSGroupCoordinatorNotFound REBALANCE_IN_PROGRESS ILLEGAL_GENERATION UNKNOWN_MEMBER_ID
    BROKER_NOT_AVAILABLE`,
  timeout: 'KafkaJSRequestTimeoutError KafkaJSTimeout KafkaJSLockTimeout REQUEST_TIMED_OUT',
  unknown: 'UNKNOWN KAFKAJS_UNKNOWN_ERROR_CODE',
})

function kafka(error: unknown): Verdict | undefined {
  const name = textField(error, 'name') ?? ''
  const retriable = field(error, 'retriable')
  // One that has a cause says only that the client has stopped trying.
  if (!name.startsWith('KafkaJS') || typeof retriable !== 'boolean' || field(error, 'cause')) return undefined
  const type = textField(error, 'type') ?? name
  return typed(KAFKA.get(type) ?? (retriable ? 'transient' : 'permanent'), type)
}

/** The errors of Postgres, MySQL, Prisma, MongoDB, Redis and Kafka that carry a code or a name of their own. */
export function databaseVerdict(error: unknown): Verdict | undefined {
  return prisma(error) ?? postgres(error) ?? mysql(error) ?? mongodb(error) ?? redis(error) ?? kafka(error)
}
