// Unpacks, filters and finds its way about the page.

const all = (selector) => [...document.querySelectorAll(selector)];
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
  return unpack(locus, (html) => {
    const place = locus.querySelector(".unpacked");
    place.innerHTML = html;
    offerSaving(place);
  });
}

// The genes are too many for the page, so only those that match get a row.
function listOthers(table, index, genes) {
  const headings = [...table.tHead.rows[0].cells];
  const body = document.createElement("tbody");
  for (const at of genes) {
    const { names, place, cells, explained } = index.genes[at];
    const row = body.appendChild(document.createElement("tr"));
    const values = [names[0], names[1], place ? `${place[0]}:${place[1]}-${place[2]}` : "", ...cells];
    headings.forEach((heading, column) => {
      const [text, value] = [values[column] ?? ""].flat();
      const cell = Object.assign(row.insertCell(), { textContent: text, className: heading.className });
      cell.dataset.value = value ?? "";
    });
    if (explained) {
      const link = { href: `#gene-${at}`, id: `other-${at}`, textContent: names[0] };
      row.cells[0].replaceChildren(Object.assign(document.createElement("a"), link));
    }
  }
  for (const heading of headings) heading.ariaSort = null;
  table.tBodies[0].replaceWith(body);
}

// Returns how many are left.
function show(items, wanted) {
  items.forEach((item, at) => (item.hidden = !wanted(item, at)));
  return items.filter((item) => !item.hidden).length;
}

async function filter(input) {
  const query = input.value;
  const [searching, main] = [Boolean(query.trim()), document.querySelector("main")];
  const say = (text) => (input.nextElementSibling.value = searching ? text : "");
  if (input.dataset.filters === "traits") {
    const [rows, words] = [all("#traits tbody tr"), wordsOf(query)];
    const named = (row) => words.some((word) => row.cells[0].textContent.toLowerCase().includes(word));
    return say(`${show(rows, (row) => !searching || named(row))} of ${rows.length}`);
  }
  const index = searching && (await unpack(main, (text) => prepare(JSON.parse(text))));
  if (input.value !== query) return;
  const found = index && search(index, query);
  let note = found?.part ? `, by the start of their names` : "";
  if (found?.unknown?.length) note = `. Not among them: ${found.unknown.join(", ").toUpperCase()}`;
  if (input.dataset.filters === "locus-list") {
    const loci = all(".locus");
    return say(`${show(loci, (_, at) => !found || found.sections.has(at))} of ${loci.length}${note}`);
  }
  const [rows, others] = [all("#shortlist tbody tr"), document.getElementById("others")];
  const left = show(rows, (row) => !found || found.genes.has(+row.dataset.gene));
  const listed = new Set(rows.map((row) => +row.dataset.gene));
  const rest = found ? [...found.genes].filter((at) => !listed.has(at)).sort((a, b) => a - b) : [];
  listOthers(others, index, rest);
  rows[0]?.closest(".searched").toggleAttribute("hidden", !left);
  others.closest(".searched").toggleAttribute("hidden", !rest.length);
  say(found && `${found.genes.size} of ${index.genes.length} genes${note}`);
}

async function arrive() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  const locus = target.closest(".locus");
  if (locus) {
    if (locus.hidden) await filter(Object.assign(all("#loci input")[0], { value: "" }));
    locus.open = true;
    await fillLocus(locus);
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

offerSaving(document);
all("a").forEach((link, number) => (link.id ||= `link-${number}`));
document.addEventListener("click", (event) => {
  const heading = event.target.closest("thead th");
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
