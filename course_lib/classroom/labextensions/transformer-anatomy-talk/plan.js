// The slides and steps that a notebook holds. course_lib/classroom/slide_plan.py has the same
// rules for the HTML slides, and a test holds the two equal.
const RECORD = "application/vnd.transformer-anatomy+json";
const RICH = /^(image\/|text\/(html|markdown|latex)$)/;
const BADGE = /^\[!\[Open in .*/gm;
const FENCED_CODE = /^```[^]*?^```/gm;

/**
 * From cells as {type, source, slideshow, outputs}, where an output is its MIME bundle, make slides
 * as {section, parts}. A part is {kind, cell, step}, with its `text` or the indices of its `outputs`.
 */
export function plan(cells) {
  const typed = cells.some((cell) => slideType(cell));
  const slides = [];
  let section = "";
  cells.forEach((cell, index) => {
    const type = typed ? slideType(cell) : "slide";
    const heading = lastHeading(cell);
    section = heading || section;
    if (type === "skip" || type === "notes") return;
    if (type === "slide" || type === "subslide" || !slides.length) {
      slides.push({ section: heading ? "" : section, parts: [] });
    }
    const { parts } = slides.at(-1);
    const claimsInSight = parts.flatMap((part) => records(cells[part.cell], "claim"));
    partsOf(cell, claimsInSight).forEach((part, i) => {
      const needsPress = part.kind === "verdict" || (type === "fragment" && i === 0);
      parts.push({ ...part, cell: index, step: parts.length ? parts.at(-1).step + needsPress : 0 });
    });
  });
  return slides.filter((slide) => slide.parts.length);
}

function partsOf(cell, claimsInSight) {
  const text = typeof cell.slideshow.text === "string" ? cell.slideshow.text : null;
  const isRich = cell.outputs.some((output) => Object.keys(output).some((type) => RICH.test(type)));
  const parts = [];
  if (text !== null || cell.type === "markdown") {
    const markdown = (text ?? cell.source).replace(BADGE, "");
    if (markdown.trim()) parts.push({ kind: "text", text: markdown });
  } else if (cell.source.trim() && !isRich) {
    parts.push({ kind: "code" });
  }

  const indices = [...cell.outputs.keys()];
  const verdicts = indices.filter((i) => cell.outputs[i][RECORD]?.kind === "verdict");
  const evidence = indices.filter((i) => !verdicts.includes(i));
  if (evidence.length) parts.push({ kind: "outputs", outputs: evidence });
  for (const i of verdicts) {
    const { id, claim } = cell.outputs[i][RECORD];
    const inSight = [...claimsInSight, ...records(cell, "claim")].some((record) => record.id === id);
    if (!inSight) parts.push({ kind: "claim", text: String(claim ?? id) });
    parts.push({ kind: "verdict", outputs: [i] });
  }
  return parts;
}

function records(cell, kind) {
  return cell.outputs.map((output) => output[RECORD]).filter((record) => record?.kind === kind);
}

function slideType({ slideshow }) {
  return slideshow.slide_type === "-" ? "" : slideshow.slide_type;
}

function lastHeading(cell) {
  if (cell.type !== "markdown") return "";
  return [...cell.source.replace(FENCED_CODE, "").matchAll(/^## (.*)/gm)].at(-1)?.[1] ?? "";
}
