// All cameras at a glance.
import { ask, poll } from '../api.js';
import { html, notice, onChange, setChildren } from '../dom.js';
import { badgesOf, countRowsOf } from '../parts/camera_facts.js';
import { recentEvents } from '../parts/event_cards.js';
import { LivePicture } from '../parts/live_picture.js';
import { linkTo } from '../place.js';

function tileOf(name) {
  const ending = new AbortController();
  const picture = new LivePicture(name, { isLarge: false, signal: ending.signal });
  const badges = html('span.badges');
  const counts = html('ul.counts');
  return {
    element: html(
      'a.camera.card',
      { href: linkTo('camera', { name }) },
      picture.element,
      html('div.heading', {}, html('h2.name', {}, name), badges),
      counts,
    ),
    update: onChange((camera) => {
      picture.update(camera);
      setChildren(badges, badgesOf(camera));
      setChildren(counts, countRowsOf(camera));
    }),
    end: () => ending.abort(),
  };
}

export function showLive({ root, signal }) {
  const summary = html('span.muted');
  const grid = html('div.cameras');
  const none = notice('There are no cameras', 'Add a [camera NAME] group to the config.');
  root.append(
    html('div.heading', {}, html('h1', {}, 'Live'), summary),
    grid,
    recentEvents(undefined, signal),
  );

  let tiles = new Map();
  signal.addEventListener('abort', () => tiles.forEach((tile) => tile.end()));
  poll(
    async () => {
      const { cameras } = await ask('api/cameras', signal);
      const before = tiles;
      tiles = new Map(cameras.map(({ name }) => [name, before.get(name) ?? tileOf(name)]));
      before.forEach((tile, name) => tiles.has(name) || tile.end());
      cameras.forEach((camera) => tiles.get(camera.name).update(camera));
      grid.style.setProperty(
        '--columns',
        cameras.length === 3 ? 3 : Math.ceil(Math.sqrt(cameras.length || 1)),
      );
      setChildren(
        grid,
        [...tiles.values()].map(({ element }) => element),
        cameras.length === 0 && none,
      );
      summary.textContent = `${cameras.filter(({ state }) => state === 'online').length} of ${cameras.length} online`;
    },
    1000,
    signal,
  );
}
