// The document that html.c and samples.c write. Times are in nanoseconds.

/**
 * One thread's cells of one event, in order of slot; timeline.h says what a slot is.
 * @typedef {object} Series
 * @property {number} lane
 * @property {number} event
 * @property {boolean} preempted
 * @property {number[]} steps from each cell's slot to the next
 * @property {number[]} calls
 * @property {number[]} samples
 * @property {number[]} weights
 *
 * @typedef {object} Samples
 * @property {number} end
 * @property {number} quantum the length of a slice
 * @property {boolean} thinned rare stacks stand for their neighbours too
 * @property {boolean} reduced
 * @property {boolean} switches
 * @property {{name: string, unit: string, role: ?string}[]} events
 * @property {{comm: string, cmdline: string, recording: number, pid: number, tid: number}[]} lanes
 * @property {[recording: number, key: string, value: string][]} infos
 * @property {[name: string, short: string, dso: string, flags: number][]} functions
 * @property {number[]} callFunctions by call, in preorder; call 0 is the root
 * @property {number[]} callRises how many levels lie between a call's parent and the call before it
 * @property {Series[]} series
 */

/**
 * As summary/page.c writes them. The numbers are an enum pcs_cell_kind and an enum pcs_text_style.
 * @typedef {[kind: number, style: number, text: string]} Cell
 * @typedef {{form: 'title' | 'prose' | 'table', columns: Cell[], cells: Cell[]}} Block
 */

// These are as pcap-agg(1) gives them for --format=json.

/**
 * @template Members
 * @typedef {{events: ({name: string, unit: string, weight: number} & Members)[]}} JsonReport
 */

/**
 * @typedef {{weight: number, percent: number}} Share
 *
 * @typedef {{offset: number, size: ?number, tid: ?number, reads: number, writes: number,
 *     field: ?string, variable: ?string, symbol: ?string, srcline: ?string, function: ?string,
 *     function_srcline: ?string}} Access
 * @typedef {Share & {sharing: string, name: string, lines: number, threads: number, type: ?string,
 *     alloc: ?string, line_size: number, accesses: Access[], advice: string}} Finding
 *
 * @typedef {Share & {name: ?string, offset: number, size: number, used: boolean, writers: number,
 *     writer: ?string}} Member
 * @typedef {Share & {type: ?string, size: ?number, members: Member[],
 *     suggestion?: Suggestion}} Layout
 * @typedef {{lines_before: number, lines_after: number, parts_writers: boolean,
 *     declaration: string}} Suggestion
 *
 * @typedef {{offset: number, text: ?string, target?: string, weight: number, field: ?string,
 *     no_address: ?string, srcline: ?string, source: ?string, source_state: ?string}} Instruction
 * @typedef {Share & {symbol: string, symbol_in?: string, dso: ?string,
 *     instructions: Instruction[]}} Annotation
 *
 * @typedef {{time: number, weight: number, tid: ?number, comm: ?string, state: ?string,
 *     lock: ?string, holder: ?string, waker: ?string, unfinished: boolean, callchain: ?string[],
 *     holder_callchain: ?string[], waker_tid: ?number, waker_callchain: ?string[]}} Wait
 * @typedef {{weight: number, waits: number, comm: ?string, callchain: ?string[]}} LockShare
 * @typedef {{lock: ?string, lock_kind: ?string, weight: number, waits: number, longest: number,
 *     waiters: LockShare[], holders: LockShare[]}} LockReport
 *
 * @typedef {Share & {base_weight: number, base_percent: number, delta: number,
 *     significant: boolean} & Record<string, unknown>} ComparedRow
 */

/**
 * @typedef {object} Reports
 * @property {boolean} complete
 * @property {boolean} filtered
 * @property {number} lost
 * @property {number} throttled
 * @property {number} unsampled nanoseconds
 * @property {number} doubtful nanoseconds
 * @property {Block[]} verdict
 * @property {?string} event the one to show first
 * @property {JsonReport<{findings: Finding[], near_misses: string[], blind: ?string}>} [sharing]
 * @property {JsonReport<{rows: Layout[]}>} [layouts]
 * @property {JsonReport<{rows: (Share & {alloc: ?string})[]}>} [objects]
 * @property {JsonReport<{annotations?: Annotation[]}>} [source]
 * @property {JsonReport<{longest?: Wait[], locks?: LockReport[], deadlocks?: Wait[][]}>} [waits]
 * @property {JsonReport<{base_weight: number, rows: ComparedRow[]}>} [comparison]
 * @property {string[]} [comparedKeys]
 * @property {[name: string, short: string, depth: number, weight: number, delta: number][]}
 *     [comparedFrames]
 *
 * @typedef {Samples & Reports} Data
 */

/**
 * A part of the page.
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {string} title
 * @property {boolean} [leads] it is what the reader came for, so it goes above the timeline
 * @property {(totals: Totals) => void} [update] for one that follows the selection
 * @property {(keyof typeof state)[]} [watches] what else it must be updated for
 */
