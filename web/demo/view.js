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
export function showLines(lines, messageIfNone = 'The lines that are read appear here.') {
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
    item.addEventListener('click', () => shape.scrollIntoView({ block: 'nearest' }));
  }
  element('no-lines').textContent = messageIfNone;
  element('no-lines').hidden = element('lines').childElementCount > 0;
}

/** Without a bitmap, the welcome returns. */
export function showImage(bitmap) {
  element('welcome').hidden = Boolean(bitmap);
  element('figure').hidden = !bitmap;
  if (!bitmap) return;
  const { width, height } = bitmap;
  const scale = Math.min(1, longestCanvasSide / Math.max(width, height));
  const canvas = element('picture');
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);
  canvas.getContext('2d').drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  element('figure').style.setProperty('--aspect', width / height);
  element('overlay').setAttribute('viewBox', `0 0 ${width} ${height}`);
}

/** Which of the files that were opened together is on show. */
export function showPlace(index, count, name) {
  element('tools').hidden = false;
  element('name').textContent = name;
  element('place').textContent = `${index + 1} of ${count}`;
  for (const id of ['previous', 'place', 'next']) element(id).hidden = count === 1;
  element('previous').disabled = index === 0;
  element('next').disabled = index === count - 1;
}

/** `progress` is 0 to 1, 'busy' if that is unknown, and left out when nothing is under way. */
export function showStatus(text, progress) {
  element('status').textContent = text;
  const bar = element('progress');
  bar.hidden = progress === undefined;
  if (typeof progress === 'number') bar.value = progress;
  else bar.removeAttribute('value');
}

const titles = { best: 'WebGPU or WASM', wasm: 'WASM', webgpu: 'WebGPU', webnn: 'WebNN' };
export const titleOf = (provider) => titles[provider] ?? provider;

/** An accelerator may leave some nodes to WASM. */
function describeShare(reports) {
  const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
  const all = sum(reports.flatMap(({ nodes }) => Object.values(nodes)));
  const left = sum(reports.map(({ nodes }) => nodes.wasm ?? 0));
  return left ? [`WASM runs ${left} of the ${all} nodes.`] : [];
}

/** The badge says where the models run, and opens the whole report. */
export function showReports(reports) {
  element('badge').hidden = reports.length === 0;
  if (reports.length === 0) return;
  const distinct = (texts) => [...new Set(texts)];
  const skipped = reports.flatMap(({ fallbacks }) => fallbacks);
  element('badge').textContent = [
    distinct(reports.map(({ providers }) => titleOf(providers[0]))).join(' and '),
    ...distinct(skipped.map(({ provider }) => `${titleOf(provider)} skipped`)),
  ].join(' · ');
  const stages = reports.map(({ stage, providers }) => `${stage} on ${titleOf(providers[0])}`);
  element('report').textContent = [
    `${reports[0].runtime}: ${stages.join(', ')}.`,
    ...describeShare(reports),
    ...distinct(skipped.map(({ provider, reason }) => `Skipped ${titleOf(provider)}: ${reason}.`)),
  ].join('\n');
}
