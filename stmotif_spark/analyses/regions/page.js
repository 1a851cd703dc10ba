// A map for each range of scales, and the scalograms. The functions that it calls are in report/page*.js.
"use strict";
function drawScalogram(scalogram, heading, element) {
  heading.textContent = `series ${scalogram.label}`;
  const [rows, columns] = scalogram.power.shape;
  const z = range(rows).map((i) => range(columns).map((j) => valueIn(scalogram.power, i * columns + j)));
  const power = { type: "heatmap", z, zmin: 0, zmax: scalogram.power.high, x0: time.start, dx: time.step * scalogram.every, y: scalogram.scales, colorscale: "Cividis", showscale: false, hoverinfo: "skip" };
  const variance = { x: scalogram.variance, y: scalogram.scales, xaxis: "x2", mode: "lines", line: { color: colourOf(1) }, name: "" };
  const xaxis2 = { domain: [0.79, 1], title: { text: "variance" }, nticks: 3, fixedrange: true };
  const layout = { height: 240, xaxis: { ...axisOf(time, undefined, 250, true), domain: [0, 0.75] }, xaxis2, yaxis: { title: "scale (samples)" } };
  plot(element, [power, variance], layout, false);
}

function drawRegionMap(id, heading, element) {
  const listing = data.listings.find((candidate) => candidate.id === id);
  const view = { ...viewOf(listing, -1, scales.map(() => 0)), title: listing.title };
  new Picture(element, (width, zoom) => (isCube ? footprintScene : stationScene)(view, width, zoom)).draw();
}

charts("scales", (isCube || stations) && data.extra.maps.length > 1 ? data.extra.maps : [], drawRegionMap);
charts("scalograms", data.extra.scalograms, drawScalogram);
