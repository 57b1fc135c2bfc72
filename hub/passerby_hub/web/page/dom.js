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

/** Like `show`, but an item that has not changed keeps its element, and so its pictures. */
export function showList(parent, items, draw) {
  const old = new Map([...parent.children].map((child) => [child.drawnFrom, child]));
  const wanted = items.map((item) => {
    const drawnFrom = JSON.stringify(item);
    return old.get(drawnFrom) ?? Object.assign(draw(item), { drawnFrom });
  });
  keepingFocus(parent, () => {
    for (const child of [...parent.children]) if (!wanted.includes(child)) child.remove();
    wanted.forEach((child, at) => {
      if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at]);
    });
  });
  return parent;
}
