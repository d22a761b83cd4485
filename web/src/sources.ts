import { type CacheUse, Download } from './download.js';
import { MortarError } from './errors.js';
import { absolute } from './urls.js';

/** A URL, relative to the page, or the file's contents. */
export type Source = string | URL | ArrayBuffer | Uint8Array | Blob;

/** A `Source` that a worker can be sent. Its URL is absolute. */
export type FileSource = Exclude<Source, URL>;

export function toFile(source: Source, role: string): FileSource {
  if (typeof source === 'string' || source instanceof URL) return absolute(source);
  if ([ArrayBuffer, Uint8Array, Blob].some((kind) => source instanceof kind)) return source;
  throw new MortarError('invalid_argument', `the ${role} must be a URL, bytes or a Blob`);
}

export async function readSource(
  source: FileSource,
  role: string,
  cache: CacheUse,
  onProgress: (download: Download) => void = () => undefined,
): Promise<Uint8Array> {
  if (source instanceof Blob) return new Uint8Array(await source.arrayBuffer());
  if (source instanceof Uint8Array) return source;
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  return (await Download.open(source, role, cache)).readAll(onProgress);
}
