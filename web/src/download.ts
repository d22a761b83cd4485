import { messageOf, MortarError } from './errors.js';

const cacheName = 'mortar-models';

/** Undefined outside a secure context, and where the browser refuses storage. */
async function openCache(): Promise<Cache | undefined> {
  try {
    return await caches.open(cacheName);
  } catch {
    return undefined;
  }
}

/** Removes every model that Mortar has cached for this site. */
export async function clearCache(): Promise<void> {
  if (await openCache()) await caches.delete(cacheName);
}

export async function forget(url: string): Promise<void> {
  try {
    if (await caches.has(cacheName)) await (await caches.open(cacheName)).delete(url);
  } catch {
    // Without storage there is nothing to forget.
  }
}

/** `drop` fetches the file anew and removes the cached copy, which `ignore` leaves alone. */
export type CacheUse = 'keep' | 'drop' | 'ignore';

/** What a caller's `cache` option means. */
export function useOf(cache: boolean): CacheUse {
  return cache ? 'keep' : 'drop';
}

/** The server's reply, or an error whose message is only the cause. */
async function ask(url: string): Promise<Response | MortarError> {
  // The browser's own error is the same for every cause.
  const response = await fetch(url).catch(() => undefined);
  if (!response) {
    const isForeign = new URL(url).origin !== location.origin;
    const orRefuses = isForeign ? ', or does not allow requests from this site' : '';
    const cause = navigator.onLine
      ? `the server is unreachable${orRefuses}`
      : 'this device is offline';
    return new MortarError('network', cause);
  }
  if (!response.ok) {
    const code = response.status === 404 ? 'not_found' : 'network';
    return new MortarError(code, `HTTP ${response.status}`);
  }
  // Servers of single-page apps answer so for any file that they lack.
  if (response.headers.get('Content-Type')?.startsWith('text/html')) {
    return new MortarError('not_found', 'it is a web page');
  }
  return response;
}

async function request(url: string, role: string): Promise<Response> {
  const reply = await ask(url);
  if (reply instanceof Response) return reply;
  throw new MortarError(reply.code, `cannot fetch ${role} from ${url}: ${reply.message}`);
}

/** A failed `import` does not say what the server answered, so this asks it again. */
export async function whyImportFailed(url: string, error: unknown): Promise<string> {
  const reply = await ask(url);
  if (reply instanceof MortarError) return reply.message;
  reply.body?.cancel().catch(() => undefined);
  return messageOf(error);
}

/** One file on its way from the network or the cache. */
export class Download {
  received = 0;
  /** 0 if the server does not say. */
  total: number;
  private readonly body: ReadableStreamDefaultReader<Uint8Array> | undefined;
  private readonly chunks: Uint8Array[] = [];

  /** `role` names the file in errors, as in "the detector". */
  static async open(url: string, role: string, use: CacheUse): Promise<Download> {
    const cache = use === 'keep' ? await openCache() : undefined;
    const cached = await cache?.match(url);
    if (cached) return new Download(url, role, cached);
    const response = await request(url, role);
    if (use === 'drop') await forget(url);
    return new Download(url, role, response, cache);
  }

  private constructor(
    private readonly url: string,
    private readonly role: string,
    response: Response,
    private readonly cache?: Cache,
  ) {
    this.body = response.body?.getReader();
    const compressed = response.headers.has('Content-Encoding');
    this.total = compressed ? 0 : Number(response.headers.get('Content-Length'));
  }

  /** The next bytes, or undefined at the end. Only a whole file enters the cache. */
  async next(): Promise<Uint8Array | undefined> {
    const chunk = await this.read();
    if (!chunk) {
      this.total = this.received;
      await this.store();
      return undefined;
    }
    this.received += chunk.length;
    // Another site's Content-Encoding is hidden, and its length is then too small.
    if (this.received > this.total) this.total = 0;
    this.chunks.push(chunk);
    return chunk;
  }

  async readAll(onProgress: (download: Download) => void): Promise<Uint8Array> {
    do onProgress(this);
    while (await this.next());
    onProgress(this);
    return this.joined();
  }

  close(): void {
    this.body?.cancel().catch(() => undefined);
  }

  private async read(): Promise<Uint8Array | undefined> {
    try {
      return (await this.body?.read())?.value;
    } catch {
      throw new MortarError(
        'network',
        `the download of ${this.role} from ${this.url} broke off after ${this.received} bytes`,
      );
    }
  }

  private joined(): Uint8Array<ArrayBuffer> {
    const bytes = new Uint8Array(this.received);
    let offset = 0;
    for (const chunk of this.chunks) {
      bytes.set(chunk, offset);
      offset += chunk.length;
    }
    return bytes;
  }

  private async store(): Promise<void> {
    if (this.received === 0) return;
    const headers = { 'Content-Length': String(this.received) };
    // A full cache, or a blob: URL, costs only a download next time.
    await this.cache
      ?.put(this.url, new Response(this.joined(), { headers }))
      .catch(() => undefined);
  }
}
