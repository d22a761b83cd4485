import { type Failure, MortarError } from './errors.js';
import { absolute, baseUrl, workerFailure } from './urls.js';

export interface ProgramOptions {
  /** What follows the program's name in `argv`. */
  args?: string[];
  /** The URL of onnxruntime-web's folder or script. Default: the copy in this package. */
  runtime?: string | URL;
  /** Called for each line that the program prints. */
  onOutput?: (line: string, stream: 'stdout' | 'stderr') => void;
  /** Ends the program at once. */
  signal?: AbortSignal;
}

export interface StartMessage {
  script: string;
  args: string[];
  runtime: string;
  base: string;
}

export type ProgramMessage =
  | { type: 'output'; line: string; stream: 'stdout' | 'stderr' }
  | { type: 'exit'; status: number }
  | { type: 'failure'; failure: Failure };

/** Runs a C++ program that links `mortar::web` in a worker, and resolves to its exit status. */
export async function runProgram(
  script: string | URL,
  options: ProgramOptions = {},
): Promise<number> {
  const { args = [], runtime, onOutput, signal } = options;
  const start: StartMessage = {
    script: absolute(script),
    args,
    runtime: runtime ? absolute(runtime) : '',
    base: baseUrl(),
  };
  const worker = new Worker(new URL('./program-worker.js', import.meta.url), { type: 'module' });
  try {
    return await new Promise<number>((resolve, reject) => {
      const cancel = () => {
        reject(new MortarError('cancelled', 'the program was cancelled'));
      };
      if (signal?.aborted) cancel();
      signal?.addEventListener('abort', cancel, { once: true });
      worker.onerror = (event) => {
        reject(workerFailure(event));
      };
      worker.onmessage = ({ data }: MessageEvent<ProgramMessage>) => {
        if (data.type === 'output') onOutput?.(data.line, data.stream);
        else if (data.type === 'exit') resolve(data.status);
        else reject(new MortarError(data.failure.code, data.failure.message));
      };
      worker.postMessage(start);
    });
  } finally {
    worker.terminate();
  }
}
