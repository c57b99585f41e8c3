import { scrubMessage, scrubName } from '@retrylens/sdk/scrub/index'

export function rememberingScrub(_maxLength: number, kind: 'message' | 'name'): (text: string) => string {
  return kind === 'name' ? scrubName : scrubMessage
}
