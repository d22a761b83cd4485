import { type Download, forget, useOf } from '../download.js';
import { MortarError } from '../errors.js';
import { type FileSource, readSource } from '../sources.js';
import type { Progress } from './types.js';

/** The top-level keys that src/ocr/config.cpp reads. */
const configKey = /\b(PreProcess|PostProcess|character_dict)["']?\s*:/;

/** Gathers the files of one load side by side, and adds up their progress. */
export class Files {
  private readonly downloads = new Set<Download>();
  private readonly urls: string[] = [];
  /** Requests that the server has not answered yet. */
  private waiting = 0;

  constructor(
    private readonly cache: boolean,
    private readonly onProgress: (progress: Progress) => void,
  ) {}

  /** Counts a download that is yet to begin. Returns what to call as it goes. */
  expect(): (download?: Download) => void {
    let begun = false;
    this.waiting += 1;
    return (download) => {
      if (!begun) this.waiting -= 1;
      begun = true;
      if (download) this.downloads.add(download);
      this.report();
    };
  }

  async bytes(source: FileSource, role: string): Promise<Uint8Array> {
    const bytes = await this.read(source, role);
    if (bytes.length === 0) throw new MortarError('invalid_data', `${role} is empty`);
    return bytes;
  }

  async text(source: FileSource | undefined, role: string): Promise<string> {
    if (!source) return '';
    const bytes = await this.bytes(source, role);
    try {
      return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    } catch {
      throw new MortarError('invalid_data', `${role} is not UTF-8 text`);
    }
  }

  /** Almost any text is valid YAML, so a server's error message would pass for an empty config. */
  async config(source: FileSource | undefined, role: string): Promise<string> {
    const text = await this.text(source, role);
    if (typeof source !== 'string' || configKey.test(text)) return text;
    throw new MortarError(
      'invalid_data',
      `${role} from ${source} has no PreProcess, PostProcess or character_dict; ` +
        `it begins ${JSON.stringify(text.slice(0, 60))}`,
    );
  }

  /** Drops the files from the cache, so that a damaged one is fetched anew once it is mended. */
  async forget(): Promise<void> {
    await Promise.all(this.urls.map(forget));
  }

  private async read(source: FileSource, role: string): Promise<Uint8Array> {
    if (typeof source !== 'string') return readSource(source, role, 'ignore');
    this.urls.push(source);
    return readSource(source, role, useOf(this.cache), this.expect());
  }

  private report(): void {
    const downloads = [...this.downloads];
    const sum = (key: keyof Progress) => downloads.reduce((bytes, each) => bytes + each[key], 0);
    const isKnown = this.waiting === 0 && downloads.every(({ total }) => total > 0);
    this.onProgress({ received: sum('received'), total: isKnown ? sum('total') : 0 });
  }
}
