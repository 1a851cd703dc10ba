// A map for each range of scales, and the scalograms. The functions that it calls are in report/page.js.
"use strict";
function drawScalogram(scalogram, heading, element) {
  heading.textContent = `series ${scalogram.label}`;
  const power = { type: "heatmap", z: slice(scalogram.power, [0, 1]), x0: scales[0].start, dx: scales[0].step * scalogram.every, y: scalogram.scales, colorscale: "Cividis", showscale: false, hoverinfo: "skip" };
  const variance = { x: scalogram.variance, y: scalogram.scales, xaxis: "x2", mode: "lines", line: { color: colourOf(1) }, name: "" };
  const xaxis2 = { domain: [0.79, 1], title: { text: "variance" }, nticks: 3, fixedrange: true };
  const layout = { height: 240, xaxis: { ...axisOf(scales[0], false, 3), domain: [0, 0.75] }, xaxis2, yaxis: { title: "scale (samples)" } };
  plot(element, [power, variance], layout, false);
}

function drawRegionMap(id, heading, element) {
  const drawn = data.configs.find((candidate) => candidate.id === id);
  heading.textContent = drawn.title;
  drawMap(element, { ...drawn }); // a copy, so that the legend's check boxes do not apply to it
}

charts("scales", data.extra.maps, drawRegionMap);
charts("scalograms", data.extra.scalograms, drawScalogram);
