// The view of one gene.

import { activityOf, data, edges, label, levelsOf, passing } from "data.js";
import { count, element, fullName, heading, key } from "elements.js";
import { drawNeighbourhood } from "graphs.js";
import { clear } from "plots.js";
import { drawProfile } from "profiles.js";
import { edgeColumns, geneColumn, table } from "tables.js";

const [LEAST_REGULATORS, LEAST_TARGETS, MAX_DRAWN, MAX_CHOICES] = [5, 10, 15, 30];

function showEdges(parent, gene, own, cut) {
  const incoming = passing(own.incoming, cut, LEAST_REGULATORS);
  const outgoing = passing(own.outgoing, cut, LEAST_TARGETS);
  if (!incoming.length && !outgoing.length) return parent.append(key("It has no edges."));
  drawNeighbourhood(parent, gene, incoming.slice(0, MAX_DRAWN), outgoing.slice(0, MAX_DRAWN));
  const lists = [
    ["regulator", incoming],
    ["target", outgoing],
  ].map(([end, some]) => {
    const title = `${count(some.filter((edge) => !edge.lead).length, end)} above the cut`;
    const listed = some.length ? table(`${end}s`, edgeColumns(end), some) : "";
    return element("div", {}, element("h3", {}, title), listed);
  });
  parent.append(element("div", { className: "columns" }, ...lists));
}

function showProfile(parent, gene) {
  const levels = levelsOf(gene);
  if (levels) return drawProfile(parent, levels, `${label(gene)}: ${data.axis}`);
  const why = data.unmeasured.includes(gene) ? "was not measured" : "did not fit in this page";
  parent.append(key(`The profile of ${label(gene)} ${why}.`));
}

function showProfiles(parent, gene, neighbours) {
  parent.append(heading("Profiles"));
  showProfile(parent, gene);
  const forecast = data.future.time.length ? " Dashes are the forecast, with a 95% interval." : "";
  parent.append(key(`Dots are samples, and lines join the means of replicates.${forecast}`));
  if (!neighbours.length) return;
  const options = neighbours.map((other) => element("option", { value: other }, label(other)));
  const [choice, second] = [element("select", {}, ...options), element("div", {})];
  choice.onchange = () => showProfile(clear(second), Number(choice.value));
  parent.append(element("label", {}, "Compare with ", choice), second);
  choice.onchange();
}

function showActivity(parent, gene) {
  parent.append(heading("Activity"));
  const activity = activityOf(gene);
  if (activity) drawProfile(parent, activity, "activity (standard deviations)");
  const how = activity
    ? "Read from its targets in the prior, and from its own level."
    : "Without known targets, its own level above is all that shows its activity.";
  parent.append(key(how));
}

function showKnockout(parent, gene) {
  parent.append(heading("Predicted knockout"));
  const changes = data.screen?.[gene];
  const command = "The command skgenenet knockout gives every gene's change and its uncertainty.";
  if (!changes) return parent.append(key(`It was not simulated for this page. ${command}`));
  if (!changes.length) return parent.append(key(`No other gene is predicted to move. ${command}`));
  const columns = [
    geneColumn("gene", (row) => row[0]),
    { title: "log2 fold change", value: (row) => row[1], digits: 2 },
  ];
  parent.append(
    table("knockout", columns, changes),
    key(`Changes are averaged over the likely networks, so doubt shrinks them. ${command}`),
  );
}

/** Fill the view, and return the function that draws its edges at a cut. */
export function showGene(view, gene) {
  const own = edges.filter((edge) => edge.target === gene || edge.regulator === gene);
  const incoming = own.filter((edge) => edge.target === gene);
  const outgoing = own.filter((edge) => edge.regulator === gene);
  const others = own.map((edge) => (edge.target === gene ? edge.regulator : edge.target));
  const atCut = element("div", {});
  const why = data.excluded[gene];
  view.append(element("h1", {}, fullName(gene)), why ? key(`Not modelled: ${why}.`) : "", atCut);
  showProfiles(view, gene, [...new Set(others)].slice(0, MAX_CHOICES));
  if (data.expectedTargets[gene] !== null) {
    showActivity(view, gene);
    showKnockout(view, gene);
  }
  return (cut) => showEdges(clear(atCut), gene, { incoming, outgoing }, cut);
}
