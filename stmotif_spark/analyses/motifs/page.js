// The charts of the section on `alphabet: auto`. The functions that it calls are in report/page_plots.js.
"use strict";
function drawAlphabet(curve, heading, element) {
  heading.textContent = `alphabet: auto chose ${curve.alphabet}`;
  const chosen = curve.errors.map((_, i) => i + 1 === curve.alphabet);
  const marker = { color: chosen.map((is) => colourOf(+!is)), size: chosen.map((is) => (is ? 12 : 6)), opacity: 1 };
  const traces = [{ y: curve.spline, mode: "lines", line: { color: "#9aa3ab" } }, { y: curve.errors, mode: "markers", marker }];
  const layout = { height: 260, xaxis: { title: "alphabet" }, yaxis: { title: "mean squared error" } };
  plot(element, traces.map((trace) => ({ ...trace, x0: 1, name: "" })), layout, false);
}

charts("alphabets", data.extra.alphabets, drawAlphabet);
