import { whyImportFailed } from './download.js';
import { MortarError, toFailure } from './errors.js';
import { Host } from './host/host.js';
import { RuntimeFiles } from './host/runtime-files.js';
import type { ProgramMessage, StartMessage } from './program.js';
import { readSource } from './sources.js';

interface Program {
  default: (settings: object) => Promise<unknown>;
}

/** Emscripten's. */
interface FileSystem {
  createPath(parent: string, path: string): void;
  writeFile(path: string, bytes: Uint8Array, options: { canOwn: boolean }): void;
}

function post(message: ProgramMessage): void {
  postMessage(message);
}

function fail(error: unknown): void {
  post({ type: 'failure', failure: toFailure(error) });
}

async function importProgram(script: string): Promise<Program> {
  try {
    return (await import(/* @vite-ignore */ /* webpackIgnore: true */ script)) as Program;
  } catch (error) {
    const cause = await whyImportFailed(script, error);
    throw new MortarError('not_found', `cannot load the program ${script}: ${cause}`);
  }
}

async function start({ script, args, files, input, runtime, base }: StartMessage): Promise<void> {
  const printTo = (stream: 'stdout' | 'stderr') => (line: string) => {
    post({ type: 'output', line, stream });
  };
  const program = await importProgram(script);
  const contents = await Promise.all(
    files.map(async ([path, source]) => [path, await readSource(source, path, 'ignore')] as const),
  );
  const unread = new TextEncoder().encode(input).values();
  await program.default({
    mortarHost: new Host(base, new RuntimeFiles(runtime)),
    arguments: args,
    preRun({ FS }: { FS: FileSystem }) {
      for (const [path, bytes] of contents) {
        FS.createPath('/', path.replace(/[^/]*$/, ''));
        FS.writeFile(path, bytes, { canOwn: true });
      }
    },
    stdin: () => unread.next().value ?? null,
    print: printTo('stdout'),
    printErr: printTo('stderr'),
    onExit: (status: number) => {
      post({ type: 'exit', status });
    },
  });
}

// What escapes `main` once it has waited for anything arrives here.
onunhandledrejection = (event) => {
  fail(event.reason);
};

onmessage = ({ data }: MessageEvent<StartMessage>) => {
  start(data).catch(fail);
};
