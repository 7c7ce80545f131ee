// Reads a query, and finds its genes and loci in the index that search.py made.

// A position finds the genes that a signal there could act through.
const REACH = 500000;
const PLACE = /^(?:chr)?(\d+|x)(?::(\d+)(?:-(\d+))?)?$/;
const SHORTEST_PART = 2;

function prepare(index) {
  const byName = new Map();
  const entry = (name) => {
    const key = name.toLowerCase();
    if (!byName.has(key)) byName.set(key, { genes: [], sections: [] });
    return byName.get(key);
  };
  index.genes.forEach((gene, at) => gene.names.slice(0, 2).forEach((name) => entry(name).genes.push(at)));
  // An old name counts only where it is no gene's present one.
  const present = new Set(byName.keys());
  index.genes.forEach((gene, at) => {
    for (const name of gene.names.slice(2)) if (!present.has(name.toLowerCase())) entry(name).genes.push(at);
  });
  for (const [ids, section, genes] of index.variants) {
    for (const id of ids) {
      entry(id).genes.push(...genes);
      entry(id).sections.push(section);
    }
  }
  const tagWords = index.tags.map((tag) => [tag.toLowerCase(), ...tag.toLowerCase().split(/[^\p{L}\d]+/u)]);
  const spans = index.sections.map((name) => PLACE.exec(name.toLowerCase()).slice(1));
  return { ...index, byName, tagWords, spans };
}

function wordsOf(query) {
  // Commas and dashes within a position do not end it.
  const joined = query
    .toLowerCase()
    .replace(/:\s*\d{1,3}(,\d{3})+(?!\d)|:\s*\d+/g, (place) => place.replace(/[\s,]/g, ""))
    .replace(/(:\d+)\s*[-–]\s*(\d{1,3}(?:,\d{3})+(?!\d)|\d+)/g, (_, start, stop) => `${start}-${stop.replaceAll(",", "")}`);
  return [...new Set(joined.split(/[\s,;"]+/).filter(Boolean))];
}

const placesWhere = (items, holds) => items.flatMap((item, at) => (holds(item) ? [at] : []));

function atPlace(index, word) {
  const [, chrom, first, last] = PLACE.exec(word) ?? [];
  if (!chrom || !(first || word.startsWith("chr"))) return null;
  const overlaps = (reach) => (place) =>
    place?.[0].toLowerCase() === chrom && (!first || (+place[2] >= first - reach && +place[1] <= +(last ?? first) + reach));
  return {
    genes: placesWhere(index.genes.map((gene) => gene.place), overlaps(last ? 0 : REACH)),
    sections: placesWhere(index.spans, overlaps(0)),
    whole: true,
  };
}

// Names, variants and places add up. Tissues, tiers and kinds of evidence narrow them down.
function search(index, query) {
  const [chosen, narrowing, unknown] = [[], [], []];
  for (const word of wordsOf(query)) {
    const found = index.byName.get(word) ?? index.byName.get(word.replace(/^(ens[a-z]*g\d+)\..*/, "$1")) ?? atPlace(index, word);
    const tags = placesWhere(index.tagWords, (words) => words.includes(word));
    if (found) chosen.push(found);
    else if (tags.length) narrowing.push(new Set(tags));
    else unknown.push(word);
  }
  // In a list, the start of a name would pass for a gene that is not there.
  if (!chosen.length && unknown.length === 1 && unknown[0].length >= SHORTEST_PART) {
    const genes = placesWhere(index.genes, (gene) => gene.names.some((name) => name.toLowerCase().startsWith(unknown[0])));
    if (genes.length) chosen.push({ genes, sections: [], part: unknown.pop() });
  }
  const passes = (at) => narrowing.every((tags) => index.genes[at].tags.some((tag) => tags.has(tag)));
  if (!chosen.length && !unknown.length) chosen.push({ genes: [...index.genes.keys()], sections: [] });
  const genes = new Set(chosen.flatMap((found) => found.genes.filter(passes)));
  const sections = chosen.flatMap((found) => [
    ...found.sections,
    ...(found.whole ? [] : found.genes.filter(passes).map((at) => index.genes[at].section)),
  ]);
  return { genes, sections: new Set(sections), unknown, part: chosen[0]?.part };
}
