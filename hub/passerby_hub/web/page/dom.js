// Builds elements. Text only ever goes in as text, so a camera's name cannot become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.entries(value).forEach((rule) => element.style.setProperty(...rule));
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button.primary", {href}, "Open")` */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return fill(element, attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A click handler that ignores a double click's second half, which may land on the next card. */
export const onSingleClick = (action) => (click) => click.detail > 1 || action();

/** Changes an element's children, and hands the focus on to a control with the same `data-focus`. */
function keepingFocus(parent, change) {
  const focus = parent.contains(document.activeElement) && document.activeElement.dataset.focus;
  change();
  if (focus) parent.querySelector(`[data-focus="${focus}"]`)?.focus({ preventScroll: true });
}

export function show(parent, ...children) {
  const wanted = present(children);
  if (
    wanted.length === parent.childNodes.length &&
    wanted.every((child, at) => child === parent.childNodes[at])
  )
    return;
  keepingFocus(parent, () => parent.replaceChildren(...wanted));
}

const kind = (node) => `${node.nodeName} ${node.getAttribute?.("class")} ${node.dataset?.focus}`;

/** Makes `old` look like `fresh`, and keeps each element that both have, with its listeners. */
function patch(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE)
    return void (old.data === fresh.data || (old.data = fresh.data));
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the user unfolded it
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    if (name === "checked") old.checked = fresh.checked;
  }
  const children = [...fresh.childNodes];
  children.forEach((child, at) => {
    const twin = [...old.childNodes].slice(at).find((node) => kind(node) === kind(child));
    if (!twin) return void old.insertBefore(child, old.childNodes[at]);
    while (old.childNodes[at] !== twin) old.childNodes[at].remove();
    patch(twin, child);
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

/**
 * Like `show`, but an item keeps its element while its key is the same, so that pictures do not
 * blink and a click that is under way lands. Its listeners stay too: they must rest on the key.
 */
export function showList(parent, items, draw, keyOf = null) {
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  const wanted = items.map((item) => {
    const key = keyOf ? keyOf(item) : JSON.stringify(item);
    if (!old.has(key)) return Object.assign(draw(item), { key });
    if (keyOf) patch(old.get(key), draw(item));
    return old.get(key);
  });
  keepingFocus(parent, () => {
    for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
    wanted.forEach((child, at) => {
      if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at]);
    });
  });
  return parent;
}
