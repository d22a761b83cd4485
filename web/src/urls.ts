import { messageOf, MortarError } from './errors.js';

/** What relative URLs start from: the page, or the worker that imported this package. */
export function baseUrl(): string {
  return typeof document === 'undefined' ? location.href : document.baseURI;
}

export function absolute(url: string | URL): string {
  try {
    return new URL(url, baseUrl()).href;
  } catch {
    throw new MortarError('invalid_argument', `"${String(url)}" is not a URL`);
  }
}

/** Takes a function, as bundlers find a worker only by its literal `new Worker(new URL(…))`. */
export function startWorker(create: () => Worker): Worker {
  try {
    return create();
  } catch (error) {
    throw new MortarError(
      'unsupported',
      `cannot start Mortar's worker, whose files must have the page's origin: ${messageOf(error)}`,
    );
  }
}

/** A worker's error event says nothing when its script is what failed. */
export function workerFailure(event: Event): MortarError {
  if (event instanceof ErrorEvent) {
    return new MortarError('internal', `Mortar's worker failed: ${event.message}`);
  }
  return new MortarError(
    'runtime_not_found',
    "cannot fetch the scripts of Mortar's worker: the server is unreachable, or lacks one of them",
  );
}
