import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { countOf, formatCount, formatPercent } from '../../model/numbers.ts'
import { type ClientOptions, CommandError, EXIT_NO, show } from '../client/command.ts'
import { plain } from '../client/text.ts'
import { piecesOf, ShapeError } from './batch.ts'
import { DocumentTooLargeError, MAX_DOCUMENT_CHARACTERS, readDocuments } from './documents.ts'
import { type Tally, Upload } from './upload.ts'

const MAX_PROBLEMS_SHOWN = 20
const STDIN = '-'

export async function importFiles(paths: string[], options: ClientOptions): Promise<void> {
  const sizes = await Promise.all(paths.map(sizeOf))
  const total = sizes.includes(0) ? 0 : sizes.reduce((sum, size) => sum + size, 0)
  const problems: string[] = []
  const note = (problem: string): void => {
    if (problems.length < MAX_PROBLEMS_SHOWN && !problems.includes(problem)) problems.push(problem)
  }
  const upload = new Upload(options, (reason) => note(`The service says: ${reason}`))
  let [bytesRead, unreadable] = [0, 0]
  const stopProgress = showProgress(
    () => `${countOf(upload.tally.spans, 'span')} sent${total ? `, ${formatPercent(bytesRead / total)} read` : ''}`,
  )

  try {
    for (const path of paths) {
      const text = decode(path, (bytes) => {
        bytesRead += bytes
      })
      for await (const problem of sendFile(text, upload)) {
        unreadable++
        note(`${path === STDIN ? 'Standard input' : path}${problem}`)
      }
    }
    await upload.finish()
  } catch (error) {
    if (!(error instanceof CommandError) || upload.tally.spans === 0) throw error
    throw new CommandError(
      `${error.message} ${countOf(upload.tally.spans, 'span')} had been sent; importing again counts none twice.`,
    )
  } finally {
    stopProgress()
  }

  show(options, { ...upload.tally, unreadable, problems }, summary)
  if (!options.json) for (const problem of problems) console.error(plain(problem))
  if (unreadable > 0 || upload.tally.rejected > 0 || upload.tally.spans === 0) process.exitCode = EXIT_NO
}

/** Sends all that can be read, and yields what is wrong with the rest. */
async function* sendFile(text: AsyncIterable<string>, upload: Upload): AsyncGenerator<string> {
  try {
    for await (const document of readDocuments(text)) {
      try {
        if ('problem' in document) throw new ShapeError(document.problem)
        for (const piece of piecesOf(document.value)) await upload.add(piece)
      } catch (error) {
        if (!(error instanceof ShapeError)) throw error
        yield `, line ${document.line}: ${error.message}`
      }
    }
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException
    if (error instanceof DocumentTooLargeError) {
      yield `: one JSON value is over ${MAX_DOCUMENT_CHARACTERS / 2 ** 20} MiB, and reading stopped there. Save it as JSON Lines.`
    } else if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
      yield ': not UTF-8 text, and reading stopped there. Unpack it or save it as UTF-8; give the file exporter "format: json" and no compression.'
    } else if (syscall) yield `: cannot be read (${code}).`
    else throw error
  }
}

async function* decode(path: string, onRead: (bytes: number) => void): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true })
  for await (const chunk of path === STDIN ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 20 })) {
    onRead(chunk.length)
    yield decoder.decode(chunk, { stream: true })
  }
}

async function sizeOf(path: string): Promise<number> {
  if (path === STDIN) return 0
  const stats = await stat(path).catch(({ code }) => {
    throw new CommandError(code === 'ENOENT' ? `There is no file ${path}.` : `${path} cannot be read (${code}).`)
  })
  if (stats.isDirectory()) throw new CommandError(`${path} is a folder. Name the files in it, such as ${path}/*.json.`)
  return stats.size
}

/** Rewrites one line on a terminal, and adds one now and then to a log. */
function showProgress(status: () => string): () => void {
  const { isTTY } = process.stderr
  const timer = setInterval(
    () => process.stderr.write(isTTY ? `\r${status()}\x1b[K` : `${status()}\n`),
    isTTY ? 200 : 5000,
  )
  return () => {
    clearInterval(timer)
    if (isTTY) process.stderr.write('\r\x1b[K')
  }
}

function summary({ spans, attempts, rejected, unreadable }: Tally & { unreadable: number }): string[] {
  const sentences = [
    spans === 0
      ? 'No spans found.'
      : `Sent ${countOf(spans, 'span')}, ${formatCount(attempts)} of them retry attempts.`,
    spans > 0 && attempts === 0 && 'Only spans with a "retry.attempt" attribute are stored.',
    rejected > 0 && `The service rejected ${formatCount(rejected)}.`,
    unreadable > 0 && `Skipped ${countOf(unreadable, 'unreadable part')}.`,
  ]
  return [sentences.filter(Boolean).join(' ')]
}
