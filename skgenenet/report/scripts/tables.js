// Tables that sort and download. A column has a `title`, a `value` for each row, and is of
// genes, of numbers with so many `digits`, or of text.

import { data, hasPrior, label } from "data.js";
import { count, element, link } from "elements.js";

const MORE_ROWS = 100;
const hasSymbols = data.symbols.some(Boolean);

export const geneColumn = (title, value) => ({ title, value, isGene: true });

export function edgeColumns(...ends) {
  return [
    ...ends.map((end) => geneColumn(end, (edge) => edge[end])),
    { title: "effect", value: (edge) => (edge.inhibits ? "inhibits" : "activates") },
    { title: "probability", value: (edge) => edge.probability, digits: 2 },
    ...(hasPrior ? [{ title: "source", value: (edge) => (edge.prior ? "prior" : "new") }] : []),
  ];
}

/** Write text as `write_table` does, so that no spreadsheet runs it as a formula. */
function fileCell(value) {
  if (typeof value !== "string") return value === null ? "" : Number(value.toPrecision(6));
  const text = /^'*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /["\t\r\n,;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, columns, rows) {
  const fields = columns.flatMap(({ title, value, isGene }) => {
    if (!isGene) return [[title, value]];
    const symbol = [`${title}_symbol`, (row) => data.symbols[value(row)]];
    return [[title, (row) => data.names[value(row)]], ...(hasSymbols ? [symbol] : [])];
  });
  const cells = rows.map((row) => fields.map(([, value]) => value(row)));
  const lines = [fields.map(([title]) => title), ...cells].map((x) => x.map(fileCell).join("\t"));
  const file = new Blob([`${lines.join("\n")}\n`], { type: "text/tab-separated-values" });
  element("a", { href: URL.createObjectURL(file), download: `${name}.tsv` }).click();
}

function cell(tag, column, content) {
  return element(tag, { className: "digits" in column ? "number" : "" }, content);
}

function shown(column, row) {
  const value = column.value(row);
  if (column.isGene) return link(value);
  return "digits" in column ? (value?.toFixed(column.digits) ?? "") : value;
}

function sorted(rows, column, direction) {
  const text = (row) => (column.isGene ? label(column.value(row)) : column.value(row));
  const { compare } = new Intl.Collator("en", { numeric: true });
  const ascending =
    "digits" in column
      ? (a, b) => column.value(a) - column.value(b)
      : (a, b) => compare(text(a), text(b));
  return [...rows].sort(direction === "ascending" ? ascending : (a, b) => ascending(b, a));
}

/** Show the first rows, and offer all as the file `name`. A row that is a `lead` is paler. */
export function table(name, columns, allRows, nShown = 10) {
  const box = element("div", { className: "table" });
  box.dataset.name = name;
  let [rows, limit, order] = [allRows, nShown, {}];

  function sortBy(column) {
    const first = "digits" in column ? "descending" : "ascending";
    const second = first === "ascending" ? "descending" : "ascending";
    const isAgain = order.column === column && order.direction === first;
    order = { column, direction: isAgain ? second : first };
    rows = sorted(allRows, column, order.direction);
    draw();
  }

  function showMore() {
    limit += MORE_ROWS;
    draw();
  }

  function draw() {
    const head = columns.map((column) => {
      const button = element("button", { onclick: () => sortBy(column) }, column.title);
      const ariaSort = order.column === column ? order.direction : null;
      return Object.assign(cell("th", column, button), { ariaSort });
    });
    const body = rows.slice(0, limit).map((row) => {
      const cells = columns.map((column) => cell("td", column, shown(column, row)));
      return element("tr", { className: row.lead ? "lead" : "" }, ...cells);
    });
    const onclick = () => download(name, columns, rows);
    const more = element("button", { onclick: showMore, hidden: rows.length <= limit }, "More");
    const save = element("button", { onclick }, `Download ${count(rows.length, "row")}`);
    box.replaceChildren(
      element(
        "table",
        {},
        element("thead", {}, element("tr", {}, ...head)),
        element("tbody", {}, ...body),
      ),
      element("p", { className: "key" }, more, " ", save),
    );
  }

  draw();
  return box;
}
