// Find genes by identifier or symbol, in any letter case.

import { data } from "data.js";
import { element, fullName, link } from "elements.js";

const MAX_MATCHES = 12;
const spellings = data.names.map((name, gene) =>
  [name, data.symbols[gene]].map((text) => text.toLowerCase()),
);

/** Return exact matches first, then names that start with the text, then those that hold it. */
function find(typed) {
  const text = typed.toLowerCase();
  const tests = [(x) => x === text, (x) => x.startsWith(text), (x) => x.includes(text)];
  const found = tests.flatMap((test) =>
    [...spellings.keys()].filter((gene) => spellings[gene].some(test)).slice(0, MAX_MATCHES),
  );
  return [...new Set([data.names.indexOf(typed), ...found])].filter((gene) => gene >= 0);
}

export function connectSearch(input, list) {
  input.oninput = () => {
    const text = input.value.trim();
    const links = text ? find(text).map((gene) => link(gene, fullName(gene))) : [];
    const none = text && !links.length ? [element("span", {}, "No such gene")] : [];
    list.replaceChildren(...links.slice(0, MAX_MATCHES), ...none);
  };
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") list.querySelector("a")?.click();
  });
  list.onclick = () => {
    input.value = "";
    // A link that has left the page is not followed.
    setTimeout(input.oninput);
  };
}
