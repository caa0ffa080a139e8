// Asks the server, and says so when it cannot be reached.

const PATIENCE_MS = 20_000;
const RETRY_MS = 2000;

/** The server has answered, and its message says what is wrong. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Under any prefix that a proxy has added, and without a login that the address may hold. */
export function urlOf(path) {
  return new URL(path.replace(/^\//, ''), location.origin + location.pathname).href;
}

function showTrouble(text) {
  const banner = document.getElementById('trouble');
  if (banner.textContent !== text) banner.textContent = text;
  document.body.classList.toggle('stale', Boolean(text));
}

async function fetchJson(path, signal) {
  const attempt = new AbortController();
  const giveUp = () => attempt.abort();
  const timer = setTimeout(giveUp, PATIENCE_MS);
  signal.addEventListener('abort', giveUp);
  try {
    const response = await fetch(urlOf(path), { signal: attempt.signal });
    // What is not JSON, such as a proxy's page of errors, throws here.
    return { response, body: response.status === 204 ? null : await response.json() };
  } catch (error) {
    if (!signal.aborted)
      showTrouble('The server cannot be reached, so what you see is not current. Trying again…');
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
}

/** The JSON at `path`, or null if there is nothing new. */
export async function ask(path, signal) {
  signal.throwIfAborted();
  const { response, body } = await fetchJson(path, signal);
  signal.throwIfAborted();
  showTrouble([401, 403, 429].includes(response.status) ? `The server says: ${body.error}` : '');
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function untilVisible() {
  return (
    document.hidden &&
    new Promise((resolve) => {
      document.addEventListener('visibilitychange', resolve, { once: true });
    })
  );
}

/** Runs `task` every `ms` until `signal` aborts, but not while the page is hidden. */
export async function poll(task, ms, signal, onRefusal = () => {}) {
  while (!signal.aborted) {
    const pause = sleep(ms);
    try {
      await task();
      await pause;
    } catch (error) {
      if (error instanceof Refusal) onRefusal(error);
      else if (!signal.aborted && !document.body.classList.contains('stale')) reportError(error);
      await sleep(RETRY_MS);
    }
    await untilVisible();
  }
}

/** Returns a function that gives a new signal each time, and aborts the one before. */
export function successiveSignals(signal) {
  let current = new AbortController();
  signal.addEventListener('abort', () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    return current.signal;
  };
}
