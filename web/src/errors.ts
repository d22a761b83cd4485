/** Why an operation failed: the names of `mortar::ErrorCode`. Later releases may add codes. */
export type ErrorCode =
  | 'invalid_argument'
  | 'not_found'
  | 'invalid_model'
  | 'invalid_data'
  | 'limit_exceeded'
  | 'unsupported'
  | 'runtime_not_found'
  | 'provider_failed'
  | 'run_failed'
  | 'cancelled'
  | 'timed_out'
  | 'io'
  | 'network'
  | 'internal';

/** What every promise of this package rejects with, unless a callback of the caller's throws. */
export class MortarError extends Error {
  override readonly name = 'MortarError';

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** An error in the form that crosses to C++ or to another thread. */
export interface Failure {
  code: ErrorCode;
  message: string;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** `rest` is what remains of some options once the known ones are taken out. */
export function refuseRest(rest: object, prefix = ''): void {
  const [name] = Object.keys(rest);
  if (name === undefined) return;
  throw new MortarError('invalid_argument', `there is no option ${prefix}${name}`);
}

export function toFailure(error: unknown): Failure {
  return {
    code: error instanceof MortarError ? error.code : 'internal',
    message: messageOf(error),
  };
}
