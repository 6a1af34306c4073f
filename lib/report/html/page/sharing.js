// Each finding, drawn as its cache line.

const MOST_THREAD_ROWS = 8, MOST_FINDINGS = 30, LEADING_PERCENT = 10;

/** @type {(from: number, size: number, kind: string, text: string, tip: string) => HTMLElement} */
const bytesBox = (from, size, kind, text, title) =>
  h('div', {class: kind, title, style: `grid-column:${from + 2}/span ${size}`}, text);

/** @type {(label: string, ...boxes: HTMLElement[]) => HTMLElement} */
const bytesRow = (label, ...boxes) => h('div', {class: 'bytes'}, h('span', {}, label), ...boxes);

/** @param {number} lineSize */
const bytesRuler = (lineSize) => bytesRow('byte',
  ...Array.from({length: lineSize / 8}, (_, at) => bytesBox(at * 8, 8, 'tick', `${at * 8}`, '')));

/** @param {Access} access */
const sizeInLine = ({size}) => size ?? 1;

/** @param {Access} access */
const bytesOf = (access) => sizeInLine(access) > 1 ?
  `${access.offset}\u2013${access.offset + sizeInLine(access) - 1}` : `${access.offset}`;

/**
 * The named bytes, from the left. Of names that overlap, the first stays.
 * @param {Access[]} accesses
 * @param {?string} type which is named above them
 */
function fieldBoxes(accesses, type) {
  let end = 0;
  return [...accesses].sort((a, b) => a.offset - b.offset).flatMap((access) => {
    const name = access.field ?? access.variable;
    if (!name || access.offset < end) return [];
    end = access.offset + sizeInLine(access);
    const brief = name.startsWith(`${type}.`) ? name.slice(`${type}.`.length) : name;
    return bytesBox(access.offset, sizeInLine(access), 'field', `\u200e${brief}\u200e`, name);
  });
}

/**
 * One thread's use of each byte: written, only read, or neither.
 * @type {(accesses: Access[], lineSize: number, colour: number) => HTMLElement[]}
 */
function useBoxes(accesses, lineSize, colour) {
  const uses = Array(lineSize).fill('');
  for (const use of ['read', 'write']) {
    for (const access of accesses.filter(({writes}) => (writes > 0) === (use === 'write')))
      uses.fill(use, access.offset, access.offset + sizeInLine(access));
  }
  const boxes = [];
  for (let from = 0, to = 0; from < lineSize; from = to) {
    while (uses[to] === uses[from]) to++;
    const use = uses[from], text = to - from > 2 ? `${use}s` : use.charAt(0).toUpperCase();
    if (use) boxes.push(bytesBox(from, to - from, `${use} thread${colour}`, text, `${use}s`));
  }
  return boxes;
}

/** @type {(model: Model, finding: Finding) => Child[]} */
function findingContent(model, {accesses, advice, type, alloc, line_size: lineSize}) {
  const tids = [...new Set(accesses.map(({tid}) => tid))];
  const rows = tids.slice(0, MOST_THREAD_ROWS).map((thread, at) =>
    bytesRow(model.threadName(thread),
      ...useBoxes(accesses.filter(({tid}) => tid === thread), lineSize, at % 4)));
  const fields = fieldBoxes(accesses, type);
  return [
    (type || alloc) && note([type, alloc && `allocated in ${alloc}`].filter(Boolean).join(', ')),
    h('div', {class: 'cacheline', role: 'img', style: `--bytes:${lineSize}`,
      'aria-label': 'The table below as a cache line'},
    bytesRuler(lineSize), fields.length > 0 && bytesRow('field', ...fields), ...rows),
    tids.length > rows.length && note(`${plural(tids.length - rows.length, 'more thread')} below.`),
    h('p', {class: 'fix'}, advice),
    h('div', {class: 'scroll'}, table([
      ['bytes', 'number'], ['field', 'text'], ['thread', 'text'], ['reads', 'number'],
      ['writes', 'number'], ['source', 'text'], ['function', 'name'],
    ], accesses.map((access) => [
      bytesOf(access), access.field ?? access.variable, model.threadName(access.tid),
      counts.format(access.reads), counts.format(access.writes),
      access.function_srcline ?? access.srcline,
      model.shorten(access.function ?? access.symbol ?? '')]))),
  ];
}

/** @type {(model: Model) => View | null} */
function sharingView(model) {
  const event = model.data.sharing?.events[0];
  if (!event || !(event.findings.length || event.near_misses.length || event.blind)) return null;
  const findings = event.findings.slice(0, MOST_FINDINGS);
  const parts = findings.map((finding, at) => disclosure(`finding-${at}`, at === 0, [
    bar(finding.percent),
    h('b', {}, finding.sharing === 'false-sharing' ? 'False sharing' : 'True sharing'),
    h('span', {class: 'code'}, finding.name),
    note(`${plural(finding.threads, 'thread')}, ${plural(finding.lines, 'line')}, ` +
      formatWeight(finding.weight, event.unit)),
  ], () => findingContent(model, finding)));
  const remarks = [...event.near_misses, event.blind].map((text) => text && h('p', {}, text));
  const rest = event.findings.length - findings.length;
  const view = section('sharing', 'Cache line sharing', [wholeRecording(event)], ...parts,
    rest > 0 && note(`pcap-agg --sort=dcacheline has ${plural(rest, 'lighter finding')}.`),
    ...remarks);
  return {...view, leads: findings[0]?.percent >= LEADING_PERCENT};
}
