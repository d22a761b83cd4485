// Zooms the picture with its buttons, two fingers, or Ctrl and the wheel. Scrolling moves it.

import { element } from './view.js';

const mostZoom = 16;
const step = 1.5;
const [viewer, figure] = [element('viewer'), element('figure')];

/** 1 fits the picture in the viewer. */
let zoom = 1;
/** The distance between two fingers when they last moved. */
let spread;

function centreOfViewer() {
  const { left, top } = viewer.getBoundingClientRect();
  return [left + viewer.clientWidth / 2, top + viewer.clientHeight / 2];
}

/** The part of the picture at the given point of the window stays there. */
function setZoom(wanted, [x, y] = centreOfViewer()) {
  const before = figure.getBoundingClientRect();
  zoom = Math.min(Math.max(wanted, 1), mostZoom);
  figure.style.setProperty('--zoom', zoom);
  element('zoom-out').disabled = element('zoom-fit').disabled = zoom === 1;
  element('zoom-in').disabled = zoom === mostZoom;
  if (before.width === 0) return;
  const after = figure.getBoundingClientRect();
  const growth = after.width / before.width;
  viewer.scrollBy(
    after.left + (x - before.left) * growth - x,
    after.top + (y - before.top) * growth - y,
  );
}

export function fit() {
  setZoom(1);
  viewer.scrollTo(0, 0);
}

function onTouch(event) {
  const earlier = spread;
  spread = undefined;
  if (event.touches.length !== 2 || figure.hidden) return;
  if (event.cancelable) event.preventDefault();
  const [a, b] = event.touches;
  spread = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  if (event.type !== 'touchmove' || !earlier) return;
  setZoom((zoom * spread) / earlier, [(a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2]);
}

/** A pinch on a touchpad arrives in this form too, in much smaller steps than a wheel's. */
function onWheel(event) {
  if (!event.ctrlKey || figure.hidden) return;
  event.preventDefault();
  const factor = Math.min(Math.max(Math.exp(-event.deltaY / 100), 1 / step), step);
  setZoom(zoom * factor, [event.clientX, event.clientY]);
}

viewer.addEventListener('touchstart', onTouch, { passive: false });
viewer.addEventListener('touchmove', onTouch, { passive: false });
viewer.addEventListener('wheel', onWheel, { passive: false });
element('zoom-in').addEventListener('click', () => setZoom(zoom * step));
element('zoom-out').addEventListener('click', () => setZoom(zoom / step));
element('zoom-fit').addEventListener('click', fit);
