// The view and its choices live after the address's #, so that any of them can be bookmarked.

export function currentPlace() {
  const [view, ...query] = location.hash.slice(1).split('?');
  return { view, parameters: new URLSearchParams(query.join('?')) };
}

/** `path` with those of `values` that are not empty as its query. */
export function withQuery(path, values = {}) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return query ? `${path}?${query}` : path;
}

export function linkTo(view, values) {
  return withQuery(`#${view}`, values);
}

/** Changes the address, and leaves the view as it is. */
export function remember(view, values) {
  history.replaceState(null, '', linkTo(view, values));
}
