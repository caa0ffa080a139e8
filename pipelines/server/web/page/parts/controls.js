// The controls that several views have.
import { ask, poll } from '../api.js';
import { html, notice, onChange, setChildren } from '../dom.js';
import { capitalised } from '../words.js';

export function button(text, onclick) {
  return html('button.button', { type: 'button', onclick }, text);
}

export function field(label, control) {
  return html('label.field', {}, html('span', {}, label), control);
}

/** Radio buttons in a row. `options` has each one's text by its value. */
export function choiceOf(label, options, chosen, onChoose) {
  return html(
    'div.choice',
    { role: 'radiogroup', 'aria-label': label },
    Object.entries(options).map(([value, text]) =>
      html(
        'label',
        {},
        html('input', {
          type: 'radio',
          name: label,
          value,
          checked: value === chosen,
          onchange: () => onChoose(value),
        }),
        html('span', {}, text),
      ),
    ),
  );
}

/** A list for each of `names`, of what the store knows. A choice goes into `values`. */
export function filterFields(names, values, onChoose, signal) {
  const lists = names.map((name) => {
    const select = html('select', {
      name,
      onchange: () => {
        values[name] = select.value;
        onChoose();
      },
    });
    const offer = onChange((known) => {
      const options = new Set([...known, values[name]].filter(Boolean));
      setChildren(
        select,
        html('option', { value: '' }, 'All'),
        [...options].map((value) => html('option', { value }, value)),
      );
      select.value = values[name] ?? '';
    });
    offer([]);
    return { name, select, offer };
  });
  poll(
    async () => {
      const known = await ask('api/filters', signal);
      lists.forEach(({ name, offer }) => offer(known[name]));
    },
    5000,
    signal,
  );
  return lists.map(({ name, select }) => field(capitalised(name), select));
}

export function refusalNotice({ status, message }) {
  return notice(
    status === 404 ? 'Recording is off' : 'This cannot be shown',
    `${capitalised(message)}.`,
  );
}
