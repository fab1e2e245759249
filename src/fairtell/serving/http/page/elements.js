// Ids and sentences are strangers' text. Every node is made here, and a string only ever becomes a text node.
export function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const styled = (tag, className, ...children) => make(tag, { className }, ...children);
// Keeps right-to-left text from reordering the words around it.
export const theirs = (text) => make("bdi", {}, text);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
