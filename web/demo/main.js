import { decodeImage } from './mortar/index.js';
import { explain, hideProblem, sentence, showProblem } from './problems.js';
import { adopt, discard, readerFor, workingChoice } from './readers.js';
import { showPage } from './results.js';
import { drawSample } from './sample.js';
import { element, showImage, showLines, showPlace, showStatus, titleOf } from './view.js';
import { fit } from './zoom.js';

const menu = element('provider');

/** The files that were opened together. Each gains a `result` once it is read, or a `problem`. */
let images = [];
let shown;
/** The image whose picture is on the page, which lags `shown` while that is decoded. */
let drawn;
/** Ends the `update` that is under way. */
let stop;

async function draw(image, signal) {
  let bitmap;
  try {
    bitmap = await decodeImage(image.file);
  } catch (error) {
    image.problem = { text: `${image.file.name}: ${sentence(error.message)}` };
  }
  if (!signal.aborted) {
    drawn = image;
    showImage(bitmap);
    fit();
    showPage(image.result?.page, image.file.name);
    if (image.problem) showProblem(image.problem);
  }
  bitmap?.close();
}

async function read(image, reader, signal) {
  showStatus('Finding lines…', 'busy');
  const start = performance.now();
  const page = await reader.recognise(image.file, {
    signal,
    onStage(stage, { lines }) {
      if (!image.result) showLines(lines); // an earlier result stays until this one is whole
      showStatus(`Reading ${lines.length} lines…`, 'busy');
    },
  });
  signal.throwIfAborted();
  return { page, seconds: (performance.now() - start) / 1000 };
}

function describe({ page: { lines }, seconds }) {
  return `Read ${lines.length} ${lines.length === 1 ? 'line' : 'lines'} in ${seconds.toFixed(2)} s`;
}

function recover(error, choice) {
  const problem = explain(error);
  const isRefused = error.code === 'provider_failed' && choice !== 'best';
  const retreat = workingChoice() ?? (isRefused ? 'best' : choice);
  if (retreat !== choice) {
    const text = `The reader was not changed to ${titleOf(choice)}. ${problem.text}`;
    showProblem({ ...problem, text, retryWith: choice });
    menu.value = retreat;
    update();
    return;
  }
  // Only an image that was too large leaves a reader that can be trusted.
  if (error.code !== 'limit_exceeded') discard(choice);
  showStatus('');
  showProblem(problem);
}

/** Brings the picture, the reader and the text into line with the image and the menu's choice. */
async function update() {
  stop?.abort();
  const { signal } = (stop = new AbortController());
  const [image, choice] = [shown, menu.value];
  try {
    const [reader] = await Promise.all([
      readerFor(choice).catch((error) => error), // so that the picture shows even without a reader
      image !== drawn && draw(image, signal),
    ]);
    signal.throwIfAborted();
    if (reader instanceof Error) throw reader;
    // A reader that would replace a working one has to read the image first.
    if (!workingChoice()) adopt(choice, reader);
    if (image && !image.problem && image.result?.choice !== choice) {
      image.result = { ...(await read(image, reader, signal)), choice };
      showPage(image.result.page, image.file.name);
    }
    adopt(choice, reader);
    showStatus(image?.result ? describe(image.result) : 'Ready');
  } catch (error) {
    if (!signal.aborted) recover(error, choice);
  }
}

function start() {
  hideProblem();
  update();
}

function show(index) {
  shown = images[index];
  drawn = undefined;
  showPlace(index, images.length, shown.file.name);
  start();
}

function open(files, ifNone) {
  if (files.length === 0) return ifNone && showProblem({ text: ifNone });
  images = [...files].map((file) => ({ file }));
  show(0);
}

function onDrag(event) {
  event.preventDefault();
  element('viewer').classList.toggle('dropping', event.type === 'dragover');
  if (event.type !== 'drop') return;
  open(event.dataTransfer.files, 'That is not a file. Save the image first, or copy and paste it.');
}

for (const type of ['dragover', 'dragleave', 'drop']) addEventListener(type, onDrag);
addEventListener('paste', ({ clipboardData }) => {
  open(clipboardData.files, 'The clipboard holds no image. Copy the image itself, not its link.');
});
element('choose').addEventListener('click', () => element('file').click());
element('file').addEventListener('change', ({ target }) => {
  open(target.files);
  target.value = ''; // so that the same file can be chosen again
});
element('sample').addEventListener('click', async () => {
  open([new File([await drawSample()], 'sample.png')]);
});
element('previous').addEventListener('click', () => show(images.indexOf(shown) - 1));
element('next').addEventListener('click', () => show(images.indexOf(shown) + 1));
element('dismiss').addEventListener('click', hideProblem);
element('retry').addEventListener('click', ({ target }) => {
  menu.value = target.value || menu.value;
  start();
});
element('restart').addEventListener('click', () => {
  discard(menu.value);
  start();
});
menu.addEventListener('change', start);
element('no-scripts').remove();
start();
