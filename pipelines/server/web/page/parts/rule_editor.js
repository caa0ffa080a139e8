// The panel that turns a sketch into text for the config.
import { html } from '../dom.js';
import { button, choiceOf, field } from './controls.js';
import { problemWith, textOf } from './rule_text.js';
import { Sketch } from './sketch.js';

const HINTS = {
  line: 'Click or tap along the line. Crossings in the arrow’s direction count as forward.',
  zone: 'Click or tap each corner, in order around the area where people or things stand.',
  mask: 'Click or tap each corner of an area in which objects are to be ignored.',
};

async function copy(textarea) {
  textarea.select();
  try {
    await navigator.clipboard.writeText(textarea.value);
    return true;
  } catch {
    // That exists only on HTTPS and localhost.
    return document.execCommand('copy');
  }
}

/** `rulesNow` gives the rules that the camera has. */
export function ruleEditor(camera, picture, rulesNow) {
  const sketch = new Sketch(picture, update);
  const input = (name, placeholder) =>
    html('input', {
      name,
      placeholder,
      autocapitalize: 'off',
      autocomplete: 'off',
      oninput: update,
    });

  const name = input('name');
  const labels = input('labels', 'All, or person,car');
  const hint = html('p.muted');
  const problem = html('p.problem', { role: 'status' });
  const text = html('textarea', { readonly: true, rows: 5, 'aria-label': 'Text for the config' });
  const reverse = button('Swap direction', () => sketch.reverse());
  const copier = button('Copy', async () => {
    copier.textContent = (await copy(text)) ? 'Copied' : 'Copy the selected text';
  });
  copier.classList.add('primary');
  const result = html(
    'div.stack',
    {},
    text,
    copier,
    html(
      'p.muted',
      {},
      'Paste this into the config, and reload the server with SIGHUP. This page changes nothing itself.',
    ),
  );

  const tools = html(
    'div.stack',
    { hidden: true },
    choiceOf('Kind', { line: 'Line', zone: 'Zone', mask: 'Mask' }, sketch.kind, (kind) => {
      sketch.kind = kind;
      sketch.redraw();
    }),
    hint,
    html(
      'div.actions',
      {},
      button('Undo', () => sketch.undo()),
      button('Clear', () => sketch.clear()),
      reverse,
    ),
    html('div.fields', {}, field('Name', name), field('Labels', labels)),
    problem,
    result,
  );
  const toggle = button('Draw', () => {
    tools.hidden = !tools.hidden;
    toggle.textContent = tools.hidden ? 'Draw' : 'Done';
    picture.element.classList.toggle('drawing', !tools.hidden);
    if (tools.hidden) {
      sketch.element.remove();
      return;
    }
    picture.stage.append(sketch.element);
    sketch.redraw();
    sketch.element.focus();
  });

  function freeName() {
    let count = 1;
    while (rulesNow().some((rule) => rule.name === `${sketch.kind}-${count}`)) count += 1;
    return `${sketch.kind}-${count}`;
  }

  function update() {
    name.placeholder = freeName();
    const rule = {
      kind: sketch.kind,
      name: name.value.trim() || name.placeholder,
      labels: labels.value.trim(),
      points: sketch.points,
    };
    const why = problemWith(rule, { rules: rulesNow(), isTracked: picture.isTracked });
    hint.textContent = `${HINTS[rule.kind]} Drag a point to move it.`;
    problem.textContent = (rule.points.length > 0 && why) || '';
    reverse.hidden = rule.kind !== 'line';
    result.hidden = Boolean(why);
    text.value = why ? '' : textOf(rule, camera);
    copier.textContent = 'Copy';
  }

  return html(
    'section.card.panel.editor',
    {},
    html('div.heading', {}, html('h2', {}, 'New line, zone or mask'), toggle),
    tools,
  );
}
