// Builds elements. A string child is always text; `rendered` is the one way in for markup.

export function h(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

// Children that are false, null or empty are left out, so that `condition && child` can be written.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// For the server's `_html` fields, in which it has escaped all text.
export function rendered(spec, markup) {
  if (!markup) return null;
  const element = Object.assign(h(spec), { innerHTML: markup });
  for (const link of element.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  }
  return element;
}

// Like `fill`, but it leaves the element alone if it has these children already, so that no focus or scrolling is lost.
export function keep(element, children) {
  const wanted = children.filter(Boolean);
  const isSame = wanted.length === element.children.length && wanted.every((one, n) => one === element.children[n]);
  return isSame ? element : fill(element, wanted);
}
