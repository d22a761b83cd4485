import type * as OrtModule from 'onnxruntime-common';

import { Download, whyImportFailed } from '../download.js';
import { messageOf, MortarError } from '../errors.js';

export type Ort = typeof OrtModule;

/** onnxruntime-web comes in several builds, and only those that a session needs are fetched. */
export type Build = 'wasm' | 'webgpu' | 'webgl';

interface BuildFiles {
  script: URL;
  binary?: URL;
}

// Written out in full, which is how bundlers find the files.
const packaged: Record<Build, BuildFiles> = {
  wasm: {
    script: new URL('../onnxruntime-web/ort.wasm.bundle.min.mjs', import.meta.url),
    binary: new URL('../onnxruntime-web/ort-wasm-simd-threaded.wasm', import.meta.url),
  },
  webgpu: {
    script: new URL('../onnxruntime-web/ort.webgpu.bundle.min.mjs', import.meta.url),
    binary: new URL('../onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm', import.meta.url),
  },
  webgl: { script: new URL('../onnxruntime-web/ort.webgl.min.mjs', import.meta.url) },
};

function filesAt(location: string, build: Build): BuildFiles {
  if (!location) return packaged[build];
  const url = new URL(location);
  if (/\.m?js$/.test(url.pathname)) return { script: url };
  if (!url.pathname.endsWith('/')) url.pathname += '/';
  if (build === 'webgl') return { script: new URL('ort.webgl.min.mjs', url) };
  const variant = build === 'webgpu' ? '.asyncify' : '';
  return {
    script: new URL(`ort.${build}.bundle.min.mjs`, url),
    binary: new URL(`ort-wasm-simd-threaded${variant}.wasm`, url),
  };
}

/** The browser's HTTP cache keeps the file, so that an upgrade is seen. */
export async function fetchWebAssembly(
  url: URL,
  role: string,
  onProgress: (download: Download) => void,
): Promise<Uint8Array> {
  let bytes: Uint8Array;
  try {
    bytes = await (await Download.open(url.href, role, 'ignore')).readAll(onProgress);
  } catch (error) {
    throw new MortarError('runtime_not_found', messageOf(error));
  }
  if (String.fromCharCode(...bytes.subarray(0, 4)) === '\0asm') return bytes;
  throw new MortarError(
    'runtime_not_found',
    `cannot start ${role}: ${url.href} is not WebAssembly`,
  );
}

const logLevels = ['verbose', 'info', 'warning', 'error', 'fatal'] as const;

/** The files of onnxruntime-web in one place: this package, a folder's URL or a script's. */
export class RuntimeFiles {
  threads = 1;
  logLevel = logLevels.indexOf('fatal');
  private readonly fetched = new Set<Build>();

  constructor(
    readonly location: string,
    private readonly onProgress: (download: Download) => void = () => undefined,
  ) {}

  scriptOf(build: Build): string {
    return filesAt(this.location, build).script.href;
  }

  async importScript(build: Build): Promise<Ort> {
    const url = this.scriptOf(build);
    try {
      const ort = (await import(/* @vite-ignore */ /* webpackIgnore: true */ url)) as Partial<Ort>;
      if (!ort.InferenceSession) throw new Error('it is not an ES module of onnxruntime-web');
      return ort as Ort;
    } catch (error) {
      const message = `cannot load onnxruntime-web from ${url}: ${await whyImportFailed(url, error)}`;
      throw new MortarError('runtime_not_found', message);
    }
  }

  /** Downloads what a build needs. */
  async fetch(build: Build): Promise<Ort> {
    const ort = await this.importScript(build);
    const { binary } = filesAt(this.location, build);
    if (binary && !this.fetched.has(build)) {
      ort.env.wasm.wasmBinary = await fetchWebAssembly(binary, 'onnxruntime-web', this.onProgress);
      this.fetched.add(build);
    }
    return ort;
  }

  /** A build that is ready to make sessions. */
  async open(build: Build): Promise<Ort> {
    const ort = await this.fetch(build);
    ort.env.wasm.numThreads = this.threads;
    ort.env.logLevel = logLevels[this.logLevel];
    return ort;
  }
}
