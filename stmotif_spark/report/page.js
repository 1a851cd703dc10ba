// Draws what page_data.py computed. An analysis's own script runs after this one, and may call its functions.
// Users' text goes into the page only through textContent, or through `literal`.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const { scales, strides, across, stations } = data;
const byId = (id) => document.getElementById(id);
const literal = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const bytes = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
const numbers = (text) => Array.from(new Uint32Array(bytes(text).buffer));
const range = (n) => Array.from({ length: n }, (_, i) => i);
const short = (n) => String(Number.isInteger(n) ? n : +n.toPrecision(6));
const colourOf = (i) => data.colours[i % data.colours.length];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up"]; // used when the colours start to repeat
const hidden = new Set();
let config = data.configs[0];
let sliceAt = [0, 0, 0]; // where a cube is sliced, in image cells

function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  if (text !== undefined) element.textContent = text;
  return element;
}

function emptied(id) {
  byId(id).querySelectorAll(".js-plotly-plot").forEach(Plotly.purge);
  byId(id).replaceChildren();
  return byId(id);
}

function plot(element, traces, layout, interactive) {
  const base = { margin: { l: 10, r: 10, t: interactive ? 24 : 8, b: 10 }, showlegend: false, font: { size: 12 }, uirevision: 1 };
  for (const name of ["xaxis", "yaxis"]) {
    layout[name] = { automargin: true, zeroline: false, fixedrange: !interactive, ...layout[name] };
    if (typeof layout[name].title === "string") layout[name].title = { text: literal(layout[name].title), standoff: 6 };
  }
  const buttons = [["zoom2d", "pan2d", "resetScale2d", "toImage"]];
  const options = { responsive: true, displaylogo: false, modeBarButtons: buttons, displayModeBar: interactive && "hover" };
  Plotly.react(element, traces, { ...base, ...layout }, options);
}

// An axis whose labels are not evenly spaced numbers is drawn by position, with ticks that follow the zoom.
const at = (scale, place) => scale.start + scale.step * place;
const placeOf = (scale, value) => Math.min(Math.max(Math.round((value - scale.start) / scale.step), 0), scale.count - 1);
const labelOf = (scale, place) => (scale.labels ? scale.labels[Math.floor(place / scale.every)] : short(at(scale, place)));

function ticks(scale, ends, most) {
  const [low, high] = ends.map((end) => placeOf(scale, end)).sort((a, b) => a - b);
  const step = Math.ceil((high - low + 1) / most / scale.every) * scale.every;
  const tickvals = range(most).map((i) => Math.ceil(low / scale.every) * scale.every + i * step).filter((p) => p <= high);
  return { tickvals, ticktext: tickvals.map((place) => literal(labelOf(scale, place))) };
}

function axisOf(scale, down, most) {
  const ends = [at(scale, -0.5), at(scale, scale.count - 0.5)].sort((a, b) => (down ? b - a : a - b));
  return { title: scale.title, range: ends, showgrid: false, ticks: "outside", ...(scale.labels && ticks(scale, ends, most)) };
}

function picture(element, traces, up, over, height, down, explain) {
  const most = { xaxis: Math.max(2, Math.floor(element.clientWidth / 150)), yaxis: Math.floor(height / 34) };
  const layout = { height, plot_bgcolor: up ? data.missing : "white", hovermode: "closest", hoverdistance: 6 };
  layout.xaxis = axisOf(over, false, most.xaxis);
  if (up) layout.yaxis = axisOf(up, down, most.yaxis);
  const first = !element.data;
  plot(element, traces, layout, true);
  element.explain = explain;
  if (!first) return;
  element.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((name) => name.endsWith("tickvals"))) return;
    for (const [name, scale] of [["xaxis", over], ["yaxis", up]]) {
      if (!scale || !scale.labels) continue;
      const found = ticks(scale, element.layout[name].range, most[name]);
      Plotly.relayout(element, { [`${name}.tickvals`]: found.tickvals, [`${name}.ticktext`]: found.ticktext });
    }
  });
  withTip(element, (point) => {
    const where = [[over, point.x], [up, point.y]].filter(([scale]) => scale);
    const lines = where.map(([scale, value]) => `${scale.title}: ${labelOf(scale, placeOf(scale, value))}`);
    const value = up ? point.z : point.y;
    if (typeof value === "number") lines.push(`value: about ${+value.toPrecision(3)}`);
    return [point.data.meta, ...(element.explain ? element.explain(point) : []), ...lines];
  });
}

function withTip(element, describe) {
  const tip = byId("tip");
  element.on("plotly_hover", ({ points, event }) => {
    tip.textContent = describe(points[0]).filter(Boolean).join("\n");
    tip.hidden = false;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${event.clientY + 14}px`;
  });
  element.on("plotly_unhover", () => (tip.hidden = true));
}

// The image over two axes (up, across), with any third cut at `sliceAt`.
function slice(image, axes) {
  image.decoded ??= bytes(image.levels);
  const steps = image.shape.map((_, i) => image.shape.slice(i + 1).reduce((a, b) => a * b, 1));
  const origin = steps.reduce((sum, step, i) => sum + (axes.includes(i) ? 0 : sliceAt[i] * step), 0);
  return range(image.shape[axes[0]]).map((i) =>
    range(image.shape[axes[1]]).map((j) => {
      const level = image.decoded[origin + i * steps[axes[0]] + j * steps[axes[1]]];
      return level === 255 ? null : image.low + (level / 254) * (image.high - image.low);
    }),
  );
}

function heatmap(z, [up, over]) {
  const origin = (axis) => at(scales[axis], (strides[axis] - 1) / 2);
  const step = (axis) => scales[axis].step * strides[axis];
  return { type: "heatmap", z, x0: origin(over), dx: step(over), y0: origin(up), dy: step(up), hoverinfo: "none" };
}

function background(image, axes) {
  const grey = image.low === 0 ? [[0, "#ffffff"], [1, "#303030"]] : [[0, "#303030"], [1, "#ffffff"]]; // no rain is white
  const colorscale = byId("palette").value === "grey" ? grey : image.low === -image.high ? "RdBu" : "Cividis";
  const colorbar = { thickness: 10, outlinewidth: 0, title: { text: literal(image.title), side: "right" } };
  return { ...heatmap(slice(image, axes), axes), zmin: image.low, zmax: image.high, colorscale, colorbar };
}

const visible = (drawn) => drawn.marks.map((mark, i) => [mark, colourOf(i)]).filter((_, i) => drawn !== config || !hidden.has(i));

function drawLine(element, drawn) {
  const [time, space] = scales;
  const image = data.images[drawn.image];
  const curve = space.count === 1 && slice(image, [1, 0])[0];
  const thickness = Math.min(Math.max((0.7 * (data.timeDown ? element.clientWidth : 380)) / space.count, 2.5), 10);
  const traces = visible(drawn).reverse().map(([mark, color]) => {
    const lengths = numbers(mark.lengths);
    const places = numbers(mark.positions).map((position, i) => [Math.floor(position / time.count), position % time.count, lengths[i] ?? mark.length]);
    let points = places.flatMap(([s, t, length]) => [[s, t - 0.4], [s, t + length - 0.6], null]);
    if (mark.boxed) {
      const [[s0, t0], [s1, t1]] = [places[0], [places[1][0], places[1][1] + mark.length - 1]];
      points = [[s0, t0], [s1, t0], [s1, t1], [s0, t1], [s0, t0]];
    }
    if (curve) {
      const cells = (length) => Math.ceil(length / strides[0]) + (strides[0] > 1);
      const covered = (t, length) => range(cells(length)).map((i) => Math.floor(t / strides[0]) + i).map((i) => [curve[i], i * strides[0]]);
      points = places.flatMap(([, t, length]) => [...covered(t, length), null]);
    }
    const times = points.map((point) => point && at(time, point[1]));
    const others = points.map((point) => point && (curve ? point[0] : at(space, point[0])));
    const [x, y] = data.timeDown && !curve ? [others, times] : [times, others];
    return { x, y, mode: "lines", line: { color, width: curve || mark.boxed ? 2 : thickness }, meta: mark.name, hoverinfo: "none" };
  });
  if (curve) {
    const all = { y: curve, x0: time.start, dx: time.step * strides[0], line: { color: "#9aa3ab", width: 1 }, hoverinfo: "none" };
    return picture(element, [all, ...traces], null, time, 380);
  }
  const axes = data.timeDown ? [0, 1] : [1, 0];
  const height = Math.min(stations ? 380 : 560, Math.max(0.62 * element.clientWidth, 300));
  picture(element, [background(image, axes), ...traces], scales[axes[0]], scales[axes[1]], height, data.timeDown);
}

function drawCube(element, drawn, name) {
  const axes = [name === "map" ? 3 - across : 0, across];
  const image = data.images[drawn.image];
  const [rows, columns] = axes.map((axis) => image.shape[axis]);
  const now = (mark) => name !== "map" || (mark.during[0] <= sliceAt[0] && sliceAt[0] <= mark.during[1]);
  const marks = visible(drawn).filter(([mark]) => now(mark)).map(([mark, colour]) => [mark, colour, bytes(mark[name])]);
  const covering = (i, j) => marks.filter(([, , bits]) => bits[(i * columns + j) >> 3] & (128 >> ((i * columns + j) & 7)));
  // Where findings overlap the best is on top; where findings of whole series do, their colours alternate.
  const z = range(rows).map((i) => range(columns).map((j) => {
    const found = covering(i, j);
    return found.length ? marks.indexOf(found[data.wholeSeries ? (i + j) % found.length : 0]) + 0.5 : null;
  }));
  const colorscale = marks.flatMap(([, colour], i) => [[i / marks.length, colour], [(i + 1) / marks.length, colour]]);
  const overlay = { ...heatmap(z, axes), zmin: 0, zmax: marks.length, colorscale, showscale: false, opacity: 0.7, hoverinfo: "skip" };
  const height = Math.min(Math.max((element.clientWidth * rows) / columns, name === "map" ? 200 : 340), 380);
  const explain = ({ pointNumber: [i, j] }) => covering(i, j).map(([mark]) => mark.name);
  const traces = [background(image, axes), ...(marks.length ? [overlay] : [])];
  picture(element, traces, scales[axes[0]], scales[across], height, name !== "map", explain);
}

function drawStations(element, drawn) {
  const [x, y] = stations.map((axis) => axis.values);
  const seen = x.map(() => 0);
  const traces = visible(drawn).map(([mark, color]) => {
    const members = numbers(mark.stations).filter((s) => seen[s] < 3);
    const rings = members.map((s) => seen[s]++); // a station in several findings gets a ring for the next two
    const symbol = SYMBOLS[Math.floor(drawn.marks.indexOf(mark) / data.colours.length) % SYMBOLS.length];
    const marker = { color, size: rings.map((n) => 8 + 4 * n), symbol: rings.map((n) => symbol + (n ? "-open" : "")), opacity: 1, line: { width: 1.5, color } };
    return { x: members.map((s) => x[s]), y: members.map((s) => y[s]), mode: "markers", marker, hoverinfo: "skip" };
  });
  const all = { x, y, mode: "markers", marker: { color: "#b4bbc2", size: 6 }, hoverinfo: "none" };
  const stretch = /^lat/i.test(stations[1].title) ? 1 / Math.cos((y.reduce((a, b) => a + b) / y.length) * (Math.PI / 180)) : 1;
  const first = !element.data;
  plot(element, [all, ...traces], { height: 400, xaxis: { title: stations[0].title }, yaxis: { title: stations[1].title, scaleanchor: "x", scaleratio: stretch } }, true);
  element.drawnConfig = drawn;
  if (!first) return;
  withTip(element, ({ pointNumber: s }) => [
    `${scales[1].title}: ${labelOf(scales[1], s)}`,
    ...stations.map((axis) => `${axis.title}: ${short(axis.values[s])}`),
    ...visible(element.drawnConfig).filter(([mark]) => numbers(mark.stations).includes(s)).map(([mark]) => mark.name),
  ]);
}

const drawMap = (element, drawn) => (scales.length === 3 ? drawCube(element, drawn, "map") : (stations ? drawStations : drawLine)(element, drawn));

const redraws = [];
function addView(draw, cut) {
  const element = add(byId("views"), "div");
  if (cut !== undefined) {
    const label = add(add(byId("views"), "div"), "label");
    label.parentNode.className = "controls";
    const slider = Object.assign(add(label, "input"), { type: "range", max: data.images[0].shape[cut] - 1 });
    const caption = add(label, "small");
    slider.oninput = () => ((sliceAt[cut] = +slider.value), drawViews());
    redraws.push(() => {
      slider.value = sliceAt[cut];
      caption.textContent = `${scales[cut].title} ${labelOf(scales[cut], sliceAt[cut] * strides[cut])}, with ${cut ? "the findings at any" : "the findings then under way"}`;
    });
  }
  redraws.push(() => draw(element, config));
}
const drawViews = () => redraws.forEach((redraw) => redraw());

function charts(id, items, draw) {
  const parent = emptied(id);
  byId(`${id}-part`).hidden = !items.length;
  items.map((item) => [item, add(parent, "div")]).forEach(([item, cell], i) => draw(item, add(cell, "h3"), add(cell, "div"), i));
}

function drawShape([mark, color], heading, element) {
  heading.textContent = mark.name;
  const line = (y, style) => ({ y, dx: (mark.length - 1) / Math.max(y.length - 1, 1), mode: y.length > 1 ? "lines" : "markers", hoverinfo: "skip", ...style });
  const traces = mark.windows.map((y) => line(y, { opacity: 0.55, line: { color, width: 1.2 } }));
  if (mark.pattern) traces.push(line(mark.pattern, { line: { color: "black", width: 2 } }));
  plot(element, traces, { height: 160, xaxis: { title: "sample", ...(mark.length < 8 && { dtick: 1 }) } }, false);
}

function drawSensitivity([curve, measure], heading, element) {
  heading.textContent = measure;
  const color = curve.values.map((_, i) => colourOf(+(i !== curve.current)));
  const bars = { type: "bar", x: curve.values, y: curve.totals[measure], marker: { color }, hovertemplate: "%{y:,}<extra></extra>" };
  plot(element, [bars], { height: 170, xaxis: { title: curve.key, type: "category" } }, false);
}

function drawLegend() {
  const legend = emptied("legend");
  if (!config.marks.length) add(legend, "p", "This configuration found nothing.");
  config.marks.forEach((mark, i) => {
    if (mark.kind !== config.marks[i - 1]?.kind) add(legend, "h3", mark.kind);
    const label = add(legend, "label");
    const box = Object.assign(add(label, "input"), { type: "checkbox", checked: true });
    box.onchange = () => (box.checked ? hidden.delete(i) : hidden.add(i), drawViews());
    const symbol = stations ? ["", " ■", " ◆", " ▲"][Math.floor(i / data.colours.length) % SYMBOLS.length] : "";
    add(label, "b", mark.name + symbol).style.borderColor = colourOf(i);
    add(label, "small", mark.facts);
  });
}

function choose(drawn) {
  config = drawn;
  hidden.clear();
  sliceAt = strides.map((stride, axis) => Math.floor((config.marks[0]?.middle?.[axis] ?? 0) / stride));
  drawLegend();
  drawViews();
  charts("shapes", visible(config).filter(([mark]) => mark.windows.length), drawShape);
  const measures = Object.keys(config.sensitivity[0]?.totals ?? {});
  charts("sensitivity", config.sensitivity.flatMap((curve) => measures.map((measure) => [curve, measure])), drawSensitivity);
}

if (scales.length === 3) {
  addView(drawMap, 0);
  addView((element, drawn) => drawCube(element, drawn, "section"), 3 - across);
} else {
  if (!stations || !data.wholeSeries) addView(drawLine);
  if (stations) addView(drawStations);
}
const inOrder = [...data.configs].sort((a, b) => a.title.localeCompare(b.title, "en", { numeric: true }));
inOrder.forEach((drawn) => Object.assign(add(byId("config"), "option", drawn.title), { value: drawn.id, selected: drawn === config }));
byId("config").onchange = () => choose(data.configs.find((drawn) => drawn.id === byId("config").value));
byId("palette").onchange = drawViews;
choose(config);
