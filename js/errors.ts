import type { Code, Report } from './core/plan.js';

/** TensorFlow's status names. */
export type ErrorCode = Code;

/** Where an error lies, as far as that is known. */
export interface ErrorPlace {
  /** The file or URL, without its query string. */
  source?: string | undefined;
  /** The line of a text file, counted from 1. */
  line?: number | undefined;
  /** The record of any other input, counted from 0. */
  record?: number | undefined;
  field?: string | undefined;
}

/** Every error that Millrace raises. Match on `code`; the message is for people. */
export class MillraceError extends Error implements ErrorPlace {
  override readonly name = 'MillraceError';
  readonly code: ErrorCode;
  /** The message without its place. */
  readonly detail: string;
  declare readonly source?: string;
  declare readonly line?: number;
  declare readonly record?: number;
  declare readonly field?: string;
  /** For a failed enqueue: how many of its elements went in. */
  declare readonly enqueued?: number;

  constructor(code: ErrorCode, detail: string, { source, line, record, field, cause }: ErrorPlace & { cause?: unknown } = {}) {
    const place = [
      source,
      line !== undefined && `line ${line}`,
      record !== undefined && `record ${record}`,
      field !== undefined && `field "${field}"`,
    ].filter(Boolean).join(', ');
    super(place ? `${place}: ${detail}` : detail, cause === undefined ? {} : { cause });
    this.code = code;
    this.detail = detail;
    Object.assign(this, Object.fromEntries(Object.entries({ source, line, record, field }).filter(([, value]) => value !== undefined)));
  }
}

export const invalid = (detail: string, place?: ErrorPlace): MillraceError => new MillraceError('INVALID_ARGUMENT', detail, place);

export const cancelled = (signal: AbortSignal): MillraceError =>
  signal.reason instanceof DOMException && signal.reason.name === 'TimeoutError'
    ? new MillraceError('DEADLINE_EXCEEDED', 'the signal timed out', { cause: signal.reason })
    : new MillraceError('CANCELLED', 'the signal was aborted', { cause: signal.reason });

export const messageOf = (thrown: unknown): string => (thrown instanceof Error ? thrown.message : String(thrown));

/** The same error with more of its place filled in. */
export const placed = (error: MillraceError, { source, line, record, field }: ErrorPlace): MillraceError =>
  new MillraceError(error.code, error.detail, { source, line, record, field, ...toData(error), cause: error.cause });

/** How an input appears in errors. */
export interface InputName {
  name: string;
  unit: 'line' | 'record';
}

export const isReport = (thrown: unknown): thrown is Report =>
  typeof thrown === 'object' && thrown !== null && 'detail' in thrown && 'position' in thrown;

export function fromReport({ code, detail, field, input, position }: Report, inputs: readonly InputName[] = []): MillraceError {
  const { name, unit } = inputs[input ?? -1] ?? {};
  const at = position === null ? {} : unit === 'line' ? { line: position + 1 } : { record: position };
  return new MillraceError(code, detail, { source: name, ...at, field: field ?? undefined });
}

/** An error in a form that can go to another thread. */
export interface ErrorData extends ErrorPlace {
  code: ErrorCode;
  detail: string;
}

export function toData(thrown: unknown): ErrorData {
  if (!(thrown instanceof MillraceError)) return { code: 'UNKNOWN', detail: messageOf(thrown) };
  const data: ErrorData & { name?: string } = Object.assign({}, thrown);
  delete data.name;
  return data;
}

export const fromData = (data: ErrorData): MillraceError => new MillraceError(data.code, data.detail, data);

/** Remembers what the user's code threw, so that this thread gets that very error back from a queue or a worker. */
export class Originals {
  readonly #byMessage = new Map<string, unknown>();

  keep(thrown: unknown): ErrorData {
    const data = toData(thrown);
    if (!(thrown instanceof MillraceError)) this.#byMessage.set(data.detail, thrown);
    return data;
  }

  restore(error: unknown): unknown {
    return error instanceof MillraceError && error.code === 'UNKNOWN' && this.#byMessage.has(error.detail) ? this.#byMessage.get(error.detail) : error;
  }
}
