// Tells a visitor what went wrong, and what to do next.

import { element } from './view.js';

// A server that is down looks the same from here as a bad connection.
const checkConnection =
  'Check your connection and try again. If that fails, tell whoever runs this site.';
const tellOwner = 'Try again, and if that fails, tell whoever runs this site.';

/** A message as a sentence. The site's own address only lengthens it. */
export function sentence(message) {
  const text = message.replaceAll(`${location.origin}/`, '/').replace(/\.?$/, '.');
  return text.replace(/^./, (letter) => letter.toUpperCase());
}

/**
 * `details` is for whoever mends the site. `canRetry` offers the button, which first sets the menu
 * to `retryWith` if that is given.
 */
export function showProblem({ text, details = '', canRetry = false, retryWith = '' }) {
  element('retry').value = retryWith;
  element('error-text').textContent = text;
  element('error-cause').textContent = details;
  element('error-details').hidden = !details;
  element('retry').hidden = !canRetry;
  element('error').hidden = false;
}

export function hideProblem() {
  element('error').hidden = true;
}

/** For a failure of a reader or its load. Addresses and a runtime's words go in the details. */
export function explain({ code, message }) {
  const plain = (text) => ({ text, details: sentence(message), canRetry: true });
  const own = (advice) =>
    plain(`${sentence(message.replace(/ from http\S*[^\s:]/, ''))} ${advice}`);
  switch (code) {
    case 'network':
      return own(checkConnection);
    case 'not_found':
    case 'invalid_data':
      return own(tellOwner);
    case 'limit_exceeded':
      return { text: `${sentence(message)} Try a smaller image.` };
    case 'provider_failed':
      return { text: sentence(message.replace(/^cannot run .*?\): /, '')) };
    case 'runtime_not_found':
      return plain(`A part of the reader did not arrive, or could not start. ${checkConnection}`);
    case 'invalid_model':
      return plain(`A model is damaged, or is not one for OCR. ${tellOwner}`);
    case 'invalid_argument':
      return plain(`This site's models are not set up as the reader needs. ${tellOwner}`);
    case 'unsupported':
      return plain('This browser cannot run the reader. Update it, or use another.');
    default:
      return plain('The reader has stopped working. Try again, or choose WASM under “Run on”.');
  }
}
