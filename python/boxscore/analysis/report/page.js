// Sorting, filtering and the score slider. The page reads well without any of them.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const names = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const each of all("[aria-sort]", table)) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const keyed = [...table.tBodies[0].rows].map((row) => {
    const { dataset, textContent } = row.cells[heading.cellIndex];
    return { row, key: "value" in dataset ? parseFloat(dataset.value) : textContent };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    if (typeof a === "string") return sign * names.compare(a, b);
    // What is undefined comes last, in either direction.
    return isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : sign * (a - b);
  });
  const sorted = document.createDocumentFragment();
  for (const { row } of keyed) sorted.append(row);
  table.tBodies[0].append(sorted);
}

function filterClasses(text) {
  const rows = all("#by-class tbody tr");
  const wanted = text.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  const shown = rows.filter((row) => !row.hidden).length;
  const part = wanted ? `${shown.toLocaleString("en")} of ` : "";
  document.getElementById("shown").value = `${part}${rows.length.toLocaleString("en")} classes`;
}

// As OperatingPoint in Python: a ratio with nothing to count is 0.
function countsAt([objects, hits, wrong], stop) {
  const tp = hits[stop] ?? 0;
  const fp = wrong[stop] ?? 0;
  return {
    tp,
    fp,
    fn: objects - tp,
    precision: tp / (tp + fp || 1),
    recall: tp / (objects || 1),
    f1: (2 * tp) / (tp + fp + objects || 1),
  };
}

function connectSlider(slider) {
  const { stops, series } = JSON.parse(slider.dataset.counts);
  const cells = all("[data-series]");
  const whole = new Intl.NumberFormat("en");

  function move() {
    const stop = slider.valueAsNumber;
    const counts = series.map((each) => countsAt(each, stop));
    document.getElementById("threshold").value = stops[stop];
    slider.setAttribute("aria-valuetext", stops[stop]);
    for (const cell of cells) {
      const name = cell.dataset.count;
      const value = counts[cell.dataset.series][name];
      if (value === Number(cell.dataset.value)) continue;
      cell.dataset.value = value;
      cell.textContent = ["tp", "fp", "fn"].includes(name) ? whole.format(value) : value.toFixed(3);
    }
    for (const marker of all(".marker")) {
      const width = marker.ownerSVGElement.querySelector(".grid").getBBox().width;
      const shift = (width * (stop - marker.dataset.start)) / (stops.length - 1);
      marker.setAttribute("transform", `translate(${shift})`);
    }
  }
  slider.addEventListener("input", move);
}

for (const button of all("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
document.getElementById("filter")?.addEventListener("input", (event) => {
  filterClasses(event.target.value);
});
connectSlider(document.getElementById("score"));
