// Makes elements. Strings only ever become text, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style')
      Object.entries(value).forEach(([key, each]) => element.style.setProperty(key, each));
    else if (value !== false && value !== undefined)
      element.setAttribute(name, value === true ? '' : value);
  }
  setChildren(element, children);
  return element;
}

/** `kind` is a tag and its classes, such as "p.notice". */
export function html(kind, attributes = {}, ...children) {
  const [tag, ...classes] = kind.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Leaves out what is false or missing, and moves no child that is in place, which keeps focus. */
export function setChildren(parent, ...children) {
  const wanted = children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
  const kept = new Set(wanted);
  [...parent.childNodes].filter((child) => !kept.has(child)).forEach((child) => child.remove());
  wanted.forEach((child, index) => {
    if (parent.childNodes[index] !== child)
      parent.insertBefore(child, parent.childNodes[index] ?? null);
  });
}

/** Returns a function that calls `render` only with data that differs from the last. */
export function onChange(render) {
  let last;
  return (data) => {
    const text = JSON.stringify(data);
    if (text !== last) render(data);
    last = text;
  };
}

export const percent = (fraction) => `${fraction * 100}%`;

export function notice(title, text) {
  return html('div.notice', {}, html('strong', {}, title), text && html('p', {}, text));
}
