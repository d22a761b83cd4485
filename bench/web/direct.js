// A worker that makes recorded calls on onnxruntime-web itself, with its default options.

import { env, InferenceSession, Tensor } from '/mortar/onnxruntime-web/ort.wasm.bundle.min.mjs';

env.wasm.numThreads = 1;
env.logLevel = 'error';
const sessions = {};

onmessage = async ({ data: { models, calls } }) => {
  for (const { role } of calls) sessions[role] ??= await InferenceSession.create(models[role]);
  const start = performance.now();
  for (const { role, dims, data } of calls) {
    const session = sessions[role];
    await session.run({ [session.inputNames[0]]: new Tensor('float32', data, dims) });
  }
  postMessage(performance.now() - start);
};
