// An event's clip and snapshot, in a dialog.
import { poll, urlOf } from '../api.js';
import { html, notice, setChildren } from '../dom.js';
import { withQuery } from '../place.js';
import { duration, sentenceFor } from '../words.js';
import { button, choiceOf } from './controls.js';
import { boxOf } from './overlay.js';

const LEAD_IN_SECONDS = 2;
// A track ends some seconds after it was last seen.
const LEAD_IN_TO_END_SECONDS = 5;
const leadInOf = (event) =>
  ['disappear', 'exit'].includes(event.type) ? LEAD_IN_TO_END_SECONDS : LEAD_IN_SECONDS;
/** Chromium and its kin read clips with FFmpeg, for which the server's index is made. */
const WANTS_INDEX = navigator.vendor === 'Google Inc.';

/** Nothing if the file has gone. */
async function lengthOf(url, signal) {
  const response = await fetch(url, { method: 'HEAD', signal });
  return response.ok ? response.headers.get('Content-Length') : undefined;
}

async function whyUnplayable(url) {
  try {
    return (await lengthOf(url))
      ? 'This browser cannot play the camera’s codec. Download the clip, and open it in a player such as VLC.'
      : 'The clip is no longer stored.';
  } catch {
    return 'The server cannot be reached.';
  }
}

function clipOf(event, signal) {
  const url = urlOf(event.clip);
  let position = Math.max(0, event.clip_offset_ms / 1000 - leadInOf(event));
  let length;
  let isIndexed = WANTS_INDEX;
  const video = html('video', { controls: true, playsinline: true, autoplay: true });
  const holder = html('div.viewer', {}, video);
  const explain = async () => {
    video.pause();
    setChildren(holder, notice('The clip cannot be played', await whyUnplayable(url)));
  };
  const load = () => {
    position = Math.max(position, video.currentTime);
    video.src = withQuery(url, { indexed: isIndexed && length });
  };
  video.muted = true;
  video.addEventListener('error', () => {
    const mayBeTheIndex = isIndexed;
    isIndexed = false;
    if (mayBeTheIndex) load();
    else explain();
  });
  video.addEventListener('loadedmetadata', () => {
    // A browser that knows only the sound's codec reports no error.
    if (video.videoWidth === 0) explain();
    video.currentTime = position;
  });
  signal.addEventListener('abort', () => {
    video.removeAttribute('src');
    video.load();
  });

  // A browser reads a clip's length once, so one that is still growing is loaded again at its end.
  poll(
    async () => {
      if (video.src && !video.ended) return;
      const newLength = await lengthOf(url, signal).catch(() => length);
      if (signal.aborted || (video.src && (!newLength || newLength === length))) return;
      length = newLength;
      load();
    },
    1000,
    signal,
  );
  return holder;
}

function snapshotOf(event) {
  const holder = html('div.viewer');
  const image = html('img', {
    alt: sentenceFor(event),
    src: urlOf(event.snapshot),
    onload: () => screen.style.setProperty('--aspect', image.naturalWidth / image.naturalHeight),
    onerror: () => setChildren(holder, notice('The snapshot is no longer stored')),
  });
  const screen = html(
    'div.screen',
    {},
    html('div.stage', {}, image, event.box && boxOf(event, event.label)),
  );
  holder.append(screen);
  return holder;
}

function factsOf(event) {
  const facts = {
    Direction: event.direction,
    Stayed: event.dwell_ms !== undefined && duration(event.dwell_ms),
    Text: event.text,
    Score: event.score && `${Math.round(event.score * 100)}%`,
    Track: event.track_id >= 0 && event.track_id,
  };
  return html(
    'dl.facts',
    {},
    Object.entries(facts).map(
      ([name, value]) => value && html('div', {}, html('dt', {}, name), html('dd', {}, value)),
    ),
  );
}

function downloadOf(event, path, text) {
  const name = `${event.source} ${event.time.slice(0, 19)}`.replace(/[^\p{L}\p{N}]+/gu, '-');
  return (
    path &&
    html(
      'a.button',
      { href: urlOf(path), download: name + path.slice(path.lastIndexOf('.')) },
      text,
    )
  );
}

export function openEvent(event) {
  const closing = new AbortController();
  const clip = event.clip && clipOf(event, closing.signal);
  const snapshot = event.snapshot && snapshotOf(event);
  const choose = (choice) => {
    clip.hidden = choice !== 'clip';
    snapshot.hidden = !clip.hidden;
    if (clip.hidden) clip.querySelector('video')?.pause();
  };
  const dialog = html(
    'dialog',
    {
      'aria-labelledby': 'event-title',
      onclick: ({ target }) => target === dialog && dialog.close(),
      onclose: () => {
        closing.abort();
        dialog.remove();
      },
    },
    html(
      'header',
      {},
      html(
        'div',
        {},
        html('h2', { id: 'event-title' }, sentenceFor(event)),
        html('p.muted', {}, `${event.source} · ${new Date(event.time).toLocaleString()}`),
      ),
      button('Close', () => dialog.close()),
    ),
    clip,
    snapshot,
    !clip && !snapshot && notice('No clip or snapshot is stored for this event'),
    html(
      'footer',
      {},
      clip && snapshot && choiceOf('Show', { clip: 'Clip', snapshot: 'Snapshot' }, 'clip', choose),
      factsOf(event),
      html(
        'div.actions',
        {},
        downloadOf(event, event.clip, 'Download clip'),
        downloadOf(event, event.snapshot, 'Download snapshot'),
      ),
    ),
  );

  if (clip && snapshot) choose('clip');
  addEventListener('hashchange', () => dialog.close(), { signal: closing.signal });
  document.body.append(dialog);
  dialog.showModal();
}
