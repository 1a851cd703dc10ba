// The list of findings, and the pictures that follow it. An analysis's own script runs after this one.
"use strict";
const state = { listing: data.listings[0], number: -1, slice: scales.map(() => 0) }; // number -1 shows all findings
const MAX_TOGETHER = data.wholeSeries ? 40 : data.colours.length;

// What the scenes draw for a listing, with one finding chosen or none.
function viewOf(listing, number, slice) {
  const chosen = listing.marks[number];
  const image = data.images[(chosen ?? listing).image];
  const isGrey = byId("palette").value === "grey";
  const all = listing.marks.map((mark, i) => ({ mark, number: i, colour: colourOf(i), isChosen: i === number }));
  const alone = { ...all[number], ...(!isGrey && !data.wholeSeries && scales[1].count > 1 && { colour: "black" }) };
  const shown = chosen ? [alone] : all.slice(0, MAX_TOGETHER).filter(({ mark }) => mark.image === listing.image);
  const title = chosen ? `${chosen.name}: ${chosen.what[0]}` : shown.length < all.length ? `The first ${shown.length} findings` : listing.marks.length ? "All the findings" : "The data";
  const middle = (chosen ?? listing.marks[0])?.middle ?? scales.map(() => 0);
  return { shown, chosen, image, slice, isGrey, title, middle, leftOut: new Set(decode(listing.leftOut ?? "", 4)) };
}
const currentView = () => viewOf(state.listing, state.number, state.slice);

const pictures = [];

// `axes` are those of the data that it shows. `cut` is the one that its slider moves along.
function addPicture(scene, { axes, cut, isShown = () => true }) {
  const picture = Object.assign(new Picture(byId("views"), (width, zoom) => scene(currentView(), width, zoom)), { axes, cut, isShown });
  if (cut !== undefined) {
    const label = add(picture.controls, "label", scales[cut].title);
    picture.controls.prepend(label);
    picture.slider = add(label, "input", "", { type: "range", max: cells[cut] - 1, autocomplete: "off" });
    picture.caption = add(label, "small");
    picture.slider.oninput = () => ((state.slice[cut] = +picture.slider.value), drawPicture(picture));
  }
  pictures.push(picture);
}

function drawPicture(picture) {
  picture.box.hidden = !picture.isShown();
  if (picture.box.hidden) return;
  if (picture.slider) {
    picture.slider.value = state.slice[picture.cut];
    picture.slider.ariaValueText = picture.caption.textContent = labelOf(scales[picture.cut], state.slice[picture.cut]);
  }
  picture.draw();
}

function addPictures() {
  const addData = (axes, cut) => addPicture((view, width, zoom) => dataScene(view, axes, width, zoom), { axes, cut });
  const mapAxes = [3 - across, across];
  if (stations) addPicture(stationScene, {});
  if (isCube && data.wholeSeries) addPicture(footprintScene, { axes: mapAxes });
  else if (isCube) {
    addData(mapAxes, 0);
    addPicture(arrivalScene, { axes: mapAxes, isShown: () => state.number >= 0 });
    addData([0, across], 3 - across);
  } else if (scales[1].count === 1) addPicture(curveScene, { axes: [1, 0] });
  else if (!stations || !data.wholeSeries) addData(data.timeDown ? [0, 1] : [1, 0]);
}

// The ranges of a picture that hold the chosen finding, with some room around it.
function zoomOnto(mark, picture) {
  const padded = (values, least, ends) => {
    const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const pad = Math.max((high - low) / 8, least);
    const inside = [Math.max(low - pad, Math.min(...ends)), Math.min(high + pad, Math.max(...ends))];
    return ends[0] < ends[1] ? inside : inside.reverse();
  };
  const [x, y] = [picture.ends("xaxis"), picture.ends("yaxis")];
  if (!picture.axes) {
    const points = [...arrivalsOf(mark).keys()].map(picture.scene.pointOf);
    return { x: padded(points.map((point) => point[0]), (x[1] - x[0]) / 20, x), y: padded(points.map((point) => point[1]), (y[1] - y[0]) / 20, y) };
  }
  const spots = [...runsOf(mark)].flatMap(([column, runs]) =>
    [runs[0].start, runs.at(-1).stop - 1].map((place) => [Math.floor(place / time.stride), ...(isCube ? [Math.floor(column / cells[2]), column % cells[2]] : [column])]),
  );
  const along = (axis, ends) => padded(spots.map((spot) => middleOf(scales[axis], spot[axis])), 4 * Math.abs(scales[axis].step) * scales[axis].stride, ends);
  return { x: along(picture.axes[1], x), y: scales[1].count > 1 ? along(picture.axes[0], y) : y };
}

function setZoomed(isZoomed) {
  state.isZoomed = isZoomed;
  byId("zoom").textContent = isZoomed ? "Show all the data" : "Zoom to the finding";
  for (const picture of pictures) {
    picture.zoom = undefined;
    drawPicture(picture);
    if (isZoomed && picture.isShown()) picture.zoomTo(zoomOnto(state.listing.marks[state.number], picture));
  }
}

function drawDetails() {
  const [details, { listing, number }] = [emptied("details"), state];
  const mark = listing.marks[number];
  if (!mark) return;
  const again = range(listing.marks.length).filter((i) => mark.kind !== null && i !== number && listing.marks[i].kind === mark.kind);
  const [shape, recurrences] = [mark.windows.length || mark.pattern, again.length].map((isNeeded) => isNeeded && add(details, "div"));
  if (recurrences) {
    add(recurrences, "h3", "It recurs, in much the same place");
    again.forEach((i) => add(recurrences, "button", `${listing.marks[i].name}: ${listing.marks[i].when}`, { type: "button", onclick: () => choose(listing, i) }));
  }
  if (!shape) return;
  add(shape, "h3", `Its shape${mark.pattern ? ", in black" : ""}${mark.windows.length ? `${mark.pattern ? ", and" : ":"} the values at ${mark.windows.length === 1 ? "its place" : `${mark.windows.length} of its places`}` : ""}`);
  const line = (y, style) => ({ y, dx: mark.window_step * data.timeStep.size, mode: y.length > 1 ? "lines" : "markers", hoverinfo: "skip", ...style });
  const traces = mark.windows.map((y) => line(y, { opacity: 0.5, line: { color: colourOf(number), width: 1.2 } }));
  if (mark.pattern) traces.push(line(mark.pattern, { line: { color: "black", width: 2 } }));
  plot(add(shape, "div", "", { id: "shape" }), traces, { height: 200, xaxis: { title: `${data.timeStep.unit} from its start` }, yaxis: { title: data.images[mark.image].title } }, false);
}

function drawList() {
  const [list, { listing }] = [emptied("list"), state];
  byId("summary").textContent = listing.sentences.join(" ");
  byId("list-heading").textContent = listing.heading;
  byId("list-part").hidden = byId("save-list").hidden = !listing.marks.length;
  byId("answer").style.display = listing.marks.length ? "" : "block";
  const row = (number) => add(list, "button", "", { type: "button", value: number, onclick: () => choose(listing, number) });
  if (listing.marks.length > 1) add(row(-1), "b", "Show them together");
  listing.marks.forEach((mark, i) => {
    const button = row(i);
    button.style.borderLeftColor = colourOf(i);
    if (mark.significance) add(button, "em", mark.significance, { className: `verdict ${mark.significance.replace(" ", "-")}` });
    add(button, "b", `${mark.name}: ${mark.what[0]}`);
    for (const words of [mark.where, mark.when]) if (words) add(button, "span", words);
    add(button, "small", mark.what.slice(1).join("; "));
  });
}

function drawSensitivity([curve, measure], heading, element) {
  heading.textContent = measure;
  const color = curve.values.map((_, i) => colourOf(+(i !== curve.current)));
  const bars = { type: "bar", x: curve.values.map(literal), y: curve.totals[measure], marker: { color }, hovertemplate: "%{y:,}<extra></extra>" };
  plot(element, [bars], { height: 170, xaxis: { title: curve.key, type: "category" } }, false);
}

// On a map, findings at different times would hide each other, so it opens on the first alone.
const firstChoice = (listing) => (listing.marks.length === 1 || (listing.marks.length && (isCube || stations) && !data.wholeSeries) ? 0 : -1);

function choose(listing, number = firstChoice(listing)) {
  const isNewListing = listing !== state.listing || !byId("list").children.length;
  Object.assign(state, { listing, number });
  state.slice = [...currentView().middle];
  history.replaceState(null, "", `#${listing.id}/${number + 1}`); // so that Back returns to this very picture
  byId("config").value = listing.id;
  byId("zoom").hidden = number < 0;
  if (isNewListing) {
    drawList();
    const measures = Object.keys(listing.sensitivity[0]?.totals ?? {});
    charts("sensitivity", listing.sensitivity.flatMap((curve) => measures.map((measure) => [curve, measure])), drawSensitivity);
  }
  for (const button of byId("list").children) button.ariaPressed = +button.value === number;
  pictures.forEach((picture) => (picture.spot = undefined));
  setZoomed(state.isZoomed && number >= 0);
  drawDetails();
}

function chooseFromAddress() {
  const [id, number] = location.hash.slice(1).split("/");
  const listing = data.listings.find((one) => one.id === id);
  choose(listing ?? data.listings[0], listing && (number === "0" || listing.marks[number - 1]) ? number - 1 : undefined);
}

const byTitle = (a, b) => (b.id === "stable") - (a.id === "stable") || a.title.localeCompare(b.title, "en", { numeric: true });
[...data.listings].sort(byTitle).forEach((listing) => add(byId("config"), "option", listing.title, { value: listing.id }));
byId("config").onchange = () => choose(data.listings.find((listing) => listing.id === byId("config").value));
byId("palette").value = data.isDated && isCube ? "colour" : "grey";
byId("palette").onchange = () => pictures.forEach(drawPicture);
byId("palette-label").hidden = scales[1].count === 1 || (data.wholeSeries && Boolean(isCube || stations));
byId("zoom").onclick = () => setZoomed(!state.isZoomed);
byId("save-list").onclick = () => download("findings.csv", URL.createObjectURL(new Blob([`\ufeff${state.listing.csv}\n`], { type: "text/csv" })));
redrawsByPart.set("views", () => (pictures.forEach(drawPicture), drawDetails()));
addEventListener("hashchange", chooseFromAddress);
addEventListener("pageshow", () => (byId("config").value = state.listing.id));
addPictures();
chooseFromAddress();
