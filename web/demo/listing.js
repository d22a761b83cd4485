import { MortarError } from './mortar/index.js';

const url = new URL('models.json', import.meta.url);

function failure(code, cause) {
  return new MortarError(code, `cannot fetch the list of models from ${url}: ${cause}`);
}

/** The `models` of a reader, as the site lists them. */
export async function fetchModelList(signal) {
  let response, text;
  try {
    response = await fetch(url, { signal });
    text = await response.text();
  } catch {
    const cause = navigator.onLine ? 'the server is unreachable' : 'this device is offline';
    throw failure('network', cause);
  }
  if (!response.ok) {
    throw failure(response.status === 404 ? 'not_found' : 'network', `HTTP ${response.status}`);
  }
  try {
    return JSON.parse(text);
  } catch {
    if (text.trimStart().startsWith('<')) throw failure('not_found', 'it is a web page');
    throw failure('invalid_data', 'it is not JSON');
  }
}
