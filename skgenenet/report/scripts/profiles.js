// One quantity in every sample: few series on top of each other, and many side by side.

import { data } from "data.js";
import { asText, axis, band, COLOURS, plot } from "plots.js";

const MAX_LABELS = 50;
const { samples, future } = data;
const rowsWhere = (table, test) => [...table.time.keys()].filter(test);
const steady = rowsWhere(samples, (row) => samples.time[row] === null);

/** The series that have times, each with its rows in order of time and its forecast's rows. */
export const courses = data.series
  .map((name, series) => ({
    name: asText(name),
    rows: rowsWhere(samples, (row) => samples.series[row] === series && samples.time[row] !== null),
    ahead: rowsWhere(future, (row) => future.series[row] === series),
  }))
  .filter((course) => course.rows.length)
  .map((course, k) => ({ ...course, colour: COLOURS[k % COLOURS.length] }));
for (const { rows } of courses) rows.sort((a, b) => samples.time[a] - samples.time[b]);
export const areFew = courses.length <= COLOURS.length;

export function sampleName(row) {
  const [name, time] = [data.series[samples.series[row]], samples.time[row]];
  const perturbed = samples.perturbed[row] ? `, ${samples.perturbed[row]} perturbed` : "";
  return asText((time === null ? name : `series ${name}, time ${time}`) + perturbed);
}

/** Return the distinct times of some rows, and the mean of the values at each. */
export function meansOverReplicates(rows, values) {
  const groups = new Map();
  for (const row of rows.filter((row) => values[row] !== null)) {
    groups.set(samples.time[row], [...(groups.get(samples.time[row]) ?? []), values[row]]);
  }
  const means = [...groups.values()].map((x) => x.reduce((a, b) => a + b) / x.length);
  return [[...groups.keys()], means];
}

function dots(rows, x, values, color) {
  const [y, text] = [rows.map((row) => values[row]), rows.map(sampleName)];
  const marker = { color, size: 5 };
  return { x, y, text, marker, mode: "markers", hoverinfo: "text", showlegend: false };
}

function courseTraces({ name, rows, ahead, colour }, k, values) {
  const [times, later] = [rows.map((x) => samples.time[x]), ahead.map((x) => future.time[x])];
  const span = (later.at(-1) ?? times.at(-1)) - times[0] || 1;
  const place = (time) => (areFew ? time : k + (0.85 * (time - times[0])) / span);
  const [distinct, means] = meansOverReplicates(rows, values);
  const line = { mode: "lines", line: { color: colour, width: 1.5 }, hoverinfo: "skip" };
  const traces = [
    { ...line, name, x: distinct.map(place), y: means },
    dots(rows, times.map(place), values, colour),
  ];
  if (values.length > samples.time.length) {
    const [mean, low, high] = [0, 1, 2].map((part) =>
      ahead.map((row) => values[samples.time.length + part * future.time.length + row]),
    );
    const [x, dashed] = [[distinct.at(-1), ...later].map(place), { color: colour, dash: "dash" }];
    const [y, lower, upper] = [mean, low, high].map((part) => [means.at(-1), ...part]);
    traces.push({ ...line, x, y, line: dashed, showlegend: false }, band(x, lower, upper, colour));
  }
  return traces.map((trace) => ({ ...trace, legendgroup: String(k) }));
}

export function drawProfile(parent, values, title) {
  const traces = courses.flatMap((course, k) => courseTraces(course, k, values));
  const share = steady.length ? Math.min(courses.length, 0.7) : 1;
  if (steady.length) {
    traces.push({ ...dots(steady, [...steady.keys()], values, "#666666"), xaxis: "x2" });
  }
  const ticks = {
    tickvals: courses.map((_, k) => k + 0.4),
    ticktext: courses.map((course) => course.name),
    showticklabels: courses.length <= MAX_LABELS,
    showgrid: false,
  };
  const inTime = areFew ? axis("time") : axis("series, each in order of time", ticks);
  plot(parent, traces, {
    showlegend: areFew && courses.length > 1,
    legend: { title: { text: "series" } },
    xaxis: { ...inTime, domain: [0, share || 1], visible: share > 0 },
    xaxis2: axis("steady states", { domain: [share && share + 0.03, 1], showticklabels: false }),
    yaxis: axis(title),
  });
}
