// Boxes and rules, laid over a picture. All places are fractions of it.
import { html, percent, svg } from '../dom.js';

/** None is near a rule's colour. */
const BOX_COLOURS = ['#f87171', '#60a5fa', '#fb923c', '#4ade80', '#c4a5fd'];

function colourOf(label = '') {
  const sum = [...label].reduce((total, letter) => total + letter.codePointAt(0), 0);
  return BOX_COLOURS[sum % BOX_COLOURS.length];
}

export const placed = ([x, y]) => ({ left: percent(x), top: percent(y) });

export function boxOf({ box: [x, y, w, h], label, tentative }, tag) {
  const style = {
    ...placed([x, y]),
    width: percent(w),
    height: percent(h),
    '--colour': colourOf(label),
  };
  const box = html('div.box', { style }, tag && html('span', {}, tag));
  box.classList.toggle('tentative', Boolean(tentative));
  box.classList.toggle('at-top', y < 0.07);
  box.classList.toggle('at-right', x > 0.8);
  return box;
}

/** On the longest part of a line. To one who walks along that, it points from left to right. */
function forwardArrow(points, aspect) {
  const parts = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    const [dx, dy] = [(x - fromX) * aspect, y - fromY];
    const middle = [(x + fromX) / 2, (y + fromY) / 2];
    return { middle, length: Math.hypot(dx, dy), angle: Math.atan2(dy, dx) };
  });
  const { middle, angle } = parts.reduce((a, b) => (b.length > a.length ? b : a));
  // Unturned, it points down the screen.
  return svg(
    'svg',
    {
      class: 'arrow',
      viewBox: '-16 -16 32 32',
      style: { ...placed(middle), rotate: `${angle}rad` },
    },
    svg('path', { d: 'M-2-12h4V2h6L0 14-8 2h6z' }),
  );
}

/** `aspect` is the picture's width over its height. */
export function shapeOf({ kind, name, points }, aspect) {
  const highest = points.reduce((a, b) => (b[1] < a[1] ? b : a), points[0]);
  // The name slides along itself, so that it stays within the picture.
  const nameStyle = highest && {
    ...placed(highest),
    translate: `${percent(-highest[0])} ${highest[1] < 0.07 ? '15%' : '-115%'}`,
  };
  return html(
    `div.shape.${kind}`,
    {},
    svg(
      'svg',
      { class: 'outline', viewBox: '0 0 1 1', preserveAspectRatio: 'none' },
      svg(kind === 'line' ? 'polyline' : 'polygon', { points: points.join(' ') }),
    ),
    kind === 'line' && points.length > 1 && forwardArrow(points, aspect),
    name && html('span', { style: nameStyle }, name),
  );
}
