// Bars over time. It is made of boxes and text, so it fits any width.
import { html, percent } from '../dom.js';
import { number } from '../words.js';

const MOST_LABELS = 6;

/** A round, even number that is at least `value`. */
function ceilingFor(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8, 10].map((factor) => factor * power).find((top) => top >= value);
}

/** A period has a `label` and a full `title`. A series has a `name`, and `values` for the periods. */
export function chartOf(periods, series) {
  const top = ceilingFor(Math.max(...series.flatMap(({ values }) => values)));
  const spacing = Math.ceil(periods.length / MOST_LABELS);
  const readout = html('p.readout.muted', { 'aria-live': 'polite' });
  let chosen;

  function choose(index) {
    chosen = Math.min(Math.max(index, 0), periods.length - 1);
    columns.forEach((column, other) => column.classList.toggle('chosen', other === chosen));
    readout.textContent = `${periods[chosen].title}: ${series.map(({ name, values }) => `${number(values[chosen])} ${name}`).join(', ')}`;
  }

  const columns = periods.map(({ label }, index) =>
    html(
      'div.column',
      { onpointerenter: () => choose(index) },
      series.map(({ name, values }) =>
        html(`div.bar.${name}`, {
          style: { height: values[index] && `max(2px, ${percent(values[index] / top)})` },
        }),
      ),
      (periods.length - 1 - index) % spacing === Math.floor(spacing / 2) && html('span', {}, label),
    ),
  );
  choose(periods.length - 1);

  return html(
    'div',
    {},
    html(
      'div.chart',
      {
        tabindex: 0,
        role: 'group',
        'aria-label': 'Chart. The arrow keys read out each period.',
        onkeydown: ({ key }) => choose(chosen + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)),
      },
      html(
        'div.axis',
        {},
        [top, top / 2, 0].map((value) => html('span', {}, number(value))),
      ),
      html('div.plot', {}, columns),
    ),
    readout,
  );
}
