import { type Failure, MortarError, refuseRest } from './errors.js';
import { type FileSource, type Source, toFile } from './sources.js';
import { absolute, baseUrl, startWorker, workerFailure } from './urls.js';

export { clearCache } from './download.js';
export { type ErrorCode, MortarError } from './errors.js';

export interface ProgramOptions {
  /** What follows the program's name in `argv`. */
  args?: string[];
  /** Files for the program to open, by their path in its file system. */
  files?: Record<string, Source>;
  /** Its standard input. */
  input?: string;
  /** The URL of onnxruntime-web's folder or script. Default: the copy in this package. */
  runtime?: string | URL;
  /** Called for each line that the program prints. If it throws, the program ends. */
  onOutput?: (line: string, stream: 'stdout' | 'stderr') => void;
  /** Ends the program at once. */
  signal?: AbortSignal;
}

export interface StartMessage {
  script: string;
  args: string[];
  files: [path: string, source: FileSource][];
  input: string;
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
  const { args = [], files = {}, input = '', runtime, onOutput, signal, ...rest } = options;
  refuseRest(rest);
  const start: StartMessage = {
    script: absolute(script),
    args,
    files: Object.entries(files).map(([path, source]) => [path, toFile(source, `file ${path}`)]),
    input,
    runtime: runtime ? absolute(runtime) : '',
    base: baseUrl(),
  };
  const worker = startWorker(
    () => new Worker(new URL('./program-worker.js', import.meta.url), { type: 'module' }),
  );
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
        try {
          if (data.type === 'output') onOutput?.(data.line, data.stream);
          else if (data.type === 'exit') resolve(data.status);
          else reject(new MortarError(data.failure.code, data.failure.message));
        } catch (error) {
          // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- the caller's
          reject(error);
        }
      };
      worker.postMessage(start);
    });
  } finally {
    worker.terminate();
  }
}
