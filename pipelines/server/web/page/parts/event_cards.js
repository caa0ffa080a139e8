// A list of events, each with its snapshot.
import { ask, poll, urlOf } from '../api.js';
import { html, percent, setChildren } from '../dom.js';
import { linkTo, withQuery } from '../place.js';
import { duration, moment, sentenceFor } from '../words.js';
import { boxOf } from './overlay.js';
import { openEvent } from './player.js';

/** As the style sheet has it. */
const THUMBNAIL_ASPECT = 4 / 3;

/** Places a picture in its thumbnail so that the box is large, whole and near the middle. */
function closeUp([x, y, w, h], aspect) {
  const ratio = aspect / THUMBNAIL_ASPECT;
  const filling = Math.min(1, 1 / ratio);
  const width = Math.max(Math.min(Math.max(w * 2, (h * 1.7) / ratio, 0.3), filling), w, h / ratio);
  const start = (centre, size) =>
    size >= 1 ? (1 - size) / 2 : Math.min(Math.max(centre - size / 2, 0), 1 - size);
  const height = width * ratio;
  return {
    width: percent(1 / width),
    left: percent(-start(x + w / 2, width) / width),
    top: percent(-start(y + h / 2, height) / height),
  };
}

function thumbnailOf(event) {
  const missing = html('span.message', {}, 'No snapshot');
  if (!event.snapshot) return missing;
  const image = html('img', {
    loading: 'lazy',
    alt: '',
    src: urlOf(event.snapshot),
    onerror: () => picture.replaceWith(missing),
    onload: () => {
      Object.assign(
        picture.style,
        closeUp(event.box ?? [0, 0, 1, 1], image.naturalWidth / image.naturalHeight),
      );
      picture.classList.add('loaded');
    },
  });
  const picture = html('span.close-up', {}, image, event.box && boxOf(event));
  return picture;
}

function cardOf(event) {
  const stay = event.dwell_ms !== undefined && duration(event.dwell_ms);
  const detail = [event.text, event.direction, stay].filter(Boolean).join(' · ');
  return html(
    'button.event.card',
    { type: 'button', 'data-id': event.id, onclick: () => openEvent(event) },
    html(
      'span.thumbnail',
      {},
      thumbnailOf(event),
      detail && html('span.detail', {}, detail),
      event.clip && html('span.play', { role: 'img', 'aria-label': 'Has a clip' }),
    ),
    html('span.title', {}, sentenceFor(event)),
    html(
      'span.meta',
      {},
      html('span.name', {}, event.source),
      html('time', { datetime: event.time }, moment(event.time)),
    ),
  );
}

export class EventCards {
  element = html('div.events');
  #cards = new Map();

  /** A card stays as it is unless its event has changed, as when it gets a better snapshot. */
  show(events) {
    const today = new Date().toDateString();
    this.#cards = new Map(
      events.map((event) => {
        const key = today + JSON.stringify(event);
        return [key, this.#cards.get(key) ?? cardOf(event)];
      }),
    );
    setChildren(this.element, [...this.#cards.values()]);
  }
}

/** One row of the newest arrivals, which is hidden while there are none. */
export function recentEvents(camera, signal) {
  const cards = new EventCards();
  cards.element.classList.add('row');
  const section = html(
    'section',
    { hidden: true },
    html(
      'div.heading',
      {},
      html('h2', {}, 'Recent events'),
      html('a', { href: linkTo('events', { camera }) }, 'See all'),
    ),
    cards.element,
  );
  const types = ['appear', 'cross', 'enter', 'loiter', 'crowd', 'sound']
    .map((type) => `&type=${type}`)
    .join('');
  poll(
    async () => {
      const { events } = await ask(withQuery('api/events', { camera, limit: 8 }) + types, signal);
      // A card must not slip away from under the pointer.
      if (!matchMedia('(hover)').matches || !cards.element.matches(':hover')) cards.show(events);
      section.hidden = events.length === 0;
    },
    2000,
    signal,
  );
  return section;
}
