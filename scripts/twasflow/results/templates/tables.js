// Every table sorts by a click on a heading, and is saved as it is sorted and filtered.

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
    numeric ? isNaN(a) - isNaN(b) || sign * (a - b) || 0 : !a - !b || sign * collator.compare(a, b),
  );
  for (const { row } of keyed) body.append(row);
}

// As in the result files: NA is missing, and no spreadsheet runs a text or splits it.
function savedCell(cell, heading) {
  const text = cell.textContent.trim();
  if (cell !== heading && heading.matches(".n")) {
    return !cell.dataset.value ? "NA" : heading.matches(".ranked") ? text : cell.dataset.value;
  }
  const safe = /^[=+\-@]/.test(text) ? `'${text}` : text || "NA";
  return /[\t\n\r"]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function save(table) {
  const headings = table.rows[0].cells;
  const rows = [...table.rows].filter((row) => !row.hidden);
  const lines = rows.map((row) => [...row.cells].map((cell, at) => savedCell(cell, headings[at])).join("\t") + "\n");
  const name = [document.querySelector("main").dataset.name, table.closest("[id]")?.id].filter(Boolean).join(".");
  const href = URL.createObjectURL(new Blob(lines, { type: "text/tab-separated-values" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.tsv` }).click();
}

function offerSaving(within) {
  for (const table of within.querySelectorAll("table")) {
    const button = Object.assign(document.createElement("button"), { className: "save", textContent: "Save as TSV" });
    button.addEventListener("click", () => save(table));
    table.parentElement.after(button);
  }
}
