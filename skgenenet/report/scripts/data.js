// The results, as report/content.py packs them. A gene is its place in `data.names`.

export const data = JSON.parse(document.getElementById("data").textContent);
const GAP = 255;

function unpack(text, Type) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = characters.charCodeAt(k);
  return new Type(bytes.buffer);
}

/** Return a function from a gene to its values in a packed table, or to null. */
function rowReader(table) {
  const genes = unpack(table.genes, Int32Array);
  const [low, step] = [table.low, table.step].map((text) => unpack(text, Float32Array));
  const codes = unpack(table.codes, Uint8Array);
  const width = codes.length / genes.length;
  return (gene) => {
    const row = genes.indexOf(gene);
    if (row < 0) return null;
    const own = codes.subarray(row * width, (row + 1) * width);
    return Array.from(own, (code) => (code === GAP ? null : low[row] + code * step[row]));
  };
}

export const levelsOf = rowReader(data.levels);
export const activityOf = rowReader(data.activities);

const [regulator, target] = ["regulator", "target"].map((x) => unpack(data.edges[x], Int32Array));
const [inhibits, prior] = ["inhibits", "prior"].map((x) => unpack(data.edges[x], Uint8Array));

/** The edges, most probable first. */
export const edges = Array.from(unpack(data.edges.probability, Float32Array), (probability, k) => ({
  regulator: regulator[k],
  target: target[k],
  probability,
  inhibits: inhibits[k] === 1,
  prior: prior[k] === 1,
}));
export const hasPrior = prior.includes(1);

/** Return the sorted edges that pass the cut, filled up to `least` with the best of the others. */
export function passing(sorted, cut, least = 0) {
  const end = sorted.findIndex((edge) => edge.probability < Math.fround(cut));
  const accepted = end < 0 ? sorted : sorted.slice(0, end);
  const leads = sorted.slice(accepted.length, least).map((edge) => ({ ...edge, lead: true }));
  return accepted.concat(leads);
}

export const label = (gene) => data.symbols[gene] || data.names[gene];
// JSON spells out any character that a URL cannot hold.
export const address = (gene) => `#${encodeURIComponent(JSON.stringify(data.names[gene]))}`;
