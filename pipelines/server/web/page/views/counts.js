// Each rule's counts over time.
import { ask, poll, successiveSignals, urlOf } from '../api.js';
import { html, notice, onChange, setChildren } from '../dom.js';
import { chartOf } from '../parts/chart.js';
import { choiceOf, filterFields, refusalNotice } from '../parts/controls.js';
import { lastDays, lastHours } from '../parts/periods.js';
import { remember, withQuery } from '../place.js';
import { number } from '../words.js';

const SPANS = { day: '24 hours', week: '7 days', month: '30 days' };
const PERIODS = { day: () => lastHours(24), week: () => lastDays(7), month: () => lastDays(30) };
const COLUMNS = ['forward', 'backward', 'entered'];

function byRule(counts, periods) {
  const rules = new Map();
  for (const row of counts) {
    const index = periods.findLastIndex(({ start }) => start <= new Date(row.hour));
    if (index < 0) continue;
    const key = JSON.stringify([row.camera, row.rule]);
    if (!rules.has(key))
      rules.set(key, {
        camera: row.camera,
        rule: row.rule,
        series: COLUMNS.map((name) => ({ name, total: 0, values: periods.map(() => 0) })),
      });
    for (const series of rules.get(key).series) {
      series.values[index] += row[series.name];
      series.total += row[series.name];
    }
  }
  return [...rules.keys()].sort().map((key) => rules.get(key));
}

function cardOf({ camera, rule, series: [forward, backward, entered] }, periods) {
  const series = [
    ...(forward.total + backward.total > 0 ? [forward, backward] : []),
    ...(entered.total > 0 ? [entered] : []),
  ];
  return html(
    'section.card.panel',
    {},
    html(
      'div.heading',
      {},
      html('div.name', {}, html('h2.name', {}, rule), html('span.muted', {}, camera)),
      html(
        'div.totals',
        {},
        series.map(({ name, total }) =>
          html(`span.${name}`, {}, html('b', {}, number(total)), html('span', {}, name)),
        ),
      ),
    ),
    chartOf(periods, series),
  );
}

export function showCounts({ root, parameters, signal }) {
  const values = Object.fromEntries(parameters);
  if (!Object.hasOwn(SPANS, values.span)) values.span = 'day';
  const nextSignal = successiveSignals(signal);
  const charts = html('div.charts');
  const download = html('a.button', { download: 'counts.csv' }, 'Download CSV');

  function applyFilters() {
    remember('counts', values);
    const current = nextSignal();
    const draw = onChange(({ rules, periods, refusal }) =>
      setChildren(
        charts,
        refusal
          ? refusalNotice(refusal)
          : [
              rules.map((rule) => cardOf(rule, periods)),
              rules.length === 0 &&
                notice(
                  'Nothing was counted in this time',
                  'Lines and zones count. Open a camera to draw one.',
                ),
            ],
      ),
    );
    poll(
      async () => {
        const periods = PERIODS[values.span]();
        const filter = {
          camera: values.camera,
          rule: values.rule,
          label: values.label,
          after: periods[0].start.toJSON(),
        };
        download.href = urlOf(withQuery('api/counts.csv', filter));
        const { counts } = await ask(withQuery('api/counts', filter), current);
        draw({ rules: byRule(counts, periods), periods });
      },
      15_000,
      current,
      (refusal) => draw({ refusal }),
    );
  }

  root.append(
    html('div.heading', {}, html('h1', {}, 'Counts'), download),
    html(
      'div.fields.filters',
      {},
      filterFields(['camera', 'rule', 'label'], values, applyFilters, signal),
      choiceOf('Span', SPANS, values.span, (span) => {
        values.span = span;
        applyFilters();
      }),
    ),
    charts,
  );
  applyFilters();
}
