// Pieces of the page. Text only ever enters it as text nodes, so no name can become markup.

import { address, data, label } from "data.js";

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const byId = (id) => document.getElementById(id);
export const heading = (text) => element("h2", {}, text);
export const key = (text) => element("p", { className: "key" }, text);
export const link = (gene, text = label(gene)) =>
  element("a", { href: address(gene), title: data.names[gene] }, text);
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const fullName = (gene) =>
  label(gene) === data.names[gene] ? label(gene) : `${label(gene)} (${data.names[gene]})`;
