import { MortarError } from '../errors.js';
import { startWorker, workerFailure } from '../urls.js';
import type { FromWorker, Request, ToWorker, Update } from './messages.js';

interface Pending {
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
  onUpdate: (update: Update) => void;
}

/** The page's end of an OCR worker. Every request settles, whatever happens to the worker. */
export class Connection {
  private readonly worker = startWorker(
    () => new Worker(new URL('./worker.js', import.meta.url), { type: 'module' }),
  );
  private readonly pending = new Map<number, Pending>();
  private lastId = 0;
  private closedBy?: MortarError;

  constructor() {
    this.worker.onerror = (event) => {
      this.close(workerFailure(event));
    };
    this.worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      this.receive(data);
    };
  }

  async ask(
    request: Request,
    onUpdate: Pending['onUpdate'],
    signal?: AbortSignal,
  ): Promise<unknown> {
    if (this.closedBy) throw this.closedBy;
    const id = ++this.lastId;
    const cancel = () => {
      this.abandon(id, new MortarError('cancelled', 'the request was cancelled'));
    };
    signal?.addEventListener('abort', cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.pending.set(id, { resolve, reject, onUpdate });
        if (signal?.aborted) cancel();
        else this.post({ id, ...request });
      });
    } finally {
      signal?.removeEventListener('abort', cancel);
      this.pending.delete(id);
    }
  }

  close(reason: MortarError): void {
    this.closedBy ??= reason;
    this.worker.terminate();
    for (const { reject } of this.pending.values()) reject(reason);
  }

  private post(message: ToWorker): void {
    try {
      this.worker.postMessage(message);
    } catch (error) {
      throw new MortarError('invalid_argument', `an option is not plain data: ${String(error)}`);
    }
  }

  private abandon(id: number, reason: unknown): void {
    this.pending.get(id)?.reject(reason);
    this.post({ id, type: 'cancel' });
  }

  private receive(message: FromWorker): void {
    const pending = this.pending.get(message.id);
    if (message.type === 'result') {
      pending?.resolve(message.value);
    } else if (message.type === 'failure') {
      pending?.reject(new MortarError(message.failure.code, message.failure.message));
    } else {
      try {
        pending?.onUpdate(message);
      } catch (error) {
        this.abandon(message.id, error);
      }
    }
  }
}
