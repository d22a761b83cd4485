import { MortarError, toFailure } from '../errors.js';
import { Engine, type Job } from './engine.js';
import type { FromWorker, Reply, Request, ToWorker } from './messages.js';

let engine: Engine | undefined;
let queue = Promise.resolve();
const jobs = new Map<number, Job>();

function post(id: number, reply: Reply): void {
  postMessage({ id, ...reply } satisfies FromWorker);
}

async function handle(request: Request, job: Job): Promise<unknown> {
  if (job.cancelled) throw new MortarError('cancelled', 'the request was cancelled');
  if (request.type === 'recognise') return engine?.recognise(request, job);
  const [loaded, reports] = await Engine.load(request, job);
  engine = loaded;
  return reports;
}

function enqueue(id: number, request: Request): void {
  const job: Job = {
    cancelled: false,
    update(update) {
      post(id, update);
    },
  };
  jobs.set(id, job);
  queue = queue.then(async () => {
    try {
      post(id, { type: 'result', value: await handle(request, job) });
    } catch (error) {
      post(id, { type: 'failure', failure: toFailure(error) });
    }
    jobs.delete(id);
  });
}

onmessage = ({ data }: MessageEvent<ToWorker>) => {
  const job = jobs.get(data.id);
  if (data.type !== 'cancel') enqueue(data.id, data);
  else if (job) job.cancelled = true;
};

// A crash of the module would leave its call waiting for ever. As an error, it reaches the page.
onunhandledrejection = (event) => {
  reportError(event.reason);
};
