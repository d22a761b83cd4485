import type { Tensor } from 'onnxruntime-common';

import { MortarError } from '../errors.js';
import { copyIn, Handles, type Heap, type Span, view } from './heap.js';
import type { Ort } from './runtime-files.js';

/** A tensor as C++ describes it, with one of `bytes`, `strings` and `buffer`. */
export interface EncodedTensor {
  type: string;
  shape: readonly number[];
  bytes?: Span;
  strings?: string[];
  buffer?: number;
}

export interface CopyRequest {
  from: EncodedTensor;
  to: EncodedTensor;
  size: number;
}

interface ArrayKind {
  new (buffer: ArrayBuffer, offset: number, length: number): Tensor.DataType;
  BYTES_PER_ELEMENT: number;
}

const arrayKinds: Partial<Record<string, ArrayKind>> = {
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int4: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint4: Uint8Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
};

export const gpuTypes = new Set([
  'float16',
  'float32',
  'int32',
  'int64',
  'uint8',
  'uint32',
  'bool',
]);

function roundUp(size: number, unit: number): number {
  return Math.ceil(size / unit) * unit;
}

/** Passes tensors between C++ and onnxruntime-web, and holds those that stay on the GPU. */
export class Tensors {
  private readonly buffers = new Handles<{ buffer: GPUBuffer; release: () => void }>();

  /** A view of the module's memory, not a copy. */
  decode(ort: Ort, heap: Heap, { type, shape, bytes, strings, buffer }: EncodedTensor): Tensor {
    if (strings) {
      if (strings.some((text) => text.includes('\0'))) {
        throw new MortarError('unsupported', 'onnxruntime-web would cut a string at its NUL');
      }
      return new ort.Tensor('string', strings, shape);
    }
    if (!bytes) {
      const dataType = type as Tensor.GpuBufferDataTypes;
      return ort.Tensor.fromGpuBuffer(this.bufferOf(buffer), { dataType, dims: [...shape] });
    }
    const kind = arrayKinds[type];
    if (!kind) throw new MortarError('unsupported', `onnxruntime-web has no ${type} tensors`);
    const memory = view(heap, bytes);
    const data = new kind(memory.buffer, memory.byteOffset, bytes.size / kind.BYTES_PER_ELEMENT);
    return new ort.Tensor(type as Tensor.Type, data, shape);
  }

  /** Hands an output over to C++. Its data must be on the CPU, unless it is to stay on the GPU. */
  encode(heap: Heap, tensor: Tensor): EncodedTensor {
    const described = { type: tensor.type, shape: tensor.dims };
    if (tensor.location === 'gpu-buffer') {
      const release = () => {
        tensor.dispose();
      };
      return { ...described, buffer: this.buffers.add({ buffer: tensor.gpuBuffer, release }) };
    }
    const { data } = tensor;
    if (Array.isArray(data)) return { ...described, strings: data };
    return { ...described, bytes: copyIn(heap, data) };
  }

  allocate(device: GPUDevice, size: number): number {
    const limit = device.limits.maxBufferSize;
    if (size > limit) {
      const message = `a buffer on this GPU holds at most ${limit} bytes, not ${size}`;
      throw new MortarError('limit_exceeded', message);
    }
    const buffer = device.createBuffer({
      size: roundUp(Math.max(size, 1), 16),
      usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
    });
    const release = () => {
      buffer.destroy();
    };
    return this.buffers.add({ buffer, release });
  }

  /** To, from or within the GPU, which copies only whole words. */
  async copy(device: GPUDevice, heap: Heap, { from, to, size }: CopyRequest): Promise<void> {
    const padded = roundUp(size, 4);
    const copyTo = (destination: GPUBuffer) => {
      const commands = device.createCommandEncoder();
      commands.copyBufferToBuffer(this.bufferOf(from.buffer), 0, destination, 0, padded);
      device.queue.submit([commands.finish()]);
    };
    if (from.bytes) {
      const words = view(heap, { address: from.bytes.address, size: padded });
      device.queue.writeBuffer(this.bufferOf(to.buffer), 0, words);
    } else if (to.bytes) {
      const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
      const staging = device.createBuffer({ size: padded, usage });
      try {
        copyTo(staging);
        await staging.mapAsync(GPUMapMode.READ);
        view(heap, to.bytes).set(new Uint8Array(staging.getMappedRange(), 0, size));
      } finally {
        staging.destroy();
      }
    } else if (from.buffer !== to.buffer) {
      copyTo(this.bufferOf(to.buffer));
    }
  }

  release(id: number): void {
    this.buffers.take(id).release();
  }

  private bufferOf(id = 0): GPUBuffer {
    return this.buffers.get(id).buffer;
  }
}
