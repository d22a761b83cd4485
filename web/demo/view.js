// Draws the image, its boxes and its text. Recognised text enters the page only as text nodes.

export const element = (id) => document.getElementById(id);

const longestCanvasSide = 4096;

function svg(name, attributes = {}) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return node;
}

/** Invisible text stretched over its box, so that it can be selected in the image. */
function selectableText({ text, box: [topLeft, topRight, , bottomLeft] }) {
  const [dx, dy] = [topRight[0] - topLeft[0], topRight[1] - topLeft[1]];
  const height = Math.hypot(bottomLeft[0] - topLeft[0], bottomLeft[1] - topLeft[1]);
  const node = svg('text', {
    transform: `translate(${topLeft}) rotate(${(Math.atan2(dy, dx) * 180) / Math.PI})`,
    y: height * 0.78,
    'font-size': height * 0.8,
    textLength: Math.hypot(dx, dy),
    lengthAdjust: 'spacingAndGlyphs',
  });
  node.textContent = text;
  return node;
}

function highlightTogether(nodes) {
  const setActive = (active) => nodes.forEach((node) => node.classList.toggle('active', active));
  for (const node of nodes) {
    node.addEventListener('pointerenter', () => setActive(true));
    node.addEventListener('pointerleave', () => setActive(false));
  }
}

/** Lines without text yet have only their boxes drawn. */
export function showLines(lines, messageIfNone = '') {
  element('overlay').replaceChildren();
  element('lines').replaceChildren();
  for (const line of lines) {
    const shape = svg('g');
    shape.append(svg('polygon', { points: line.box.join(' ') }));
    element('overlay').append(shape);
    if (!line.text) continue;
    shape.append(selectableText(line));
    const item = document.createElement('li');
    item.textContent = line.text;
    item.dir = 'auto';
    item.dataset.score = `${Math.round(line.score * 100)}%`;
    element('lines').append(item);
    highlightTogether([shape, item]);
  }
  element('no-lines').textContent = messageIfNone;
  element('no-lines').hidden = element('lines').childElementCount > 0;
}

/** A file that is no image shows nothing; the reader then says what is wrong with it. */
export async function showImage(file, signal) {
  const bitmap = await createImageBitmap(file).catch(() => undefined);
  if (signal.aborted) return bitmap?.close();
  element('welcome').hidden = Boolean(bitmap);
  element('figure').hidden = !bitmap;
  if (!bitmap) return;
  const { width, height } = bitmap;
  const scale = Math.min(1, longestCanvasSide / Math.max(width, height));
  const canvas = element('picture');
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);
  canvas.getContext('2d').drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  element('figure').style.setProperty('--aspect', width / height);
  element('overlay').setAttribute('viewBox', `0 0 ${width} ${height}`);
}

/** `progress` is 0 to 1, 'busy' if that is unknown, and left out when nothing is under way. */
export function showStatus(text, progress) {
  element('status').textContent = text;
  const bar = element('progress');
  bar.hidden = progress === undefined;
  if (typeof progress === 'number') bar.value = progress;
  else bar.removeAttribute('value');
}

export function showNotice(id, text) {
  element(id).textContent = text;
  element(id).hidden = !text;
}

const providerTitles = { wasm: 'WASM', webgpu: 'WebGPU', webgl: 'WebGL', webnn: 'WebNN' };
const titleOf = (provider) => providerTitles[provider] ?? provider;

/** An accelerator may leave some nodes to WASM. */
function describeShare(reports) {
  const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
  const all = sum(reports.flatMap(({ nodes }) => Object.values(nodes)));
  const left = sum(reports.map(({ nodes }) => nodes.wasm ?? 0));
  return left ? ` (WASM runs ${left} of ${all} nodes)` : '';
}

export function showReports(reports) {
  const used = new Set(reports.map(({ providers }) => titleOf(providers[0])));
  const byStage = reports.map(({ stage, providers }) => `${stage}: ${titleOf(providers[0])}`);
  const where = used.size > 1 ? byStage.join(', ') : [...used].join();
  showNotice('badge', where && `${where}${describeShare(reports)} · ${reports[0].runtime}`);
  const skipped = reports.flatMap(({ fallbacks }) =>
    fallbacks.map(({ provider, reason }) => `Skipped ${titleOf(provider)}: ${reason}.`),
  );
  showNotice('fallbacks', [...new Set(skipped)].join('\n'));
}
