// What Mortar's C++ asks of the browser. The callers are in runtime/host.cpp.

import { Download, useOf } from '../download.js';
import { messageOf, MortarError, toFailure } from '../errors.js';
import { copyIn, Handles, type Heap, type Span, view } from './heap.js';
import { type LoadRequest, Model, type RunRequest, survey } from './models.js';
import { buildFor, type Provider, requireAvailable, toNative } from './providers.js';
import { RuntimeFiles } from './runtime-files.js';
import { type CopyRequest, Tensors } from './tensors.js';

type Method = (request: unknown, heap: Heap) => unknown;

/** Tells apart the failures of a load that do not mean a damaged model. */
function explainLoad(error: unknown): never {
  if (messageOf(error).startsWith('no available backend found')) {
    throw new MortarError('runtime_not_found', `cannot start onnxruntime-web: ${messageOf(error)}`);
  }
  // onnxruntime-web gives only the number of a type that it lacks.
  const number = /^unsupported data type: (\d+)/.exec(messageOf(error))?.[1];
  if (!number) throw error;
  throw new MortarError(
    'unsupported',
    `an input or output has ONNX's element type ${number}; the browser has no bfloat16, ` +
      'smaller float, 2-bit integer or complex tensors',
  );
}

/** The `mortarHost` of one WebAssembly module. Each other public method answers a request. */
export class Host {
  private readonly models = new Handles<Model>();
  private readonly downloads = new Handles<Download>();
  private readonly tensors = new Tensors();
  private readonly workingProviders = new Set<string>();
  private runtimeIsLoaded = false;

  /** `base` is what relative URLs start from. */
  constructor(
    private readonly base: string,
    private runtime: RuntimeFiles,
  ) {}

  call(request: string, heap: Heap): string {
    try {
      return JSON.stringify({ value: this.dispatch(request, heap) });
    } catch (error) {
      return JSON.stringify(toFailure(error));
    }
  }

  async wait(request: string, heap: Heap): Promise<string> {
    // Asyncify allocates once this returns, which could detach any view that was made before.
    await Promise.resolve();
    try {
      return JSON.stringify({ value: await this.dispatch(request, heap) });
    } catch (error) {
      return JSON.stringify(toFailure(error));
    }
  }

  private dispatch(request: string, heap: Heap): unknown {
    const [method, argument] = JSON.parse(request) as [keyof this, unknown];
    return (this[method] as Method)(argument, heap);
  }

  async loadRuntime(location: string): Promise<object> {
    const url = location && new URL(location, this.base).href;
    let files = this.runtime;
    if (url && url !== files.location) {
      if (this.runtimeIsLoaded) {
        const message = `onnxruntime-web is already loaded from ${files.scriptOf('wasm')}`;
        throw new MortarError('invalid_argument', message);
      }
      files = new RuntimeFiles(url);
    }
    const { env } = await files.importScript('wasm');
    this.runtime = files;
    this.runtimeIsLoaded = true;
    return { url: files.scriptOf('wasm'), version: env.versions.web ?? env.versions.common };
  }

  startRuntime({ threads, logLevel }: { threads: number; logLevel: number }): void {
    if (threads > 1 && !crossOriginIsolated) {
      throw new MortarError(
        'unsupported',
        `${threads} threads need a cross-origin isolated page: serve it with the headers ` +
          'Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp',
      );
    }
    this.runtime.threads = threads;
    this.runtime.logLevel = logLevel;
  }

  /** The same guess as onnxruntime-web's own, since browsers count logical processors. */
  usableCores(): number {
    return crossOriginIsolated ? Math.min(4, Math.ceil(navigator.hardwareConcurrency / 2)) : 1;
  }

  async checkProvider(request: { providers: Provider[]; model: Span }, heap: Heap): Promise<void> {
    const provider = request.providers.pop();
    if (!provider) return;
    await requireAvailable(provider, request.providers);
    const key = JSON.stringify(provider);
    if (this.workingProviders.has(key)) return;
    const ort = await this.runtime.open(buildFor(provider.name));
    if (provider.name !== 'webgl') {
      const options = { executionProviders: toNative([provider]) };
      const { placement } = await survey(ort, view(heap, request.model), options);
      if (Object.keys(placement).length === 0) {
        const message = 'this build of onnxruntime-web does not tell which nodes it runs there';
        throw new MortarError('provider_failed', message);
      }
    }
    this.workingProviders.add(key);
  }

  async loadModel(request: LoadRequest, heap: Heap): Promise<object> {
    const ort = await this.runtime.open(buildFor(request.providers[0]?.name));
    const [model, description] = await Model.load(ort, heap, request).catch(explainLoad);
    return { id: this.models.add(model), ...description };
  }

  releaseModel(id: number): void {
    this.models.take(id).release();
  }

  run(request: RunRequest, heap: Heap): Promise<object> {
    return this.models.get(request.model).run(heap, this.tensors, request);
  }

  async allocateBuffer(size: number): Promise<number> {
    return this.tensors.allocate(await this.gpu(), size);
  }

  async copyTensor(request: CopyRequest, heap: Heap): Promise<void> {
    await this.tensors.copy(await this.gpu(), heap, request);
  }

  releaseBuffer(id: number): void {
    this.tensors.release(id);
  }

  async openDownload({ url, cache }: { url: string; cache: boolean }): Promise<object> {
    const download = await Download.open(new URL(url, this.base).href, 'the file', useOf(cache));
    return { id: this.downloads.add(download), total: download.total };
  }

  async readDownload(id: number, heap: Heap): Promise<object | undefined> {
    const download = this.downloads.get(id);
    const chunk = await download.next();
    return chunk && { ...copyIn(heap, chunk), total: download.total };
  }

  closeDownload(id: number): void {
    this.downloads.take(id).close();
  }

  private async gpu(): Promise<GPUDevice> {
    return (await this.runtime.importScript('webgpu')).env.webgpu.device;
  }
}
