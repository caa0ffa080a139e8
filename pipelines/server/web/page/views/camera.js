// One camera, large, where rules are drawn.
import { ask, poll } from '../api.js';
import { html, onChange, setChildren } from '../dom.js';
import { badgesOf, countRowsOf } from '../parts/camera_facts.js';
import { recentEvents } from '../parts/event_cards.js';
import { LivePicture } from '../parts/live_picture.js';
import { ruleEditor } from '../parts/rule_editor.js';
import { linkTo } from '../place.js';

export function showCamera({ root, parameters, signal }) {
  const name = parameters.get('name') ?? '';
  const picture = new LivePicture(name, { isLarge: true, signal });
  const badges = html('span.badges');
  const counts = html('ul.counts');
  let rules = [];

  root.append(
    html('div.heading', {}, html('h1.name', {}, name), badges),
    html(
      'div.close-look',
      {},
      html('div.card', {}, picture.element),
      html(
        'div.stack',
        {},
        ruleEditor(name, picture, () => rules),
        html(
          'section.card.panel',
          {},
          html(
            'div.heading',
            {},
            html('h2', {}, 'Counts'),
            html('a', { href: linkTo('counts', { camera: name }) }, 'Over time'),
          ),
          counts,
        ),
      ),
    ),
    recentEvents(name, signal),
  );

  const update = onChange((camera) => {
    ({ rules } = camera);
    picture.update(camera);
    setChildren(badges, badgesOf(camera));
    const rows = countRowsOf(camera);
    setChildren(
      counts,
      rows.length > 0 ? rows : html('li.muted', {}, 'Draw a line or a zone to begin counting.'),
    );
  });
  poll(
    async () => {
      const { cameras } = await ask('api/cameras', signal);
      update(
        cameras.find((camera) => camera.name === name) ?? { state: 'not in the config', rules: [] },
      );
    },
    1000,
    signal,
  );
}
