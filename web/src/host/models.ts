import type { InferenceSession, Tensor } from 'onnxruntime-common';

import { MortarError } from '../errors.js';
import { type Heap, type Span, view } from './heap.js';
import { type Placement, watchPlacement } from './placement.js';
import { type Provider, toNative } from './providers.js';
import type { Ort } from './runtime-files.js';
import { type EncodedTensor, gpuTypes, type Tensors } from './tensors.js';

export interface LoadRequest {
  model: Span;
  providers: Provider[];
  optimization: InferenceSession.SessionOptions['graphOptimizationLevel'];
  dimensions: Record<string, number>;
  cpuArena: boolean;
  memoryPattern: boolean;
  logId: string;
  logLevel: InferenceSession.SessionOptions['logSeverityLevel'];
  config: Record<string, string>;
  externalFiles: Record<string, Span>;
}

export interface RunRequest {
  model: number;
  inputs: Record<string, EncodedTensor>;
  outputs: { name: string; onGpu: boolean }[];
}

function declare(value: InferenceSession.ValueMetadata): object {
  if (!value.isTensor) return { name: value.name };
  // An unknown size comes as -1, read as unsigned.
  const shape = value.shape.map((axis) => (typeof axis === 'number' ? axis | 0 : axis));
  return { name: value.name, type: value.type, shape };
}

/** What only a loaded model tells. */
export interface Survey {
  placement: Placement;
  /** The outputs whose type WebGPU has. */
  gpuOutputs: string[];
}

/** Loads the model once on trial, since a verbose session would go on logging in every run. */
export async function survey(
  ort: Ort,
  model: Uint8Array,
  options: InferenceSession.SessionOptions,
): Promise<Survey> {
  let gpuOutputs: string[] = [];
  const placement = await watchPlacement(async () => {
    const trial = await ort.InferenceSession.create(model, { ...options, logSeverityLevel: 0 });
    gpuOutputs = trial.outputMetadata
      .filter((output) => output.isTensor && gpuTypes.has(output.type))
      .map(({ name }) => name);
    await trial.release();
  });
  return { placement, gpuOutputs };
}

function toOptions(heap: Heap, request: LoadRequest): InferenceSession.SessionOptions {
  return {
    executionProviders: toNative(request.providers),
    graphOptimizationLevel: request.optimization,
    freeDimensionOverrides: request.dimensions,
    enableCpuMemArena: request.cpuArena,
    enableMemPattern: request.memoryPattern,
    logId: request.logId,
    logSeverityLevel: request.logLevel,
    extra: request.config,
    externalData: Object.entries(request.externalFiles).map(([path, bytes]) => ({
      path,
      data: view(heap, bytes),
    })),
  };
}

/** One session of onnxruntime-web. */
export class Model {
  /** Also returns the description that runtime/host.cpp reads. */
  static async load(ort: Ort, heap: Heap, request: LoadRequest): Promise<[Model, object]> {
    const uses = (provider: string) => request.providers.some(({ name }) => name === provider);
    const [bytes, options] = [view(heap, request.model), toOptions(heap, request)];
    const maySplit = uses('webgpu') || uses('webnn');
    const found = maySplit ? await survey(ort, bytes, options) : { placement: {}, gpuOutputs: [] };
    // Where an output goes is fixed at load. So all stay on the GPU, and a run downloads the rest.
    const gpuOutputs = uses('webgpu') ? found.gpuOutputs : [];
    const session = await ort.InferenceSession.create(bytes, {
      ...options,
      preferredOutputLocation: Object.fromEntries(gpuOutputs.map((name) => [name, 'gpu-buffer'])),
    });
    const inputs = uses('webgl') ? [] : session.inputMetadata.map(declare);
    const outputs = uses('webgl') ? [] : session.outputMetadata.map(declare);
    return [new Model(ort, session, request.logLevel), { ...found, gpuOutputs, inputs, outputs }];
  }

  private constructor(
    private readonly ort: Ort,
    private readonly session: InferenceSession,
    private readonly logLevel: LoadRequest['logLevel'],
  ) {}

  async run(heap: Heap, tensors: Tensors, request: RunRequest): Promise<EncodedTensor[]> {
    const feeds = Object.entries(request.inputs).map(([name, input]): [string, Tensor] => [
      name,
      tensors.decode(this.ort, heap, input),
    ]);
    const names = request.outputs.map(({ name }) => name);
    const results = await this.session.run(Object.fromEntries(feeds), names, {
      logSeverityLevel: this.logLevel,
    });
    const outputs: EncodedTensor[] = [];
    try {
      for (const { name, onGpu } of request.outputs) {
        const result = results[name];
        if (!result) throw new MortarError('run_failed', `the model gave no output "${name}"`);
        if (!onGpu) await result.getData(true);
        outputs.push(tensors.encode(heap, result));
      }
      return outputs;
    } catch (error) {
      // C++ never learns of these, so it cannot free them.
      for (const { bytes, buffer } of outputs) {
        if (bytes) heap.free(bytes.address);
        if (buffer) tensors.release(buffer);
      }
      for (const result of Object.values(results)) {
        if (result.location === 'gpu-buffer') result.dispose();
      }
      throw error;
    }
  }

  release(): void {
    this.session.release().catch(() => undefined);
  }
}
