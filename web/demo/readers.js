// Loads a reader for each choice of the menu. The one that works is kept until another has proved
// itself, and a load that failed is never kept.

import { fetchModelList } from './listing.js';
import { Reader } from './mortar/index.js';
import { element, showReports, showStatus } from './view.js';

const stallMilliseconds = 10_000;
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

/** By choice: the promise of a reader, and what ends it. */
const loads = new Map();
let working;
let stallTimer;

/** The choice that is in effect, if any is. */
export const workingChoice = () => working;

/** A stall is only reported, since a download often goes on once the signal is back. */
function expectBytes(isExpected) {
  clearTimeout(stallTimer);
  element('stalled').hidden = true;
  if (!isExpected) return;
  stallTimer = setTimeout(() => (element('stalled').hidden = false), stallMilliseconds);
}

function showProgress({ received, total }) {
  const isComplete = total > 0 && received === total;
  expectBytes(!isComplete);
  if (isComplete) showStatus('Preparing the models…', 'busy');
  else if (total === 0) showStatus(`Loading… ${megabytes(received)} MB`, 'busy');
  else showStatus(`Loading… ${megabytes(received)} of ${megabytes(total)} MB`, received / total);
}

async function load(choice, signal) {
  showStatus('Loading…', 'busy');
  expectBytes(true);
  try {
    const reader = await Reader.load({
      models: await fetchModelList(signal),
      providers: [choice === 'best' ? 'webgpu' : choice],
      fallback: choice === 'best',
      onProgress: showProgress,
      signal,
    });
    signal.addEventListener('abort', () => reader.dispose());
    return reader;
  } catch (error) {
    if (!signal.aborted) discard(choice);
    throw error;
  } finally {
    if (!signal.aborted) expectBytes(false);
  }
}

/** Ends a reader or its load, so that the next request for it starts anew. */
export function discard(choice) {
  loads.get(choice)?.stop.abort();
  loads.delete(choice);
  expectBytes(false);
  if (choice !== working) return;
  working = undefined;
  showReports([]);
}

export function readerFor(choice) {
  for (const other of loads.keys()) if (other !== choice && other !== working) discard(other);
  if (!loads.has(choice)) {
    const stop = new AbortController();
    loads.set(choice, { stop, reader: load(choice, stop.signal) });
  }
  return loads.get(choice).reader;
}

/** Puts a choice into effect, and frees the reader that it replaces. */
export function adopt(choice, reader) {
  if (working && working !== choice) discard(working);
  working = choice;
  showReports(reader.reports);
}
