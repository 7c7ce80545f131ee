"use strict";

const MOST_OTHER_GENES = 100;
const collator = new Intl.Collator("en", { numeric: true });
const all = (selector) => [...document.querySelectorAll(selector)];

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

const unpacked = new WeakMap();

function unpack(element, use) {
  if (!unpacked.has(element)) {
    const bytes = Uint8Array.from(atob(element.dataset.packed), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(element, new Response(stream).text().then(use));
  }
  return unpacked.get(element);
}

function fillLocus(locus) {
  if (!locus.open || !locus.dataset.packed) return;
  return unpack(locus, (html) => (locus.querySelector(".unpacked").innerHTML = html));
}

// A word is part of the text, a chromosome as in chr22, or a position as in 22:39,480,000.
function matches(text, word) {
  const place = /^(chr)?(\d+|x)(?::([\d,]+))?$/.exec(word);
  if (!place || !(place[1] || place[3])) return text.includes(word.replace(/^chr(?=(\d+|x):)/, ""));
  const [, chrom, start, stop] = /(?:^|\s)(\d+|x):(\d+)-(\d+)/.exec(text) ?? [];
  if (!chrom) return text.includes(word);
  const digits = place[3]?.replaceAll(",", "") ?? "";
  return chrom === place[2] && (start.startsWith(digits) || (+start <= +digits && +digits < +stop));
}

function textOf(item) {
  const parts = [...(item.cells ?? [item.querySelector("summary")])];
  return [...parts.map((part) => part.textContent), item.dataset.words ?? ""].join(" ");
}

// These rows are too many for the page, so only those that match are made.
async function listOthers(table, wanted, searching) {
  const rows = searching ? await unpack(table, JSON.parse) : [];
  const found = rows.filter((cells) => wanted(cells.join(" ")));
  const headings = table.tHead.rows[0].cells;
  table.tBodies[0].replaceChildren();
  for (const cells of found.slice(0, MOST_OTHER_GENES)) {
    const row = table.tBodies[0].insertRow();
    cells.forEach((text, column) => {
      Object.assign(row.insertCell(), { textContent: text, className: headings[column].className });
    });
    const locus = `chr${cells[2].replace(":", "_")}`;
    if (document.getElementById(locus)) {
      const link = { href: `#${locus}`, id: `gene-${cells[1]}`, textContent: cells[0] };
      row.cells[0].replaceChildren(Object.assign(document.createElement("a"), link));
    }
  }
  return [found.length, rows.length];
}

async function filter(input) {
  const query = input.value;
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = (text) => words.every((word) => matches(text.toLowerCase(), word));
  const targets = input.dataset.filters.split(" ").map((id) => document.getElementById(id));
  let [shown, total] = [0, 0];
  for (const target of targets.filter(Boolean)) {
    let counts;
    if (target.dataset.packed) {
      if (words.length) await unpack(target, JSON.parse);
      if (input.value !== query) return;
      counts = await listOthers(target, wanted, words.length);
    } else {
      const items = [...(target.tBodies?.[0] ?? target).children];
      for (const item of items) item.hidden = !wanted(textOf(item));
      counts = [items.filter((item) => !item.hidden).length, items.length];
    }
    target.closest(".searched")?.toggleAttribute("hidden", !counts[0]);
    [shown, total] = [shown + counts[0], total + counts[1]];
  }
  input.nextElementSibling.value = words.length ? `${shown} of ${total}` : "";
}

async function arrive() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.classList.contains("locus")) {
    if (target.hidden) await filter(Object.assign(all("#loci input")[0], { value: "" }));
    target.open = true;
    await fillLocus(target);
  }
  const title = target.querySelector(":scope > summary") ?? Object.assign(target, { tabIndex: -1 });
  title.focus({ preventScroll: true });
  target.scrollIntoView();
}

// What Back must bring back. Browsers restore a search box but not its table, and never the focus.
function remember(link) {
  const searches = all("input").map((input) => input.value);
  const open = all("details[id][open]").map((details) => details.id);
  history.replaceState({ searches, open, link: link.id, top: link.getBoundingClientRect().top }, "");
}

async function restore() {
  const state = history.state;
  for (const id of state?.open ?? []) document.getElementById(id).open = true;
  await Promise.all(all(".locus[open]").map(fillLocus));
  if (!state) return arrive();
  await Promise.all(all("input").map((box, at) => filter(Object.assign(box, { value: state.searches[at] }))));
  const link = document.getElementById(state.link);
  link?.focus();
  if (link && !link.closest("nav")) scrollBy(0, link.getBoundingClientRect().top - state.top);
}

all("a").forEach((link, number) => (link.id ||= `link-${number}`));
document.addEventListener("click", (event) => {
  const heading = event.target.closest(".sortable th");
  if (heading) sortBy(heading);
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  remember(link);
  if (link.getAttribute("href").startsWith("#")) {
    event.preventDefault();
    history.pushState(null, "", link.hash);
    arrive();
  }
});
// Browsers leave in place what is partly in view, even under a column that stays.
document.addEventListener("focusin", ({ target }) => {
  if (target.matches(".scroll th:not(:first-child) :focus-visible")) {
    target.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
});
document.addEventListener("input", ({ target }) => filter(target));
document.addEventListener("toggle", ({ target }) => fillLocus(target), true);
window.addEventListener("popstate", restore);
window.addEventListener("pageshow", restore);
