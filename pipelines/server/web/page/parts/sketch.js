// Points that are put on a picture and moved, by mouse, touch or keyboard.
import { html, setChildren } from '../dom.js';
import { placed, shapeOf } from './overlay.js';
import { STEPS } from './rule_text.js';

/** A pointer this near to an edge means the edge. */
const EDGE = 0.015;
const KEY_STEP = 0.01;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const tidy = (value) => Math.round(Math.min(Math.max(value, 0), 1) * STEPS) / STEPS;

function movedByKey(point, event) {
  const step = KEY_STEP * (event.shiftKey ? 10 : 1);
  return point.map((value, axis) => tidy(value + ARROWS[event.key][axis] * step));
}

export class Sketch {
  kind = 'line';
  #picture;
  #onChange;
  /** Each has its `point` and its `button`. */
  #handles = [];
  #aim = [0.5, 0.5];
  #crosshair = html('div.crosshair');

  constructor(picture, onChange) {
    this.#picture = picture;
    this.#onChange = onChange;
    this.element = html('div.layer.sketch', {
      tabindex: 0,
      role: 'application',
      'aria-label': 'Drawing area. The arrow keys aim, and Enter adds a point.',
      onclick: (event) => event.target === this.element && this.#add(this.#pointAt(event)),
      onkeydown: (event) => event.target === this.element && this.#aimByKey(event),
    });
  }

  get points() {
    return this.#handles.map(({ point }) => point);
  }

  undo() {
    this.#handles.pop();
    this.redraw();
  }

  clear() {
    this.#handles = [];
    this.redraw();
  }

  reverse() {
    this.#handles.reverse();
    this.redraw();
  }

  redraw() {
    Object.assign(this.#crosshair.style, placed(this.#aim));
    this.#handles.forEach(({ point, button }, index) => {
      Object.assign(button.style, placed(point));
      button.setAttribute('aria-label', `Point ${index + 1}, at ${point.join(', ')}`);
    });
    setChildren(
      this.element,
      shapeOf({ kind: this.kind, points: this.points }, this.#picture.aspect),
      this.#crosshair,
      this.#handles.map(({ button }) => button),
    );
    this.#onChange();
  }

  #pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((value) =>
      tidy(value < EDGE || value > 1 - EDGE ? Math.round(value) : value),
    );
  }

  #add(point) {
    const handle = { point };
    handle.button = html('button.handle', {
      type: 'button',
      onpointerdown: ({ pointerId }) => handle.button.setPointerCapture(pointerId),
      onpointermove: (event) => {
        if (!handle.button.hasPointerCapture(event.pointerId)) return;
        handle.point = this.#pointAt(event);
        this.redraw();
      },
      onkeydown: (event) => this.#editByKey(handle, event),
    });
    this.#handles.push(handle);
    this.redraw();
  }

  #aimByKey(event) {
    if (event.key in ARROWS) this.#aim = movedByKey(this.#aim, event);
    else if (event.key === 'Enter' || event.key === ' ') this.#add(this.#aim);
    else if (event.key === 'Backspace') this.undo();
    else return;
    event.preventDefault();
    this.redraw();
  }

  #editByKey(handle, event) {
    if (event.key in ARROWS) {
      handle.point = movedByKey(handle.point, event);
    } else if (event.key === 'Delete' || event.key === 'Backspace') {
      this.#handles = this.#handles.filter((other) => other !== handle);
      this.element.focus();
    } else {
      return;
    }
    event.preventDefault();
    this.redraw();
  }
}
