import type { Download } from '../download.js';
import { type Failure, MortarError, toFailure } from '../errors.js';
import { copyIn, type Heap } from '../host/heap.js';
import { Host } from '../host/host.js';
import type { RunRequest } from '../host/models.js';
import { buildFor, whyUnavailable } from '../host/providers.js';
import { type Build, RuntimeFiles } from '../host/runtime-files.js';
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

  override async run(request: RunRequest, heap: Heap): Promise<object> {
    await yieldToMessages();
    if (this.job?.cancelled) throw new MortarError('cancelled', 'reading was cancelled');
    return super.run(request, heap);
  }

  reportStage({ stage, page }: { stage: Stage; page: Page }): void {
    this.job?.update({ type: 'stage', stage, page });
  }

  resolve(value: unknown): void {
    this.outcome = { value };
  }

  reject(failure: Failure): void {
    this.outcome = failure;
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
        files.text(source.config, `the ${role}'s config`),
      ]);
      return { role, bytes, config };
    });
    try {
      const [module, fetched, dictionary] = await Promise.all([
        startModule({ mortarHost: host }),
        Promise.all(fetchModels),
        files.text(request.dictionary, 'the dictionary'),
        fetchRuntime(),
      ]);
      const engine = new Engine(module, host);
      const models: Record<string, unknown> = { dictionary };
      for (const { role, bytes, config } of fetched)
        models[role] = { ...engine.lend(bytes), config };
      return [engine, await engine.call('mortar_ocr_load', { ...request.settings, models }, job)];
    } catch (error) {
      if (['invalid_model', 'invalid_data'].includes(toFailure(error).code)) await files.forget();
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
      await this.module.ccall(name, null, ['number'], [text.address], { async: true });
    } finally {
      for (const address of this.lent.splice(0)) this.module._free(address);
    }
    const { outcome } = this.host;
    if ('code' in outcome) throw new MortarError(outcome.code, outcome.message);
    return outcome.value;
  }
}
