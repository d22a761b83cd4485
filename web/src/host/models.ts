import type { InferenceSession, Tensor } from 'onnxruntime-common';

import { MortarError } from '../errors.js';
import { type Heap, type Span, view } from './heap.js';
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
  outputTypes: Record<string, string>;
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

/** One session of onnxruntime-web. */
export class Model {
  static async load(ort: Ort, heap: Heap, request: LoadRequest): Promise<Model> {
    const uses = (provider: string) => request.providers.some(({ name }) => name === provider);
    // Where an output goes is fixed at load. So all stay on the GPU, and a run downloads the rest.
    const gpuOutputs = Object.entries(request.outputTypes)
      .filter(([, type]) => uses('webgpu') && gpuTypes.has(type))
      .map(([name]) => name);
    const session = await ort.InferenceSession.create(view(heap, request.model), {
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
      preferredOutputLocation: Object.fromEntries(gpuOutputs.map((name) => [name, 'gpu-buffer'])),
    });
    return new Model(ort, session, gpuOutputs, !uses('webgl'), request.logLevel);
  }

  private constructor(
    private readonly ort: Ort,
    private readonly session: InferenceSession,
    private readonly gpuOutputs: string[],
    private readonly knowsSignature: boolean,
    private readonly logLevel: LoadRequest['logLevel'],
  ) {}

  describe(): object {
    const { gpuOutputs, session } = this;
    if (!this.knowsSignature) return { gpuOutputs, inputs: [], outputs: [] };
    const [inputs, outputs] = [session.inputMetadata, session.outputMetadata];
    return { gpuOutputs, inputs: inputs.map(declare), outputs: outputs.map(declare) };
  }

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
    for (const { name, onGpu } of request.outputs) {
      const result = results[name];
      if (!result) throw new MortarError('run_failed', `the model gave no output "${name}"`);
      if (!onGpu) await result.getData(true);
      outputs.push(tensors.encode(heap, result));
    }
    return outputs;
  }

  release(): void {
    this.session.release().catch(() => undefined);
  }
}
