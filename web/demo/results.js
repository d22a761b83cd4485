// The text of the image on show: its list, its copying and its saving.

import { showProblem } from './problems.js';
import { element, showLines } from './view.js';

const noteMilliseconds = 2000;

let result;
let noteTimer;

/** Without a page, it clears the text. `fileName` is the image's, and names the saved files. */
export function showPage(page, fileName = '') {
  result = { page, stem: fileName.replace(/\.[^.]*$/, '') || 'page' };
  for (const id of ['copy', 'save-text', 'save-json']) element(id).disabled = !page?.lines.length;
  element('copy').textContent = 'Copy';
  showLines(page?.lines ?? [], page && 'No text was found.');
}

function save(contents, extension, type) {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([contents], { type }));
  link.download = `${result.stem}.${extension}`;
  link.click();
  URL.revokeObjectURL(link.href);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(result.page.text);
  } catch {
    showProblem({ text: 'This browser does not let the page copy. Select the text, or save it.' });
    return;
  }
  // The note is on the button, because that is where the visitor is looking.
  element('copy').textContent = 'Copied';
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => (element('copy').textContent = 'Copy'), noteMilliseconds);
}

element('copy').addEventListener('click', copy);
element('save-text').addEventListener('click', () => {
  save(result.page.text, 'txt', 'text/plain;charset=utf-8');
});
element('save-json').addEventListener('click', () => {
  save(JSON.stringify(result.page), 'json', 'application/json');
});
