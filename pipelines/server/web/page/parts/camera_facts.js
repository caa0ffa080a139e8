// What is said about a camera beside its picture.
import { html } from '../dom.js';
import { capitalised, number } from '../words.js';

export function stateBadge(state) {
  return html(`span.badge.${state === 'online' ? 'good' : 'bad'}`, {}, capitalised(state));
}

export function badgesOf({ state, redacted }) {
  return [redacted && html('span.badge', {}, 'Redacted'), stateBadge(state)];
}

export function countRowsOf({ rules, counts }) {
  return rules
    .filter(({ kind }) => kind !== 'mask')
    .map(({ kind, name }) =>
      html(
        `li.${kind}`,
        {},
        html('span.name', {}, name),
        Object.entries(counts[name]).map(([what, count]) =>
          html('span.count', {}, html('b', {}, number(count)), ` ${what}`),
        ),
      ),
    );
}
