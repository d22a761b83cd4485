import { MortarError } from '../errors.js';

/** A WebAssembly module's memory, as runtime/library.js passes it. */
export interface Heap {
  /** Valid until the memory grows, as it can in any allocation, and in Asyncify's at each wait. */
  bytes(): Uint8Array<ArrayBuffer>;
  allocate(size: number): number;
  free(address: number): void;
}

export interface Span {
  address: number;
  size: number;
}

export function view(heap: Heap, { address, size }: Span): Uint8Array<ArrayBuffer> {
  return heap.bytes().subarray(address, address + size);
}

/** A copy in the module's memory, which C++ frees. */
export function copyIn(heap: Omit<Heap, 'free'>, data: ArrayBufferView): Span {
  const size = data.byteLength;
  const address = heap.allocate(Math.max(size, 1));
  if (address === 0) {
    throw new MortarError('limit_exceeded', `there is not enough memory for ${size} more bytes`);
  }
  heap.bytes().set(new Uint8Array(data.buffer, data.byteOffset, size), address);
  return { address, size };
}

/** Numbers from 1 for the objects that C++ holds. */
export class Handles<T> {
  private readonly items = new Map<number, T>();
  private last = 0;

  add(item: T): number {
    this.items.set(++this.last, item);
    return this.last;
  }

  get(id: number): T {
    const item = this.items.get(id);
    if (item === undefined) {
      throw new MortarError('invalid_argument', 'the object was released, or is not from Mortar');
    }
    return item;
  }

  take(id: number): T {
    const item = this.get(id);
    this.items.delete(id);
    return item;
  }
}
