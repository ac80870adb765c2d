// SPDX-License-Identifier: GPL-2.0
// What the reader has chosen, and what each choice redraws.

const data = JSON.parse($('data').textContent);
const EVERYTHING = { incident: -1, victim: '', culprit: '' };
const DEFAULTS = {
  ...EVERYTHING, search: '', idle: !data.hide_idle, sort: 'total', descending: true, picked: -1, zoom: [],
};
const state = { ...DEFAULTS };

// The choices live in the address, so that Back, a reload and a link all bring them back.
function saveState() {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(state)) {
    if (value !== DEFAULTS[name])
      [value].flat().forEach(item => query.append(name, item));
  }
  history.replaceState(null, '', '#' + query);
}

function loadState() {
  const query = new URLSearchParams(location.hash.slice(1));
  const flag = name => query.has(name) ? query.get(name) === 'true' : DEFAULTS[name];
  const entries = [...data.ledger.services, ...data.ledger.incidents];

  Object.assign(state, {
    incident: data.ledger.incidents[query.get('incident')]?.index ?? DEFAULTS.incident,
    victim: entries.find(({ cgroup }) => cgroup === query.get('victim'))?.cgroup ?? DEFAULTS.victim,
    culprit: entries.flatMap(entry => entry.culprits).find(({ key }) => key === query.get('culprit'))?.key ??
             DEFAULTS.culprit,
    search: query.get('search') ?? DEFAULTS.search,
    idle: flag('idle'),
    sort: rowColumns().find(({ name }) => name === query.get('sort'))?.name ?? DEFAULTS.sort,
    descending: flag('descending'),
    picked: data.rows[query.get('picked')]?.index ?? DEFAULTS.picked,
    zoom: query.getAll('zoom'),
  });
  $('search').value = state.search;
  $('idle').checked = state.idle;
  drawAll();
}

function choose(choices, ...redraws) {
  Object.assign(state, choices);
  redraws.forEach(redraw => redraw());
  saveState();
}

function matchesSearch(row) {
  return state.search.toLowerCase().split(/\s+/).every(word => row.searchText.includes(word));
}

// An incident brings its victim with it.
function scope() {
  const incident = data.ledger.incidents[state.incident], { victim, culprit } = state;
  return { incident, victim: incident?.cgroup ?? victim, culprit, chosen: { victim, culprit } };
}

const matchingRows = () => data.rows.filter(matchesSearch).filter(rowTest(data.ledger, scope()));
const listedRows = () => matchingRows().filter(row => state.idle || !row.idle);

function drawRowCount(rows) {
  const hidden = matchingRows().length - rows.length;
  const matching = state.search.trim() ? 'matching ' : '';

  $('shown').classList.toggle('alert', !rows.length);
  $('shown').textContent = !data.rows.length ? 'No events.' :
    `${exactly(rows.length)} of ${counted(data.rows.length, 'row')}. ` + cutNote(rows, 'row') +
    (hidden ? `Tick \u201cIdle waits\u201d for ${counted(hidden, matching + 'idle row')}.` : '');
}

function drawTable() {
  const rows = listedRows();
  drawRows(rows, state, row => pick(row.index === state.picked ? DEFAULTS.picked : row.index));
  markPicked(data.rows[state.picked]);
  drawRowCount(rows);
}

// The kernel knows the task and the moment only of an event that set its row's record.
function describeWorst({ peak, worst }) {
  if (peak?.after_unix_ns)
    return `Worst event: about ${duration(peak.duration_ns)}, between ` +
           `${clock(peak.after_unix_ns)} and ${clock(peak.unix_ns)}`;
  return worst && `Worst event: ${duration(worst.duration_ns)} at ` +
    `${clock(peak?.unix_ns ?? worst.time_ns + data.wall_offset_ns)} on CPU ${worst.cpu}, ${taskName(worst)}`;
}

function drawDetail() {
  const picked = data.rows[state.picked], rows = picked ? [picked] : listedRows();
  const slowest = highest(rows, row => row.max_ns), worst = slowest && describeWorst(slowest);

  markPicked(picked);
  $('subject').textContent = picked ? `${picked.kind} ${picked.label}` : 'All rows in the table';
  $('unselect').hidden = !picked;
  $('worst').textContent = worst ?? '';
  if (worst && !picked) {
    $('worst').append(`, in this ${slowest.kind} row:`);
    addCallsite($('worst'), slowest);
  }
  drawHistogram(rows);
  drawHeatMap(rows, data.slices, slowest?.peak, data.gaps ?? [], scope().incident);
  drawParts(picked);
  // An idle iwait row may have an outlier that was held up, and a callsite a threshold but no row.
  drawOutliers(picked ? rows : data.rows.filter(matchesSearch), state.idle,
               rows.some(row => row.threshold) || (!picked && !state.search.trim() && data.has_thresholds),
               isNarrow(scope()) && outlierTest(scope()));
}

function drawSleeps() {
  drawFlame(listedRows(), state.zoom, zoom => choose({ zoom }, drawSleeps),
            data.rows.some(isSleep) ? 'No sleeps among the rows in the table.' :
                                      'No sleeps. Record with --enable sleep,isleep to see them.');
}

function drawListed() {
  if (!listedRows().includes(data.rows[state.picked]))
    state.picked = DEFAULTS.picked;
  drawTable();
  drawSleeps();
  drawDetail();
}

const narrow = choices => choose(choices, drawAll);
const widen = () => narrow(EVERYTHING);

function drawAll() {
  drawLedger(data.ledger, scope(), narrow);
  drawPending(data.pending, state.idle);
  drawListed();
}

function pick(index) {
  choose({ picked: index }, drawDetail);
}

// A hang is in no row until it ends.
function pendingRemark() {
  const waits = data.pending.filter(wait => !wait.idle && wait.age_ns >= 1e9);
  return !waits.length ? '' : `${counted(waits.length, 'wait')} had not ended, after as long as ` +
    `${duration(largest(waits.map(wait => wait.age_ns)))}: see the last table.`;
}

const totalsSince = () => !data.since_ns ? 'boot or reset' :
  clock(data.since_ns + data.wall_offset_ns) + (data.resets ? ' or a later reset' : '');

data.ledger.incidents.forEach((incident, index) => incident.index = index);
data.rows.forEach((row, index) => {
  row.index = index;
  row.label = callsite(row);
  row.searchText = [row.kind, row.label, ...row.parts.map(part => part.culprit)].join(' ').toLowerCase();
});
$('window').textContent = data.interval_ns === undefined ?
  `Since ${totalsSince()}, up to ${clock(data.start_unix_ns)}.` :
  `${duration(data.interval_ns)} from ${clock(data.start_unix_ns)}, in ${data.snapshots} snapshots.` +
  (data.around_command ? ' This is the whole machine, not the command alone.' : '');
$('remarks').textContent = data.remarks.replace(/^# /gm, '') + pendingRemark();

setUpLedger(widen);
setUpRows({
  onSort: ({ name, text }) =>
    choose({ sort: name, descending: name === state.sort ? !state.descending : !text }, drawTable),
  onEscape: () => pick(DEFAULTS.picked),
});
setUpFlame();
$('search').oninput = () => choose({ search: $('search').value }, drawListed);
$('idle').onchange = () => choose({ idle: $('idle').checked }, drawAll);
$('unselect').onclick = () => {
  // The button is about to be hidden, and would take the focus with it.
  ($('row-' + state.picked) ?? $('rows').tBodies[0].rows[0]).focus();
  pick(DEFAULTS.picked);
};
$('widen').onclick = () => {
  $('matrix').querySelector('[tabindex="0"]').focus();
  widen();
};
window.onresize = () => {
  drawTimeLine(data.ledger, scope(), narrow);
  drawDetail();
};
window.onhashchange = loadState;
loadState();
