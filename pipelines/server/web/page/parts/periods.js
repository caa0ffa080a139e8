// The hours or days of a chart, in the viewer's time zone.

const HOUR_MS = 3_600_000;

/** The server counts by the hours of UTC, which in some zones begin at half past. */
export function lastHours(count) {
  const newest = Math.floor(Date.now() / HOUR_MS) * HOUR_MS;
  return Array.from({ length: count }, (_, index) => {
    const start = new Date(newest - (count - 1 - index) * HOUR_MS);
    const time = { hour: 'numeric', minute: '2-digit' };
    return {
      start,
      label: start.toLocaleTimeString([], start.getMinutes() ? time : { hour: 'numeric' }),
      title: `${start.toLocaleString([], { weekday: 'short', ...time })} to ${new Date(+start + HOUR_MS).toLocaleTimeString([], time)}`,
    };
  });
}

/** By the calendar, since a day may have 23 or 25 hours. */
export function lastDays(count) {
  const now = new Date();
  return Array.from({ length: count }, (_, index) => {
    const start = new Date(now.getFullYear(), now.getMonth(), now.getDate() - (count - 1 - index));
    const date = { day: 'numeric', month: 'short' };
    return {
      start,
      label: start.toLocaleDateString([], date),
      title: start.toLocaleDateString([], { weekday: 'short', ...date }),
    };
  });
}
