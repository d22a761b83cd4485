import { Reader } from '/mortar/index.js';
import { drawSample } from '/sample.js';

async function recordCalls(models, image) {
  const calls = [];
  const channel = new BroadcastChannel('calls');
  const ended = new Promise((resolve) => {
    channel.onmessage = ({ data }) => (data ? calls.push(data) : resolve());
  });
  const reader = await Reader.load({ models, runtime: '/bench/recorder.js' });
  await reader.recognise(image);
  new BroadcastChannel('calls').postMessage(null);
  await ended;
  reader.dispose();
  channel.close();
  return calls;
}

/** Milliseconds for one image, with Mortar and the direct calls taking turns. */
export async function measure(models, imageUrl, rounds) {
  const image = imageUrl ? await (await fetch(imageUrl)).blob() : await drawSample();
  const calls = await recordCalls(models, image);
  const reader = await Reader.load({ models, threads: 1 });
  const worker = new Worker('/bench/direct.js', { type: 'module' });
  const times = { direct: [], sessions: [], whole: [] };
  for (let round = 0; round <= rounds; round++) {
    const direct = await new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.postMessage({ models, calls });
    });
    const start = performance.now();
    const page = await reader.recognise(image);
    if (round === 0) continue; // the browser is still compiling
    times.whole.push(performance.now() - start);
    times.sessions.push(page.modelSeconds * 1000);
    times.direct.push(direct);
  }
  worker.terminate();
  reader.dispose();
  return { calls: calls.length, ...times };
}
