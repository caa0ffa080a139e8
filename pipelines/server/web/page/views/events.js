// Stored events, filtered, a page at a time.
import { ask, poll, successiveSignals } from '../api.js';
import { html, notice, setChildren } from '../dom.js';
import { button, field, filterFields, refusalNotice } from '../parts/controls.js';
import { EventCards } from '../parts/event_cards.js';
import { remember, withQuery } from '../place.js';

const PAGE_SIZE = 24;

/** A field's local time, as the API takes it. */
const inUtc = (local) => (local ? new Date(local).toJSON() : null);

export function showEvents({ root, parameters, signal }) {
  const values = Object.fromEntries(parameters);
  const nextSignal = successiveSignals(signal);
  const cards = new EventCards();
  const remark = html('div');
  /** The paths of the pages from the newest to the one that is shown. */
  let trail = [];
  let page;

  const newer = button('Newer', () => turnTo(trail.slice(0, -1)));
  const older = button('Older', () => turnTo([...trail, page.next]));
  const pageNumber = html('span.muted');
  const pager = html('div.pager', { hidden: true }, newer, pageNumber, older);
  const arrivals = html(
    'button.button.primary.arrivals',
    { type: 'button', hidden: true, onclick: () => turnTo(trail) },
    'Show new events',
  );

  function show(answer) {
    // What someone is looking at or reaching for must not move.
    const isBusy =
      scrollY > 100 ||
      document.querySelector('dialog, .event:focus-visible') ||
      (matchMedia('(hover)').matches && cards.element.matches(':hover'));
    arrivals.hidden = !(
      page &&
      isBusy &&
      trail.length === 1 &&
      answer.events[0]?.id !== page.events[0]?.id
    );
    if (!arrivals.hidden) return;
    page = answer;
    cards.show(page.events);
    setChildren(
      remark,
      page.events.length === 0 &&
        notice('No events', 'Those that match will appear here as they happen.'),
    );
    pager.hidden = trail.length === 1 && !page.next;
    newer.disabled = trail.length === 1;
    older.disabled = !page.next;
    pageNumber.textContent = `Page ${trail.length}`;
  }

  function turnTo(newTrail) {
    trail = newTrail;
    page = undefined;
    newer.disabled = older.disabled = true;
    scrollTo(0, 0);
    const turning = nextSignal();
    poll(
      async () => show(await ask(trail.at(-1), turning)),
      2000,
      turning,
      (refusal) => {
        page = undefined;
        cards.show([]);
        pager.hidden = true;
        setChildren(remark, refusalNotice(refusal));
      },
    );
  }

  function applyFilters() {
    remember('events', values);
    const { camera, label, rule, type, after, before } = values;
    turnTo([
      withQuery('api/events', {
        camera,
        label,
        rule,
        type,
        after: inUtc(after),
        before: inUtc(before),
        limit: PAGE_SIZE,
      }),
    ]);
  }

  const timeField = (label, name) =>
    field(
      label,
      html('input', {
        type: 'datetime-local',
        name,
        value: values[name],
        onchange: ({ target }) => {
          values[name] = target.value;
          applyFilters();
        },
      }),
    );

  root.append(
    html('div.heading', {}, html('h1', {}, 'Events')),
    html(
      'div.fields.filters',
      {},
      filterFields(['camera', 'label', 'rule', 'type'], values, applyFilters, signal),
      timeField('From', 'after'),
      timeField('To', 'before'),
    ),
    arrivals,
    remark,
    cards.element,
    pager,
  );
  applyFilters();
}
