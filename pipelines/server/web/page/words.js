// Numbers, times and events as people say them.

export const number = (value) => value.toLocaleString();
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function bytes(count) {
  const [unit, size] = count >= 2 ** 30 ? ['GB', 2 ** 30] : ['MB', 2 ** 20];
  return `${(count / size).toLocaleString([], { maximumFractionDigits: 1 })} ${unit}`;
}

export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** In local time, and with its date unless that is today. */
export function moment(text) {
  const date = new Date(text);
  const time = date.toLocaleTimeString();
  return date.toDateString() === new Date().toDateString()
    ? time
    : `${date.toLocaleDateString([], { day: 'numeric', month: 'short' })}, ${time}`;
}

export function sentenceFor({ type, label, rule }) {
  const deed =
    {
      appear: 'appeared',
      disappear: 'disappeared',
      cross: `crossed ${rule}`,
      enter: `entered ${rule}`,
      exit: `left ${rule}`,
      loiter: `is loitering in ${rule}`,
      crowd: `made a crowd in ${rule}`,
      sound: 'was heard',
    }[type] ?? type;
  return `${capitalised(label ?? 'something')} ${deed}`;
}
