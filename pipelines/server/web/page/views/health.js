// Whether the server keeps up, and what it has lost.
import { ask, poll, urlOf } from '../api.js';
import { html, percent, setChildren } from '../dom.js';
import { stateBadge } from '../parts/camera_facts.js';
import { bytes, capitalised, number } from '../words.js';

const loss = (count) => html(count > 0 ? 'b.problem' : 'span.muted', {}, number(count));

function figure(title, value, ...remarks) {
  return html(
    'div.card.panel.figure',
    {},
    html('span.muted', {}, title),
    html('b', {}, value),
    remarks,
  );
}

function storeFigure(store) {
  if (!store)
    return figure(
      'Recordings',
      'Off',
      html('span.muted', {}, 'Set recordings=FOLDER in [server].'),
    );
  const losses = ['events', 'snapshots', 'clips']
    .filter((kind) => store[`lost_${kind}`] > 0)
    .map((kind) => `${number(store[`lost_${kind}`])} ${kind}`);
  return figure(
    'Recordings',
    bytes(store.bytes),
    html(
      'div.gauge',
      {},
      html('div', { style: { width: percent(store.bytes / store.most_bytes) } }),
    ),
    html('span.muted', {}, `of ${bytes(store.most_bytes)}`),
    losses.length > 0 && html('span.problem', {}, `Not stored: ${losses.join(', ')}`),
  );
}

function figuresOf({
  status,
  version,
  cameras,
  events,
  recordings,
  mqtt,
  refused_reloads: refused,
}) {
  const offline = cameras.filter(({ state }) => state !== 'online').length;
  return [
    figure(
      'Server',
      status === 'ok' ? 'Running' : 'Stopping',
      html('span.muted', {}, `Version ${version}`),
      refused > 0 && html('span.problem', {}, `Refused reloads: ${refused}. The log says why.`),
    ),
    figure(
      'Cameras online',
      `${cameras.length - offline} of ${cameras.length}`,
      offline > 0 && html('span.problem', {}, `${offline} offline. The log says why.`),
    ),
    figure('Events', number(events), html('span.muted', {}, 'since the server started')),
    storeFigure(recordings),
    mqtt && figure('MQTT broker', capitalised(mqtt)),
  ];
}

function tableOf(title, headings) {
  const body = html('tbody');
  const element = html(
    'section',
    { hidden: true },
    html('div.heading', {}, html('h2', {}, title)),
    html(
      'div.card.scroller',
      { tabindex: 0, role: 'group', 'aria-label': title },
      html(
        'table',
        {},
        html(
          'thead',
          {},
          html(
            'tr',
            {},
            headings.map((heading) => html('th', { scope: 'col' }, heading)),
          ),
        ),
        body,
      ),
    ),
  );
  const show = (rows) => {
    element.hidden = rows.length === 0;
    setChildren(
      body,
      rows.map((cells) =>
        html(
          'tr',
          {},
          cells.map((cell) => html('td', {}, cell)),
        ),
      ),
    );
  };
  return { element, show };
}

/** Tells how fast counters rise between one answer and the next. */
function rateMeter() {
  const last = new Map();
  return (names, count) => {
    const key = JSON.stringify(names);
    const [before, now] = [last.get(key), { count, time: performance.now() }];
    last.set(key, now);
    return before && count >= before.count
      ? (((count - before.count) * 1000) / (now.time - before.time)).toFixed(1)
      : '…';
  };
}

export function showHealth({ root, signal }) {
  const figures = html('div.figures');
  const cameras = tableOf('Cameras', [
    'Camera',
    'State',
    'Frames a second',
    'Dropped frames',
    'Lost packets',
    'Reconnects',
  ]);
  const models = tableOf('Models', [
    'Camera',
    'Model',
    'Inferences a second',
    'Latency',
    'Late frames',
    'Fallbacks',
    'Device',
  ]);
  const outputs = tableOf('Outputs', ['Output', 'Delivered', 'Waiting', 'Dropped']);
  root.append(
    html(
      'div.heading',
      {},
      html('h1', {}, 'Health'),
      html('a', { href: urlOf('metrics') }, 'All metrics'),
    ),
    figures,
    cameras.element,
    models.element,
    outputs.element,
  );

  const rate = rateMeter();
  poll(
    async () => {
      const health = await ask('api/health', signal);
      setChildren(figures, figuresOf(health));
      cameras.show(
        health.cameras.map((camera) => [
          camera.name,
          stateBadge(camera.state),
          rate([camera.name], camera.frames),
          loss(camera.dropped_frames),
          loss(camera.lost_packets),
          loss(camera.reconnects),
        ]),
      );
      models.show(
        health.cameras.flatMap((camera) =>
          camera.models.map((model) => [
            camera.name,
            model.name,
            rate([camera.name, model.name], model.inferred),
            `${model.latency_ms.toFixed(0)} ms`,
            loss(model.late),
            loss(model.fallbacks),
            html('span', { title: model.hardware }, model.device),
          ]),
        ),
      );
      outputs.show(
        health.outputs.map((output) => [
          output.name,
          number(output.delivered),
          number(output.pending),
          loss(output.dropped),
        ]),
      );
    },
    2000,
    signal,
  );
}
