// Shows the view that the address names. A view fills `root`, and works until `signal` aborts.
import { currentPlace } from './place.js';
import { showCamera } from './views/camera.js';
import { showCounts } from './views/counts.js';
import { showEvents } from './views/events.js';
import { showHealth } from './views/health.js';
import { showLive } from './views/live.js';

const VIEWS = new Map([
  ['live', { show: showLive, tab: 'live' }],
  ['camera', { show: showCamera, tab: 'live' }],
  ['events', { show: showEvents, tab: 'events' }],
  ['counts', { show: showCounts, tab: 'counts' }],
  ['health', { show: showHealth, tab: 'health' }],
]);

let leaving = new AbortController();

function showPlace() {
  leaving.abort();
  leaving = new AbortController();
  const { view, parameters } = currentPlace();
  const { show, tab } = VIEWS.get(view) ?? VIEWS.get('live');
  for (const link of document.querySelectorAll('nav a'))
    link.setAttribute('aria-current', link.hash === `#${tab}` ? 'page' : 'false');
  const root = document.querySelector('main');
  root.replaceChildren();
  show({ root, parameters, signal: leaving.signal });
  document.title = `${root.querySelector('h1').textContent} · onnxinfer`;
  scrollTo(0, 0);
}

addEventListener('hashchange', showPlace);
showPlace();
