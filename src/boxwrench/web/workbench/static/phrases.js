// A rule's keywords as one line of text: `card, lost | stolen, "yes, please"`.

const PART = /\s*(?:"((?:[^"]|"")*)"\s*(?=[,|]|$)|([^,|]*))([,|]|$)/g;

export const quoted = (phrase) =>
  /[,|"]|^\s|\s$/.test(phrase) ? `"${phrase.replaceAll('"', '""')}"` : phrase;

export const writePhrases = (value) =>
  [value ?? []].flat().map((choices) => [choices].flat().map(quoted).join(" | ")).join(", ");

/** A list of phrases. With `nested`, those joined by | form an inner list. */
export function readPhrases(line, nested) {
  const groups = [[]];
  for (const [, inQuotes, plain, separator] of line.matchAll(PART)) {
    const phrase = inQuotes?.replaceAll('""', '"') ?? plain.trim();
    if (phrase) groups.at(-1).push(phrase);
    if (separator === ",") groups.push([]);
  }
  const filled = groups.filter((group) => group.length);
  return nested ? filled.map((group) => (group.length > 1 ? group : group[0])) : filled.flat();
}
