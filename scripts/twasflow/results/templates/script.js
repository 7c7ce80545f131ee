"use strict";

const collator = new Intl.Collator("en", { numeric: true });

// Missing numbers come last in either direction.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("n");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: numeric ? parseFloat(cell.dataset.value) : cell.textContent };
  });
  keyed.sort(({ key: a }, { key: b }) =>
    numeric ? isNaN(a) - isNaN(b) || sign * (a - b) || 0 : sign * collator.compare(a, b),
  );
  body.replaceChildren(...keyed.map(({ row }) => row));
}

function filter(input) {
  const target = document.getElementById(input.dataset.filters);
  const items = [...(target.tBodies?.[0] ?? target).children];
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of items) {
    const parts = [...(item.cells ?? [item.querySelector("summary")])];
    const text = parts.map((part) => part.textContent).join(" ").toLowerCase();
    item.hidden = !words.every((word) => text.includes(word));
  }
  const shown = items.filter((item) => !item.hidden).length;
  input.nextElementSibling.value = words.length ? `${shown} of ${items.length}` : "";
}

async function unpack(locus) {
  const packed = locus.dataset.packed;
  if (!locus.open || !packed) return;
  delete locus.dataset.packed;
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  locus.querySelector(".unpacked").innerHTML = await new Response(stream).text();
}

async function showLocus(hash) {
  const locus = document.getElementById(hash.slice(1));
  if (!locus?.classList.contains("locus")) return;
  locus.hidden = false;
  locus.open = true;
  await unpack(locus);
  locus.scrollIntoView();
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable th");
  if (heading) sortBy(heading);
  const link = target.closest("a[href^='#']");
  if (link) showLocus(link.hash);
});
document.addEventListener("input", ({ target }) => filter(target));
document.addEventListener("toggle", ({ target }) => unpack(target), true);
window.addEventListener("hashchange", () => showLocus(location.hash));
Promise.all([...document.querySelectorAll(".locus[open]")].map(unpack)).then(() =>
  showLocus(location.hash),
);
