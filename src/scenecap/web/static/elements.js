// Builds elements. Strings only ever become text nodes, so nothing a user typed is read as HTML.

export const byId = (id) => document.getElementById(id);

function filled(made, { style = {}, on = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) made.style.setProperty(name, value);
  for (const [name, listener] of Object.entries(on)) made.addEventListener(name, listener);
  made.append(...children);
  return made;
}

export const html = (tag, properties = {}, ...children) =>
  filled(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
