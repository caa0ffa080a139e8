// A rule as the config has it. The checks follow engine/vision/events/rules_file.cpp.

const LONGEST_NAME_BYTES = 128;
const MOST_POINTS = 256;
const MOST_RULES = 256;

/** Points have three decimals, so in thousandths the geometry is exact. */
export const STEPS = 1000;

const turn = ([ax, ay], [bx, by], [cx, cy]) =>
  Math.sign((bx - ax) * (cy - ay) - (by - ay) * (cx - ax));

function meet([a, b], [c, d]) {
  const overlapOn = (axis) =>
    Math.max(a[axis], b[axis]) >= Math.min(c[axis], d[axis]) &&
    Math.max(c[axis], d[axis]) >= Math.min(a[axis], b[axis]);
  return (
    turn(a, b, c) * turn(a, b, d) <= 0 &&
    turn(c, d, a) * turn(c, d, b) <= 0 &&
    overlapOn(0) &&
    overlapOn(1)
  );
}

function shapeProblem(kind, fractions) {
  const points = fractions
    .map((point) => point.map((value) => Math.round(value * STEPS)))
    .filter((point, index, all) => String(point) !== String(all[index - 1]));
  if (points.length > MOST_POINTS) return `A rule may have at most ${MOST_POINTS} points.`;
  if (kind === 'line') return points.length < 2 && 'A line needs two different points.';
  if (String(points[0]) === String(points.at(-1))) points.pop();
  if (points.length < 3) return `A ${kind} needs at least three corners.`;

  const sides = points.map((point, index) => [point, points[(index + 1) % points.length]]);
  const area = sides.reduce((sum, [[ax, ay], [bx, by]]) => sum + ax * by - ay * bx, 0) / 2;
  const length = sides.reduce((sum, [[ax, ay], [bx, by]]) => sum + Math.hypot(bx - ax, by - ay), 0);
  // The first and the last are neighbours too.
  if (
    sides.some((side, index) =>
      sides.slice(index + 2, index === 0 ? -1 : undefined).some((other) => meet(side, other)),
    )
  )
    return `The ${kind}’s sides cross or touch. Put its corners in order around it.`;
  return Math.abs(area) / length < 0.01 && `The ${kind}’s corners lie on one line.`;
}

function nameProblem(name, rules) {
  if (!name) return 'The rule needs a name.';
  if (/[[\]\p{Cc}\p{Noncharacter_Code_Point}]|:\/\//u.test(name))
    return 'A name has no square brackets, control characters or “://”.';
  if (new TextEncoder().encode(name).length > LONGEST_NAME_BYTES)
    return `A name may have at most ${LONGEST_NAME_BYTES} bytes.`;
  return (
    rules.some((rule) => rule.name === name) && `This camera already has a rule called “${name}”.`
  );
}

/** Why the server would refuse it beside the camera's `rules`, or false. */
export function problemWith({ kind, name, labels, points }, { rules, isTracked }) {
  return (
    (kind !== 'mask' &&
      !isTracked &&
      'This camera has track=false, and only tracks can be counted.') ||
    (rules.length >= MOST_RULES && `A camera may have at most ${MOST_RULES} rules.`) ||
    shapeProblem(kind, points) ||
    nameProblem(name, rules) ||
    (/[;"]| #/.test(labels) && 'Write labels with commas and without quotes, as in person,car.')
  );
}

export function textOf({ kind, name, labels, points }, camera) {
  // A key file unescapes its values, but not its headings.
  const entry = (key, value) => (value ? `${key}=${value.replaceAll('\\', '\\\\')}\n` : '');
  return `[${kind} ${name}]\n${entry('camera', camera)}${entry('points', points.join(';'))}${entry('labels', labels)}`;
}
