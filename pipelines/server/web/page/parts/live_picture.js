// A camera's moving picture with its boxes and rules. It asks for frames only while it is in sight.
import { ask, poll } from '../api.js';
import { html, onChange, setChildren } from '../dom.js';
import { withQuery } from '../place.js';
import { boxOf, shapeOf } from './overlay.js';

// A browser has six connections, and the lists need some.
const MOST_AT_ONCE = 4;
const waiting = [];
let underWay = 0;

async function inTurn(task) {
  if (underWay >= MOST_AT_ONCE) await new Promise((resolve) => waiting.push(resolve));
  else underWay += 1;
  try {
    return await task();
  } finally {
    if (waiting.length > 0) waiting.shift()();
    else underWay -= 1;
  }
}

function decode(base64) {
  const text = atob(base64);
  const jpeg = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index += 1) jpeg[index] = text.charCodeAt(index);
  return createImageBitmap(new Blob([jpeg], { type: 'image/jpeg' }));
}

function tagOf({ label, track_id: track, classes = [], text }, isBrief) {
  const name = isBrief || track === undefined ? label : `${label} ${track}`;
  return [name, classes[0], text].filter(Boolean).join(' · ');
}

export class LivePicture {
  /** The width over the height. */
  aspect = 16 / 9;
  /** Whether the camera has a tracker, once a frame has told. */
  isTracked = true;

  #name;
  #isLarge;
  #isInSight = false;
  #isOnline = true;
  #frameId;
  #rules = [];
  #canvas = html('canvas', { role: 'img' });
  #shapes = html('div.layer');
  #boxes = html('div.layer');
  #message = html('div.message', {}, 'Connecting…');
  #drawRules = onChange(([rules, aspect]) =>
    setChildren(
      this.#shapes,
      rules.map((rule) => shapeOf(rule, aspect)),
    ),
  );

  constructor(name, { isLarge, signal }) {
    this.#name = name;
    this.#isLarge = isLarge;
    this.#canvas.setAttribute('aria-label', `Live picture of ${name}`);
    this.stage = html('div.stage', {}, this.#canvas, this.#shapes, this.#boxes);
    this.element = html('div.screen', {}, this.stage, this.#message);

    const observer = new IntersectionObserver((entries) => {
      this.#isInSight = entries.at(-1).isIntersecting;
    });
    observer.observe(this.element);
    signal.addEventListener('abort', () => observer.disconnect());
    poll(
      () => this.#isInSight && this.#isOnline && inTurn(() => this.#advance(signal)),
      isLarge ? 100 : 200,
      signal,
    );
  }

  /** Takes the camera as /api/cameras describes it. */
  update({ state, rules }) {
    this.#isOnline = state === 'online';
    this.#rules = rules;
    this.#drawRules([rules, this.aspect]);
    if (!this.#isOnline) {
      this.#message.textContent = 'The camera is offline';
      this.#message.hidden = false;
      this.#frameId = undefined;
      this.#boxes.replaceChildren();
    }
  }

  #size() {
    // A phone's finest pixels are not worth their traffic.
    const side =
      Math.max(this.stage.clientWidth, this.stage.clientHeight) * Math.min(devicePixelRatio, 2);
    if (side <= 800) return 'small';
    return side <= 1500 || !this.#isLarge ? 'medium' : 'large';
  }

  async #advance(signal) {
    const frame = await ask(
      withQuery('api/frame', { camera: this.#name, size: this.#size(), unless: this.#frameId }),
      signal,
    );
    if (!frame) return;
    const bitmap = await decode(frame.jpeg);
    const { width, height } = bitmap;
    if (this.#canvas.width !== width || this.#canvas.height !== height)
      Object.assign(this.#canvas, { width, height });
    this.#canvas.getContext('2d').drawImage(bitmap, 0, 0);
    bitmap.close();

    this.#frameId = frame.id;
    this.isTracked = frame.tracked;
    this.aspect = width / height;
    this.element.style.setProperty('--aspect', this.aspect);
    this.#message.hidden = this.#isOnline;
    this.#drawRules([this.#rules, this.aspect]);
    this.#boxes.replaceChildren(
      ...frame.objects.map((object) =>
        boxOf(object, !object.tentative && tagOf(object, !this.#isLarge)),
      ),
      frame.classes ? html('span.verdict', {}, frame.classes.slice(0, 3).join(' · ')) : '',
    );
  }
}
