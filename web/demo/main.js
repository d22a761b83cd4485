import { Reader } from './mortar/index.js';
import { drawSample } from './sample.js';
import { element, showImage, showLines, showNotice, showReports, showStatus } from './view.js';

const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

/** The reader for the chosen provider, and what ends its load. */
let loading;
/** The image on show, and what ends its reading. */
let current;

function showProgress({ received, total }) {
  if (received === total) showStatus('Preparing the models…', 'busy');
  else if (total === 0) showStatus(`Loading… ${megabytes(received)} MB`, 'busy');
  else showStatus(`Loading… ${megabytes(received)} of ${megabytes(total)} MB`, received / total);
}

function showFailure(error) {
  if (error.code === 'cancelled') return;
  showStatus('');
  showNotice(
    'error',
    error.message.replace(/^./, (letter) => letter.toUpperCase()),
  );
}

async function loadReader(choice, signal) {
  showStatus('Loading…', 'busy');
  const reader = await Reader.load({
    models: await (await fetch('models.json')).json(),
    providers: [choice === 'best' ? 'webgpu' : choice],
    fallback: choice === 'best',
    onProgress: showProgress,
    signal,
  });
  signal.addEventListener('abort', () => reader.dispose());
  showReports(reader.reports);
  showStatus('Ready');
  return reader;
}

function changeProvider() {
  current?.stop.abort();
  loading?.stop.abort();
  showNotice('error', '');
  showReports([]);
  const stop = new AbortController();
  loading = { stop, reader: loadReader(element('provider').value, stop.signal) };
  loading.reader.catch(showFailure);
  if (current) read(current.file).catch(showFailure);
}

function setPage(page) {
  current.page = page;
  element('copy').disabled = element('save').disabled = !page?.lines.length;
  showLines(page?.lines ?? [], page ? 'No text was found.' : '');
}

async function read(file) {
  current?.stop.abort();
  const stop = new AbortController();
  current = { file, stop };
  setPage(undefined);
  showNotice('error', '');
  await showImage(file, stop.signal);
  const reader = await loading.reader;
  if (stop.signal.aborted) return;

  showStatus('Finding lines…', 'busy');
  const start = performance.now();
  const page = await reader.recognise(file, {
    signal: stop.signal,
    onStage(stage, { lines }) {
      showLines(lines);
      showStatus(`Reading ${lines.length} lines…`, 'busy');
    },
  });
  if (stop.signal.aborted) return;
  const seconds = ((performance.now() - start) / 1000).toFixed(2);
  setPage(page);
  showStatus(
    `Read ${page.lines.length} ${page.lines.length === 1 ? 'line' : 'lines'} in ${seconds} s`,
  );
}

function open(file) {
  if (file) read(file).catch(showFailure);
}

function saveJson() {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([JSON.stringify(current.page)]));
  link.download = 'page.json';
  link.click();
  URL.revokeObjectURL(link.href);
}

async function copyText() {
  await navigator.clipboard.writeText(current.page.text);
  showStatus('Copied the text');
}

function onDrag(event) {
  event.preventDefault();
  element('viewer').classList.toggle('dropping', event.type === 'dragover');
  if (event.type === 'drop') open(event.dataTransfer.files[0]);
}

for (const type of ['dragover', 'dragleave', 'drop']) addEventListener(type, onDrag);
addEventListener('paste', (event) => open(event.clipboardData.files[0]));
element('choose').addEventListener('click', () => element('file').click());
element('file').addEventListener('change', ({ target }) => {
  open(target.files[0]);
  target.value = ''; // so that the same file can be chosen again
});
element('sample').addEventListener('click', async () => open(await drawSample()));
element('copy').addEventListener('click', () => copyText().catch(showFailure));
element('save').addEventListener('click', saveJson);
element('provider').addEventListener('change', changeProvider);
changeProvider();
