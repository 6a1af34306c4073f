// The heavy types with the heat of their members, and the heavy allocation sites.

const LINE_BYTES = 64, MOST_LINES_DRAWN = 16, LEAST_LAYOUT_PERCENT = 0.5;

/**
 * A row for each cache line that a member begins in, were the object to start one.
 * @param {Layout} layout
 */
function layoutRows({members, weight: whole}) {
  const hottest = Math.max(...members.map(({weight}) => weight), 1);
  /** @type {(member: Member) => number} */
  const lineOf = ({offset}) => Math.floor(offset / LINE_BYTES);
  const hot = members.filter(({weight}) => weight).sort((a, b) => b.weight - a.weight);
  const lines = [...new Set([...hot, ...members].map(lineOf))].slice(0, MOST_LINES_DRAWN);
  return lines.sort((a, b) => a - b).map((line) => {
    const first = line * LINE_BYTES;
    let end = first;
    return bytesRow(`+${first}`, ...members.flatMap((member) => {
      const {name, offset, size, weight, used} = member;
      const from = Math.max(offset, end), to = Math.min(offset + size, first + LINE_BYTES);
      if (to <= from) return []; // in another line, or among bit-fields or a union
      end = to;
      const text = [name, weight && `${percentOf(weight, whole).toFixed(0)}%`].filter(Boolean);
      const box = bytesBox(from - first, to - from, used ? 'hot' : 'cold', text.join(' '),
        text.join(' '));
      box.style.setProperty('--heat', String(0.1 + 0.65 * weight / hottest));
      return box;
    }));
  });
}

/** @type {(layout: Layout) => Child[]} */
function layoutContent(layout) {
  const {members, suggestion} = layout;
  const [before, after] = [suggestion?.lines_before, suggestion?.lines_after];
  const gain = suggestion?.parts_writers ? 'parts what different threads write' :
    `touches ${after?.toFixed(1)} lines in place of ${before?.toFixed(1)}`;
  return [
    h('div', {class: 'cacheline', role: 'img', 'aria-label': 'The table below as cache lines'},
      bytesRuler(LINE_BYTES), ...layoutRows(layout)),
    suggestion && h('div', {class: 'fix'}, `This order ${gain}:`,
      h('pre', {tabindex: 0}, suggestion.declaration)),
    h('div', {class: 'scroll', tabindex: 0}, table([
      ['of the type', 'number'], ['offset', 'number'], ['size', 'number'], ['member', 'name'],
      ['written by', 'text'],
    ], members.map(({name, offset, size, weight, used, writers, writer}) => [
      weight ? bar(percentOf(weight, layout.weight)) : used && 'used', String(offset), String(size),
      name, writers > 1 ? plural(writers, 'thread') : writer]))),
  ];
}

/** @type {(model: Model) => View | null} */
function layoutsView({data}) {
  const event = data.layouts?.events[0];
  const layouts = event?.rows.filter(({members, percent}) =>
    members.length && percent >= LEAST_LAYOUT_PERCENT);
  if (!event || !layouts?.length) return null;
  return section('layouts', 'Struct layouts', [wholeRecording(event)],
    ...layouts.map((layout, at) => disclosure(`layout-${at}`, at === 0, [
      bar(layout.percent), h('span', {class: 'code'}, layout.type),
      note(plural(layout.size ?? 0, 'byte'), layout.suggestion && ', with a better order'),
    ], () => layoutContent(layout))));
}

/** @type {(model: Model) => View | null} */
function objectsView({data}) {
  const event = data.objects?.events[0], rows = event?.rows.filter(({alloc}) => alloc);
  if (!event || !rows?.length) return null;
  return section('objects', 'Allocation sites', [wholeRecording(event)],
    table([['share', 'number'], ['', 'number'], ['objects allocated in', 'name']],
      rows.map(({percent, weight, alloc}) =>
        [bar(percent), formatWeight(weight, event.unit), alloc])));
}
