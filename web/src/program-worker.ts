import { messageOf, MortarError, toFailure } from './errors.js';
import { Host } from './host/host.js';
import { RuntimeFiles } from './host/runtime-files.js';
import type { ProgramMessage, StartMessage } from './program.js';

interface Program {
  default: (settings: object) => Promise<unknown>;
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
    throw new MortarError('not_found', `cannot load the program ${script}: ${messageOf(error)}`);
  }
}

async function start({ script, args, runtime, base }: StartMessage): Promise<void> {
  const printTo = (stream: 'stdout' | 'stderr') => (line: string) => {
    post({ type: 'output', line, stream });
  };
  const program = await importProgram(script);
  await program.default({
    mortarHost: new Host(base, new RuntimeFiles(runtime)),
    arguments: args,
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
