// What each picture shows: the data with findings on it, as a section, a map or a single series. See `Picture`.
"use strict";
const { scales, across, stations } = data;
const [time] = scales;
const cells = scales.map(cellCount);
const isCube = scales.length === 3;
const COLOUR_SCALES = {
  grey: [[0, "#303030"], [1, "#ffffff"]],
  greyFromZero: [[0, "#ffffff"], [1, "#303030"]], // no rain is white
  signed: [[0, "#2166ac"], [0.25, "#92c5de"], [0.5, "#f7f7f7"], [0.75, "#f4a582"], [1, "#b2182b"]],
};

// ---- The data. A `spot` is a cell of the image: its time, and one or two further indices.

const columnOf = (spot) => (isCube ? spot[1] * cells[2] + spot[2] : spot[1]);

function valueIn(image, index) {
  const level = (image.decoded ??= decode(image.levels, 2))[index];
  return level === 65535 ? null : (image.low + image.high) / 2 + (Math.sinh((level / 32767 - 1) * image.limit) * (image.high - image.low)) / 2;
}
const valueAt = (image, spot) => valueIn(image, spot[0] * (isCube ? cells[1] * cells[2] : cells[1]) + columnOf(spot));

function readValue(image, spot) {
  const value = valueAt(image, spot);
  if (value === null) return `${image.title}: missing`;
  const size = Math.max(image.high - image.low, Math.abs(value - (image.low + image.high) / 2));
  return `${image.title}: ${rounded(value, size / 200)}`;
}

const placeLines = (spot, axes) => axes.map((axis) => `${scales[axis].title}: ${labelOf(scales[axis], spot[axis])}`);

// A matrix over two axes, with any third cut at `slice`.
function over([up, along], slice, valueOf) {
  const spot = [...slice];
  return range(cells[up]).map((i) => range(cells[along]).map((j) => ((spot[up] = i), (spot[along] = j), valueOf(spot))));
}

function heatmap(z, [up, along], more) {
  const [x, y] = [scales[along], scales[up]];
  return { type: "heatmap", z, x0: middleOf(x, 0), dx: x.step * x.stride, y0: middleOf(y, 0), dy: y.step * y.stride, ...more };
}

const colourBar = (title, more) => ({ thickness: 10, outlinewidth: 0, ypad: 0, title: { text: literal(title), side: "right" }, ...more });

function background(image, axes, slice, isGrey) {
  const coloured = image.low === -image.high ? COLOUR_SCALES.signed : "Cividis";
  const colorscale = isGrey ? COLOUR_SCALES[image.low === 0 ? "greyFromZero" : "grey"] : coloured;
  return heatmap(over(axes, slice, (spot) => valueAt(image, spot)), axes, { zmin: image.low, zmax: image.high, colorscale, colorbar: colourBar(image.title) });
}

// ---- The findings. Each run is a column of the image, with a start, a stop and a pick in the data's own times.

function runsOf(mark) {
  if (!mark.byColumn) {
    const numbers = decode(mark.runs, mark.runBytes);
    mark.byColumn = new Map();
    for (let i = 0; i < numbers.length; i += 4) {
      if (!mark.byColumn.has(numbers[i])) mark.byColumn.set(numbers[i], []);
      mark.byColumn.get(numbers[i]).push({ start: numbers[i + 1], stop: numbers[i + 2], pick: numbers[i + 3] });
    }
  }
  return mark.byColumn;
}

const covers = (mark, spot) => runsOf(mark).get(columnOf(spot))?.some((run) => run.start < (spot[0] + 1) * time.stride && run.stop > spot[0] * time.stride) ?? false;
const arrivalAt = (mark, spot) => runsOf(mark).get(columnOf(spot))?.[0].start ?? null;
const timeLabel = (place) => (time.labels ? `${time.stride > 1 ? "about " : ""}${time.labels[Math.floor(place / time.stride)]}` : rounded(at(time, place), Math.abs(time.step) / 500));

// The edges between the cells of a mask and those outside it, as lines that run as far as they can.
function outline(mask, [up, along]) {
  const [x, y] = [[], []];
  const trace = (lines, length, differs, push) => {
    for (let line = 0; line <= lines; line++) {
      for (let i = 0, start = -1; i <= length; i++) {
        const isEdge = i < length && differs(line, i);
        if (isEdge && start < 0) start = i;
        if (!isEdge && start >= 0) push(line, start, i), (start = -1);
      }
    }
  };
  const segment = (i0, j0, i1, j1) => (x.push(edgeOf(scales[along], j0), edgeOf(scales[along], j1), null), y.push(edgeOf(scales[up], i0), edgeOf(scales[up], i1), null));
  trace(cells[up], cells[along], (i, j) => !mask[i]?.[j] !== !mask[i - 1]?.[j], (i, from, to) => segment(i, from, i, to));
  trace(cells[along], cells[up], (j, i) => !mask[i][j] !== !mask[i][j - 1], (j, from, to) => segment(from, j, to, j));
  return { x, y, mode: "lines" };
}

function picks(mark, axes, slice) {
  const space = axes.find((axis) => axis);
  const spot = [...slice];
  const points = range(cells[space]).flatMap((cell) => ((spot[space] = cell), (runsOf(mark).get(columnOf(spot)) ?? []).map((run) => [middleOf(scales[space], cell), at(time, run.pick)])));
  const [places, times] = [0, 1].map((i) => points.map((point) => point[i]));
  return { ...(axes[0] ? { x: times, y: places } : { x: places, y: times }), mode: "markers" };
}

const legendEntry = (name, color, more) => ({ x: [null], y: [null], mode: "lines", name: literal(name), showlegend: true, line: { color, width: 4 }, ...more });

// `shown` is a list of {mark, colour, isChosen}. A finding with picks is outlined only while it is the chosen one.
function markTraces(shown, axes, slice) {
  const traces = [...shown].reverse().flatMap(({ mark, colour, isChosen }) => {
    const hasPicks = mark.hasPicks && axes.includes(0);
    const own = hasPicks ? [{ ...picks(mark, axes, slice), marker: { color: colour, size: cells[axes.find((axis) => axis)] > 150 ? 3.5 : 6 }, meta: [mark.name, "picks"] }] : [];
    if (hasPicks && !isChosen) return own;
    const edges = outline(over(axes, slice, (spot) => covers(mark, spot)), axes);
    const line = { color: colour, width: hasPicks ? 1 : 2, dash: mark.boxed ? "dot" : "solid" };
    return [{ ...edges, line: { color: "white", width: line.width + 1.5 }, opacity: 0.7 }, { ...edges, line, meta: [mark.name, "outline"] }, ...own];
  });
  return [...traces, ...originTraces(shown, axes, slice), ...shown.map(({ mark, colour }) => legendEntry(mark.name, colour))];
}

// What the findings were compared with, such as the query of a search.
function originsOf(shown) {
  const origins = new Map(shown.filter(({ mark }) => mark.origin).map(({ mark }) => [String(mark.origin), mark.origin]));
  return [...origins.values()].map(([series, start, length]) => {
    const places = isCube ? [Math.floor(series / scales[2].count), series % scales[2].count] : [series];
    const column = columnOf([0, ...places.map((place, i) => Math.floor(place / scales[i + 1].stride))]);
    return { name: "the query", series, byColumn: new Map([[column, [{ start, stop: start + length }]]]) };
  });
}

function originTraces(shown, axes, slice) {
  return originsOf(shown).map((origin, i) => {
    const edges = outline(over(axes, slice, (spot) => covers(origin, spot)), axes);
    return { ...edges, line: { color: "black", width: 2, dash: "dot" }, name: origin.name, showlegend: !i, meta: [origin.name, "outline"] };
  });
}

const namesAt = (shown, spot) => [...shown.map(({ mark }) => mark), ...originsOf(shown)].filter((mark) => covers(mark, spot)).map((mark) => mark.name);

// ---- Scenes

const coast = () => (data.map?.coast[0]?.length ? [{ x: data.map.coast[0], y: data.map.coast[1], mode: "lines", line: { color: "#5b5348", width: 1 }, meta: ["coast"] }] : []);

// The ranges and height with which a map keeps its proportions.
function mapLayout(width, zoom, titles) {
  const { x_range: x, y_range: y, ratio } = data.map;
  const [left, right, bottom, top] = [...(zoom?.x ?? x), ...(zoom?.y ?? y)];
  const room = width - 130;
  const height = clamp((room * (top - bottom) * ratio) / (right - left), 110, 440);
  const perPixel = Math.max((right - left) / room, ((top - bottom) * ratio) / height);
  const around = (low, high, size) => [(low + high - size) / 2, (low + high + size) / 2];
  const axis = (title, ends) => ({ title, range: ends, showgrid: false, ticks: "outside", showline: true, mirror: true, linecolor: "#b4bbc2" });
  return { height, xaxis: axis(titles[0], around(left, right, perPixel * room)), yaxis: axis(titles[1], around(bottom, top, (perPixel * height) / ratio)) };
}

// A scene of the image's cells over two axes.
function gridScene(axes, slice, width, zoom, { title, traces, read, firstSpot }) {
  const [up, along] = axes.map((axis) => scales[axis]);
  const isMap = !axes.includes(0);
  const height = isMap ? clamp(((width - 130) * cells[axes[0]]) / cells[axes[1]], 160, 320) : clamp(0.5 * width, 240, isCube || stations ? 300 : 480);
  const ends = (scale, isDown) => [edgeOf(scale, 0), edgeOf(scale, cellCount(scale))].sort((a, b) => (isDown ? b - a : a - b));
  const plain = { height, xaxis: axisOf(along, zoom?.x ?? ends(along), width - 150, true), yaxis: axisOf(up, zoom?.y ?? ends(up, !axes[0]), height) };
  const spotOf = (i, j) => Object.assign([...slice], { [axes[0]]: clamp(i, 0, cells[axes[0]] - 1), [axes[1]]: clamp(j, 0, cells[axes[1]] - 1) });
  const onSlice = (spot) => spotOf(spot[axes[0]], spot[axes[1]]);
  return {
    title,
    traces: isMap ? [...traces, ...coast()] : traces,
    layout: { ...(isMap && data.map ? mapLayout(width, zoom, [along.title, up.title]) : plain), plot_bgcolor: data.missing },
    firstSpot: onSlice(firstSpot),
    read: (spot) => read(onSlice(spot)),
    pointOf: (spot) => [middleOf(along, spot[axes[1]]), middleOf(up, spot[axes[0]])],
    move: (spot, dx, dy) => spotOf(spot[axes[0]] + dy * Math.sign(up.step), spot[axes[1]] + dx * Math.sign(along.step)),
    spotAt(x, y) {
      const [i, j] = [cellAt(up, y), cellAt(along, x)];
      return i >= 0 && j >= 0 && i < cells[axes[0]] && j < cells[axes[1]] ? spotOf(i, j) : null;
    },
  };
}

// `view` has the findings that are `shown`, the `chosen` one if any, the `image`, the `slice`, a `title` and `isGrey`.
function dataScene(view, axes, width, zoom) {
  const { shown, image, slice } = view;
  const cut = range(scales.length).find((axis) => !axes.includes(axis));
  const title = cut === undefined ? view.title : `${view.title}. At ${cut || !data.isDated ? `${scales[cut].title} ` : ""}${labelOf(scales[cut], slice[cut])}`;
  const traces = [background(image, axes, slice, view.isGrey), ...markTraces(shown, axes, slice)];
  const read = (spot) => [...namesAt(shown, spot), ...placeLines(spot, [...range(scales.length).slice(1), 0]), readValue(image, spot)];
  return gridScene(axes, slice, width, zoom, { title, traces, read, firstSpot: view.middle });
}

function arrivalScale(times) {
  const [low, high] = [times.reduce((a, b) => Math.min(a, b)), times.reduce((a, b) => Math.max(a, b))];
  const tickvals = [...new Set(range(4).map((i) => Math.round(low + ((high - low) * i) / 3)))];
  const colorbar = colourBar("", { title: { text: literal(data.isDated ? "arrival" : `arrival, ${time.title}`), side: "top" }, tickvals, ticktext: tickvals.map((place) => literal(timeLabel(place))) });
  return { low: low - 0.5, high: high + 0.5, colorbar };
}

function arrivalScene(view, width, zoom) {
  const [mark, axes] = [view.chosen, [3 - across, across]];
  const { low, high, colorbar } = arrivalScale([...runsOf(mark).values()].map((runs) => runs[0].start));
  const hasData = over(axes, view.slice, (spot) => (valueAt(view.image, spot) === null ? null : 0));
  const traces = [
    heatmap(hasData, axes, { colorscale: [[0, "white"], [1, "white"]], showscale: false }),
    heatmap(over(axes, view.slice, (spot) => arrivalAt(mark, spot)), axes, { zmin: low, zmax: high, colorscale: "Viridis", colorbar, meta: [mark.name, "arrival"] }),
  ];
  const read = (spot) => [...placeLines(spot, [1, 2]), arrivalAt(mark, spot) === null ? `not in ${mark.name}` : `${mark.name} arrives: ${timeLabel(arrivalAt(mark, spot))}`];
  return gridScene(axes, view.slice, width, zoom, { title: `${view.title}. Where it is, and when it arrives`, traces, read, firstSpot: view.middle });
}

// Findings of whole series on a cube's map. A place in several has their colours in turn.
function footprintScene(view, width, zoom) {
  const [{ shown }, axes] = [view, [3 - across, across]];
  const isLeftOut = (spot) => view.leftOut.has(spot[1] * scales[1].stride * scales[2].count + spot[2] * scales[2].stride);
  const numbersAt = (spot) => range(shown.length).filter((i) => runsOf(shown[i].mark).has(columnOf(spot)));
  const z = over(axes, view.slice, (spot) => {
    const numbers = numbersAt(spot);
    return numbers.length ? numbers[(spot[1] + spot[2]) % numbers.length] + 1.5 : isLeftOut(spot) ? null : 0.5;
  });
  const colours = ["#d5dae0", ...shown.map(({ colour }) => colour)];
  const colorscale = colours.flatMap((colour, i) => [[i / colours.length, colour], [(i + 1) / colours.length, colour]]);
  const legend = [...shown.map(({ mark, colour }) => legendEntry(mark.name, colour)), legendEntry(view.chosen ? "not in it" : "in none", colours[0]), ...(view.leftOut.size ? [legendEntry("left out", data.missing)] : [])];
  const traces = [heatmap(z, axes, { zmin: 0, zmax: colours.length, colorscale, showscale: false }), ...legend];
  const read = (spot) => [...numbersAt(spot).map((i) => shown[i].mark.name), isLeftOut(spot) && "left out", ...placeLines(spot, [1, 2])];
  return gridScene(axes, view.slice, width, zoom, { title: view.title, traces, read, firstSpot: view.middle });
}

function arrivalsOf(mark) {
  const numbers = decode(mark.arrivals, 4);
  return (mark.byStation ??= new Map(range(numbers.length / 2).map((i) => [numbers[2 * i], numbers[2 * i + 1]])));
}

const SYMBOLS = ["circle", "square", "diamond", "triangle-up"]; // used when the colours start to repeat

function stationScene(view, width, zoom) {
  const [x, y] = [stations.x ?? stations.coordinates[0], stations.coordinates[1]];
  const dots = (members, marker, more) => ({ x: members.map((s) => x[s]), y: members.map((s) => y[s]), mode: "markers", marker, showlegend: members.length > 0, ...more });
  const [seen, size] = [x.map(() => 0), x.length > 2000 ? 4 : 9];
  const findings = view.shown.map(({ mark, colour, number }) => {
    const members = [...arrivalsOf(mark).keys()].filter((s) => seen[s] < 3);
    const rings = members.map((s) => seen[s]++); // a station in several findings gets a ring for the next two
    const named = { name: literal(mark.name), meta: [mark.name, "stations"] };
    if (view.chosen && !data.wholeSeries && members.length) {
      const times = members.map((s) => arrivalsOf(mark).get(s));
      const { low, high, colorbar } = arrivalScale(times);
      return dots(members, { color: times, cmin: low, cmax: high, colorscale: "Viridis", colorbar, size }, named);
    }
    const symbol = SYMBOLS[Math.floor(number / data.colours.length) % SYMBOLS.length];
    return dots(members, { color: colour, size: rings.map((n) => size + 4 * n), symbol: rings.map((n) => symbol + (n ? "-open" : "")), opacity: 1, line: { width: 1.5, color: colour } }, named);
  });
  const others = range(x.length).filter((s) => !seen[s]);
  const traces = [
    ...coast(),
    dots(others.filter((s) => !view.leftOut.has(s)), { color: "#b4bbc2", size: size - 3 }, { name: view.chosen ? "not in it" : "in none" }),
    dots(others.filter((s) => view.leftOut.has(s)), { color: "#7b848d", size: size - 2, symbol: "x-thin-open" }, { name: "left out" }),
    ...findings,
    dots(originsOf(view.shown).map((origin) => origin.series), { color: "black", size: 18, symbol: "star-open" }, { name: "the query" }),
  ];
  const about = ({ mark }, s) => arrivalsOf(mark).has(s) && (data.wholeSeries ? mark.name : `${mark.name} arrives: ${timeLabel(arrivalsOf(mark).get(s))}`);
  return {
    title: view.chosen && !data.wholeSeries ? `${view.title}. Where it is, and when it arrives` : view.title,
    traces,
    layout: mapLayout(width, zoom, stations.names),
    firstSpot: Math.min(view.middle[1] * scales[1].stride, x.length - 1),
    read: (s) => [stations.labels[s], ...stations.names.map((name, i) => `${name}: ${stations.coordinates[i][s]}`), ...view.shown.map((one) => about(one, s)), view.leftOut.has(s) && "left out"],
    pointOf: (s) => [x[s], y[s]],
    move: (s, dx, dy) => clamp(s + dx + dy, 0, x.length - 1),
    spotAt(px, py, [xPerPixel, yPerPixel]) {
      const distances = x.map((_, s) => (x[s] === null ? Infinity : Math.hypot((x[s] - px) / xPerPixel, (y[s] - py) / yPerPixel)));
      const nearest = distances.reduce((best, distance, s) => (distance < distances[best] ? s : best), 0);
      return distances[nearest] < 20 ? nearest : null;
    },
  };
}

function curveScene(view, width, zoom) {
  const { image, shown } = view;
  const curve = (isShown, more) => ({ y: range(cells[0]).map((i) => (isShown([i, 0]) ? valueAt(image, [i, 0]) : null)), x0: middleOf(time, 0), dx: time.step * time.stride, mode: "lines", ...more });
  const over = (mark, color, more) => curve((spot) => covers(mark, spot), { mode: time.stride > 1 ? "lines+markers" : "lines", marker: { size: 4 }, line: { color, width: 2, ...more }, name: literal(mark.name), showlegend: true, meta: [mark.name, "curve"] });
  const traces = [curve(() => true, { line: { color: "#9aa3ab", width: 1 } }), ...shown.map(({ mark, colour }) => over(mark, colour)), ...originsOf(shown).map((origin) => over(origin, "black", { dash: "dot" }))];
  const spotOf = (cell) => [clamp(cell, 0, cells[0] - 1), 0];
  const margin = (image.high - image.low) / 20;
  return {
    title: view.title,
    traces,
    layout: { height: 300, xaxis: axisOf(time, zoom?.x, width - 80, true), yaxis: { title: image.title, range: zoom?.y ?? [image.low - margin, image.high + margin] } },
    firstSpot: view.middle,
    read: (spot) => [...namesAt(shown, spot), ...placeLines(spot, [0]), readValue(image, spot)],
    pointOf: (spot) => [middleOf(time, spot[0]), valueAt(image, spot) ?? image.low],
    move: (spot, dx, dy) => spotOf(spot[0] + dx + dy),
    spotAt: (x) => spotOf(cellAt(time, x)),
  };
}
