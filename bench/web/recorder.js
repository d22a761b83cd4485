// Stands between Mortar and onnxruntime-web for one page, and notes each call of a model.

import { InferenceSession } from '/mortar/onnxruntime-web/ort.wasm.bundle.min.mjs';

export * from '/mortar/onnxruntime-web/ort.wasm.bundle.min.mjs';

const channel = new BroadcastChannel('calls');
const { create } = InferenceSession;

InferenceSession.create = async (model, options) => {
  const session = await create(model, options);
  const run = session.run.bind(session);
  session.run = (feeds, ...rest) => {
    const [{ data, dims }] = Object.values(feeds);
    channel.postMessage({ role: options.logId.replace('the ', ''), dims, data: data.slice() });
    return run(feeds, ...rest);
  };
  return session;
};
