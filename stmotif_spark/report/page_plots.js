// The page's building blocks: small charts, and pictures that can be read by mouse, touch or keyboard.
// Users' text goes into the page only through textContent, or into a plot through `literal`.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const literal = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const range = (n) => Array.from({ length: n }, (_, i) => i);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const colourOf = (i) => data.colours[i % data.colours.length];

function decode(text, bytes) {
  const buffer = Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer;
  return bytes === 2 ? new Uint16Array(buffer) : new Uint32Array(buffer);
}

// A number without the digits that are finer than `resolution`.
const rounded = (value, resolution) => String(+(+value.toFixed(clamp(-Math.floor(Math.log10(resolution)), 0, 100))).toPrecision(12));

function add(parent, tag, text, properties = {}) {
  const element = Object.assign(parent.appendChild(document.createElement(tag)), properties);
  if (text) element.textContent = text;
  return element;
}

function emptied(id) {
  byId(id).querySelectorAll(".js-plotly-plot").forEach(Plotly.purge);
  byId(id).replaceChildren();
  return byId(id);
}

function download(name, href) {
  const link = add(document.body, "a", "", { download: name, href });
  link.click();
  link.remove();
}

// ---- Axes. A scale's `cell` is an index of the image, and its `place` an index of the data.

const at = (scale, place) => scale.start + scale.step * place;
const cellCount = (scale) => Math.ceil(scale.count / scale.stride);
const edgeOf = (scale, cell) => at(scale, cell * scale.stride - 0.5);
const middleOf = (scale, cell) => (edgeOf(scale, cell) + edgeOf(scale, cell + 1)) / 2;
const cellAt = (scale, value) => Math.floor(((value - scale.start) / scale.step + 0.5) / scale.stride);
const labelOf = (scale, cell) => scale.labels?.[cell] ?? rounded(at(scale, cell * scale.stride), Math.abs(scale.step) / 500);

// An axis whose labels are not evenly spaced numbers gets as many of them as fit.
function axisOf(scale, ends, pixels, isHorizontal) {
  ends ??= [edgeOf(scale, 0), edgeOf(scale, cellCount(scale))];
  const axis = { title: scale.title, range: ends, showgrid: false, ticks: "outside" };
  if (scale.is_numeric) return axis;
  const [low, high] = ends.map((end) => clamp(cellAt(scale, end), 0, cellCount(scale) - 1)).sort((a, b) => a - b);
  const shown = (label) => (label.length > 24 ? `${label.slice(0, 23)}…` : label);
  const room = isHorizontal ? 30 + 7.5 * shown(scale.labels[low]).length : 24;
  const step = Math.ceil((high - low + 1) / Math.max(Math.floor(pixels / room), 1));
  const cells = range(Math.ceil((high - low + 1) / step)).map((i) => low + i * step + (step >> 1)).filter((cell) => cell <= high);
  return { ...axis, tickangle: 0, tickvals: cells.map((cell) => middleOf(scale, cell)), ticktext: cells.map((cell) => literal(shown(scale.labels[cell]))) };
}

// ---- Charts

function plot(element, traces, layout, isZoomable) {
  for (const name of ["xaxis", "yaxis"]) {
    layout[name] = { automargin: true, zeroline: false, fixedrange: !isZoomable, ...layout[name] };
    if (typeof layout[name].title === "string") layout[name].title = { text: literal(layout[name].title), standoff: 6 };
  }
  const base = { width: element.parentNode.clientWidth, margin: { l: 10, r: 10, t: 8, b: 10 }, showlegend: false, font: { size: 12 } };
  const dragmode = isZoomable && matchMedia("(pointer: fine)").matches && "zoom"; // a swipe must scroll the page
  return Plotly.react(element, traces, { ...base, dragmode, ...layout }, { displayModeBar: false, doubleClick: false, showTips: false });
}

const redrawsByPart = new Map(); // each is called again when the window changes its width

function charts(id, items, draw) {
  const redraw = () => {
    const parent = emptied(id);
    byId(`${id}-part`).hidden = !items.length;
    items.map((item) => [item, add(parent, "div")]).forEach(([item, cell], i) => draw(item, add(cell, "h3"), add(cell, "div"), i));
  };
  redrawsByPart.set(id, redraw);
  redraw();
}

let drawnWidth = document.body.clientWidth;
new ResizeObserver(() => {
  if (drawnWidth === document.body.clientWidth) return;
  drawnWidth = document.body.clientWidth;
  requestAnimationFrame(() => redrawsByPart.forEach((redraw) => redraw()));
}).observe(document.body);

// ---- Pictures

function showTip(lines, x, y) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.textContent = lines.filter(Boolean).join("\n");
  tip.style.left = `${clamp(x + 14, 4, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${y + 14 + tip.offsetHeight < innerHeight ? Math.max(y + 14, 4) : Math.max(Math.min(y, innerHeight) - 14 - tip.offsetHeight, 4)}px`;
}
document.addEventListener("pointerdown", () => showTip(null), true);

function wrapped(text, width) {
  const lines = [""];
  for (const word of text.split(" ")) {
    if (lines.at(-1) && (lines.at(-1) + word).length * 7.2 > width) lines.push("");
    lines[lines.length - 1] += `${word} `;
  }
  return lines.map((line) => literal(line.trim()));
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// `describe(width, zoom)` gives what to draw now: its `title`, `traces` and `layout`, and how to read it. A *spot* is a
// cell or a station: `spotAt(x, y)` finds one, `pointOf(spot)` places it, `move(spot, dx, dy)` gives the next one,
// `read(spot)` the lines of its tip, and `firstSpot` is where the keyboard starts.
class Picture {
  constructor(parent, describe) {
    this.describe = describe;
    this.box = add(parent, "div", "", { className: "view" });
    this.frame = add(this.box, "div", "", { className: "frame", tabIndex: 0, role: "application" });
    this.element = add(this.frame, "div");
    this.cursor = add(this.frame, "div", "", { className: "cursor", hidden: true });
    this.controls = add(this.box, "div", "", { className: "controls" });
    add(this.controls, "button", "Save the picture", { type: "button", onclick: () => this.save() });
    this.frame.onpointermove = (event) => event.pointerType === "mouse" && this.point(event);
    this.frame.onpointerleave = (event) => event.pointerType === "mouse" && showTip(null);
    this.frame.addEventListener("pointerup", (event) => this.point(event), true);
    this.frame.onkeydown = (event) => this.press(event);
    this.frame.onblur = () => ((this.cursor.hidden = true), showTip(null));
  }

  draw() {
    const width = this.frame.clientWidth;
    const isNew = !this.scene;
    const { title, traces, layout } = (this.scene = this.describe(width, this.zoom));
    const lines = wrapped(title, width - 16);
    const named = traces.filter((trace) => trace.showlegend);
    const legendHeight = named.length && 22 * Math.ceil(named.length / Math.max(Math.floor((width - 40) / (60 + 7 * Math.max(...named.map((trace) => trace.name.length)))), 1));
    const margin = { l: 10, r: 10, t: 10 + 18 * lines.length, b: 48 + legendHeight };
    const legend = { orientation: "h", yref: "container", y: 0, yanchor: "bottom", itemclick: false, itemdoubleclick: false };
    const heading = { text: lines.join("<br>"), x: 0, xref: "container", y: 1, yref: "container", yanchor: "top", pad: { t: lines.length > 1 ? 16 : 6, l: 4 }, font: { size: 13 } };
    this.frame.ariaLabel = `${title}. The arrow keys move from place to place.`;
    this.cursor.hidden = true;
    const shown = traces.map((trace) => ({ showlegend: false, ...trace }));
    plot(this.element, shown, { ...layout, height: layout.height + margin.t + margin.b, margin, title: heading, legend, showlegend: true, hovermode: false }, true);
    if (!isNew) return;
    this.element.on("plotly_relayout", (change) => {
      if (Object.keys(change).some((name) => name.includes(".range["))) this.zoomTo({ x: this.ends("xaxis"), y: this.ends("yaxis") });
    });
    this.element.on("plotly_doubleclick", () => this.zoomTo(undefined));
    this.frame.ondblclick = () => this.zoomTo(undefined);
  }

  zoomTo(zoom) {
    this.zoom = zoom;
    this.draw();
  }

  ends(axis) {
    return [...this.element.layout[axis].range];
  }

  area() {
    return this.element.querySelector(".nsewdrag").getBoundingClientRect();
  }

  point({ clientX, clientY }) {
    const [area, [left, right], [bottom, top]] = [this.area(), this.ends("xaxis"), this.ends("yaxis")];
    const [u, v] = [(clientX - area.left) / area.width, (area.bottom - clientY) / area.height];
    const pixel = [Math.abs(right - left) / area.width, Math.abs(top - bottom) / area.height];
    const spot = u >= 0 && u <= 1 && v >= 0 && v <= 1 ? this.scene.spotAt(left + u * (right - left), bottom + v * (top - bottom), pixel) : null;
    this.spot = spot ?? this.spot;
    showTip(spot !== null && this.scene.read(spot), clientX, clientY);
  }

  press(event) {
    if (event.key === "Escape") return this.frame.onblur();
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [[left, right], [bottom, top]] = [this.ends("xaxis"), this.ends("yaxis")];
    const [dx, dy] = ARROWS[event.key].map((step) => step * (event.shiftKey ? 10 : 1));
    this.spot = this.spot === undefined ? this.scene.firstSpot : this.scene.move(this.spot, dx * Math.sign(right - left), dy * Math.sign(top - bottom));
    const [[x, y], area, frame] = [this.scene.pointOf(this.spot), this.area(), this.frame.getBoundingClientRect()];
    const across = area.left + clamp((x - left) / (right - left), 0, 1) * area.width;
    const down = area.bottom - clamp((y - bottom) / (top - bottom), 0, 1) * area.height;
    Object.assign(this.cursor.style, { left: `${across - frame.left}px`, top: `${down - frame.top}px` });
    this.cursor.hidden = false;
    showTip(this.scene.read(this.spot), across, down);
  }

  async save() {
    const { width, height } = this.element.layout;
    const source = { text: literal(data.name), xref: "paper", yref: "paper", x: 1, y: 0, xanchor: "right", yanchor: "top", yshift: -32, showarrow: false, font: { size: 9 } };
    const figure = { data: this.element.data, layout: { ...this.element.layout, annotations: [source] } };
    download("picture.png", await Plotly.toImage(figure, { format: "png", width, height, scale: 2 }));
  }
}
