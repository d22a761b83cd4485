import type { Download } from '../download.js';
import { type ErrorCode, type Failure, messageOf, MortarError, toFailure } from '../errors.js';
import { copyIn, type Heap } from '../host/heap.js';
import { Host } from '../host/host.js';
import type { LoadRequest as ModelRequest, RunRequest } from '../host/models.js';
import { buildFor, whyUnavailable } from '../host/providers.js';
import { type Build, fetchWebAssembly, RuntimeFiles } from '../host/runtime-files.js';
import startModule, { type OcrModule } from '../mortar_ocr.js';
import { Files } from './files.js';
import type { LoadRequest, RecogniseRequest, Update } from './messages.js';
import { toPixels } from './pixels.js';
import type { Page, Stage } from './types.js';

/** One request, as the worker lets the engine see it. */
export interface Job {
  cancelled: boolean;
  update(update: Update): void;
}

/** Lets the worker's other messages in. A timer would add 4 ms. */
function yieldToMessages(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}

/** Adds the requests of ocr/exports.cpp. */
class OcrHost extends Host {
  job?: Job;
  outcome: { value: unknown } | Failure = { value: undefined };
  /** The failure of the last model to be loaded, if it has a code. */
  loadFailure?: MortarError;
  /** Set once either module has trapped, after which its memory cannot be trusted. */
  crash?: MortarError;

  crashed(cause: unknown): void {
    const message = `the reader crashed, and must be loaded anew: ${messageOf(cause)}`;
    this.crash ??= new MortarError('internal', message);
  }

  override async loadModel(request: ModelRequest, heap: Heap): Promise<object> {
    this.loadFailure = undefined;
    return super.loadModel(request, heap).catch((error: unknown) => {
      if (error instanceof MortarError) this.loadFailure = error;
      throw error;
    });
  }

  override async run(request: RunRequest, heap: Heap): Promise<object> {
    await yieldToMessages();
    if (this.job?.cancelled) throw new MortarError('cancelled', 'reading was cancelled');
    return super.run(request, heap).catch((error: unknown) => {
      if (error instanceof WebAssembly.RuntimeError) this.crashed(error);
      throw error;
    });
  }

  reportStage({ stage, page }: { stage: Stage; page: Page }): void {
    this.job?.update({ type: 'stage', stage, page });
  }

  resolve(value: unknown): void {
    this.outcome = { value };
  }

  reject(failure: Failure): void {
    // C++ takes a type that the runtime lacks for a fault of the model.
    const cause = failure.code === 'invalid_model' ? this.loadFailure : undefined;
    this.outcome = cause ?? failure;
  }
}

/** The build that the load will most likely use, or none if the load is bound to fail. */
async function likelyBuild({
  providers = [],
  fallback,
}: LoadRequest['settings']): Promise<Build | undefined> {
  for (const provider of providers) {
    const name = provider.replace(/:.*/s, '').toLowerCase();
    if (name === 'wasm' || name === 'cpu' || !(await whyUnavailable(name))) return buildFor(name);
    if (!fallback) return undefined;
  }
  return 'wasm';
}

/** Emscripten could fetch its own file, but would report neither progress nor a clear cause. */
async function startOwnModule(host: Host, files: Files): Promise<OcrModule> {
  const url = new URL('../mortar_ocr.wasm', import.meta.url);
  const wasmBinary = await fetchWebAssembly(url, "Mortar's module", files.expect());
  try {
    return await startModule({ mortarHost: host, wasmBinary });
  } catch (error) {
    throw new MortarError('runtime_not_found', `cannot start Mortar's module: ${messageOf(error)}`);
  }
}

/** Failures of the C++ load that say nothing against its files. */
const blameless: ErrorCode[] = [
  'invalid_argument',
  'provider_failed',
  'runtime_not_found',
  'unsupported',
];

/** Mortar's C++ reader. It takes one request at a time. */
export class Engine {
  static async load(request: LoadRequest, job: Job): Promise<[Engine, reports: unknown]> {
    const files = new Files(request.cache, (progress) => {
      job.update({ type: 'progress', progress });
    });
    const onRuntimeProgress: (download?: Download) => void = files.expect();
    const runtime = new RuntimeFiles(request.runtime, onRuntimeProgress);
    const host = new OcrHost(location.href, runtime);
    const fetchRuntime = async () => {
      const build = await likelyBuild(request.settings);
      try {
        if (build) await runtime.fetch(build);
      } catch (error) {
        if (build === 'wasm') throw error; // for a provider's build, the load reports the failure
      }
      onRuntimeProgress();
    };
    const fetchModels = Object.entries(request.models).map(async ([role, source]) => {
      const [bytes, config] = await Promise.all([
        files.bytes(source.model, `the ${role}`),
        files.config(source.config, `the ${role}'s config`),
      ]);
      return { role, bytes, config };
    });
    let hasFiles = false;
    try {
      const [module, fetched, dictionary] = await Promise.all([
        startOwnModule(host, files),
        Promise.all(fetchModels),
        files.text(request.dictionary, 'the dictionary'),
        fetchRuntime(),
      ]);
      hasFiles = true;
      const engine = new Engine(module, host);
      const models: Record<string, unknown> = { dictionary };
      for (const { role, bytes, config } of fetched)
        models[role] = { ...engine.lend(bytes), config };
      return [engine, await engine.call('mortar_ocr_load', { ...request.settings, models }, job)];
    } catch (error) {
      const { code } = toFailure(error);
      if (hasFiles ? !blameless.includes(code) : code === 'invalid_data') await files.forget();
      throw error;
    }
  }

  /** Addresses to free when the call ends. */
  private readonly lent: number[] = [];

  private constructor(
    private readonly module: OcrModule,
    private readonly host: OcrHost,
  ) {}

  async recognise({ image, ...settings }: RecogniseRequest, job: Job): Promise<unknown> {
    if (this.host.crash) throw this.host.crash;
    const { data, width, height } = await toPixels(image);
    return this.call(
      'mortar_ocr_recognise',
      { ...settings, ...this.lend(data), width, height },
      job,
    );
  }

  private lend(data: ArrayBufferView): { address: number; size: number } {
    const { module } = this;
    const heap = { bytes: () => module.HEAPU8, allocate: (size: number) => module._malloc(size) };
    const span = copyIn(heap, data);
    this.lent.push(span.address);
    return span;
  }

  private async call(name: string, request: object, job: Job): Promise<unknown> {
    this.host.job = job;
    try {
      const text = this.lend(new TextEncoder().encode(`${JSON.stringify(request)}\0`));
      await this.enter(name, text.address);
    } finally {
      if (!this.host.crash) for (const address of this.lent.splice(0)) this.module._free(address);
    }
    const { crash, outcome } = this.host;
    if (crash) throw crash;
    if ('code' in outcome) throw new MortarError(outcome.code, outcome.message);
    return outcome.value;
  }

  /** C++ catches its own exceptions, so whatever comes out has skipped its destructors. */
  private async enter(name: string, request: number): Promise<void> {
    try {
      await this.module.ccall(name, null, ['number'], [request], { async: true });
    } catch (error) {
      this.host.crashed(error);
    }
  }
}
