// What was recorded, when, and what is missing from it.

const MOST_RECORDINGS_LISTED = 5;

/** @param {Data} data */
function recordingsOf({infos}) {
  /** @type {Map<string, string>[]} */
  const recordings = [];
  for (const [recording, key, value] of infos)
    recordings[recording] = (recordings[recording] ?? new Map()).set(key, value);
  return recordings;
}

/** @param {Map<string, string>} info */
function describeRecording(info) {
  const cpus = info.get('cpus') && `${info.get('cpus')} \u00d7 ${info.get('cpu') ?? 'CPU'}`;
  const facts = [
    info.get('label'), info.get('started')?.replace('T', ' ').replace('Z', ' UTC'),
    info.get('host'), cpus, info.get('kernel') && `Linux ${info.get('kernel')}`,
    info.get('input')?.replace(/^-$/, '')];
  return facts.filter(Boolean).join(' \u00b7 ');
}

/** @type {(model: Model) => string[]} */
function warningsOf(model) {
  const {data, names} = model, {total, choice} = model.totals();
  const shareOf = (/** @type {string} */ label) => percentOf(total.reduce((sum, weight, call) =>
    sum + (!model.parent[call] && names[model.functionOf[call]].name === label ? weight : 0), 0),
  total[0]);
  const cut = shareOf('[cut stack]');
  const own = names.filter(({flags}) => !(flags & (LABEL | KERNEL)));
  return [
    !data.complete && 'Incomplete: some input was truncated, damaged or unreadable. This is what ' +
      'survived.',
    data.lost && `${plural(data.lost, 'record')} lost while recording, and not counted here.`,
    data.throttled && `The kernel throttled sampling ${plural(data.throttled, 'time')}, so busy ` +
      'moments count for too little.',
    data.unsampled && `Another ${(data.unsampled / 1e9).toFixed(2)} s of CPU time is in no sample.`,
    data.doubtful && `${(data.doubtful / 1e9).toFixed(2)} s of CPU time was found in system ` +
      'calls or page faults, but some may belong to the code before them.',
    ...data.infos.filter(([, key]) => key === 'dropped')
      .map(([, , part]) => `An older filter dropped ${part}.`),
    data.filtered && 'Only the samples that pcap-agg\u2019s filters selected are here.',
    data.reduced && 'The input was reduced, so it has no timeline and only the keys that it kept.',
    data.switches && !data.events.some(({role}) => role === 'off-cpu') &&
      'The waits are left out: pass the recording through pcap-inject.',
    own.length && own.filter(({flags}) => flags & UNNAMED).length * 2 > own.length &&
      'Most code has no name: pass the recording through pcap-sym.',
    cut >= 5 && `${formatPercent(cut)} of ${choice.name} has a cut stack, without its outermost ` +
      'callers.',
    data.thinned && 'There were too many different stacks, so the rare ones are a random sample. ' +
      'Totals are exact, and the weights of functions are estimates.',
    !data.series.length && 'There are no samples.',
  ].flatMap((text) => typeof text === 'string' ? [text] : []);
}

/** @type {(model: Model, views: View[]) => HTMLElement} */
function header(model, views) {
  const recordings = recordingsOf(model.data), first = recordings[0];
  const commands = new Set(recordings.map((info) => info.get('command')));
  const title = commands.size > 1 ? plural(recordings.length, 'recording') :
    first?.get('command') ?? first?.get('input')?.replace(/^-$/, 'Profile') ?? 'Profile';
  document.title = title;
  const rest = recordings.length - MOST_RECORDINGS_LISTED;
  const shown = views.filter(({element}) => !element.hidden);
  const links = shown.map(({element, title: text}) => h('button', {
    class: 'plain',
    click: () => {
      element.focus();
      element.scrollIntoView();
    },
  }, text));
  return h('header', {},
    h('div', {class: 'head'}, h('h1', {title}, title), h('nav', {}, ...links)),
    ...recordings.slice(0, MOST_RECORDINGS_LISTED).map((info) => note(describeRecording(info))),
    rest > 0 && note(`and ${plural(rest, 'more recording')}`),
    ...[...new Set(warningsOf(model))].map((text) => h('p', {class: 'warning'}, text)));
}
