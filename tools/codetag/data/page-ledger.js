// SPDX-License-Identifier: GPL-2.0
// Who held up whom: the incidents on a time line, victims against culprits, and the causes.
// A scope is what the reader has picked: an incident, a victim and a culprit, each if any.

const MAX_COLUMNS = 7, MAX_CAUSES = 10, MAX_NUMBERED = 9, NUMBERS_APART = 30;

const CULPRITS = new Map(Object.entries({
  self: 'itself', kernel: 'kernel threads', idle: 'idle CPU',
  'rt-limit': 'real-time limit', other: 'not told apart',
}));

const culpritName = key => CULPRITS.get(key) ?? key.replace(/^cgroup:/, '').replace(/^(quota|disk):/, '$1 ');
const isNarrow = ({ incident, victim, culprit }) => Boolean(incident || victim || culprit);
const period = ({ from_unix_ns: from, to_unix_ns: to }) => `${clock(from)} to ${clock(to)}`;
const byTime = (a, b) => b.ns - a.ns;

// An entry is a service or an incident.
const culpritsOf = (entry, { culprit }) => entry.culprits.filter(({ key }) => !culprit || key === culprit);
const isInScope = (entry, scope) =>
  (!scope.victim || entry.cgroup === scope.victim) && culpritsOf(entry, scope).length > 0;
const causesOf = (entry, scope) => culpritsOf(entry, scope).flatMap(({ key, causes }) =>
  causes.map(cause => ({ ...cause, key, cgroup: entry.cgroup }))).sort(byTime);
const entriesOf = (ledger, { incident }) => incident ? [incident] : ledger.services;
const entriesInScope = (ledger, scope) => entriesOf(ledger, scope).filter(entry => isInScope(entry, scope));

// The ledger knows a sleep's callsite, and of the rest only the kind.
function rowTest(ledger, scope) {
  const culprits = entriesInScope(ledger, scope).flatMap(entry => culpritsOf(entry, scope));
  const places = new Set(culprits.flatMap(culprit => culprit.places));
  return row => !isNarrow(scope) || places.has(row.place) || places.has(row.kind);
}

function outlierTest({ incident, victim, culprit }) {
  return ({ cgroup, account = [], start_unix_ns: start, duration_ns: ns }) =>
    (!victim || cgroup === victim) && (!culprit || account.some(cause => cause.culprit === culprit)) &&
    (!incident || (start <= incident.to_unix_ns && start + ns >= incident.from_unix_ns));
}

const mainCauses = (entry, count) => causesOf(entry, {}).slice(0, count)
  .filter((cause, i) => !i || cause.ns >= entry.held_up_ns / 10)
  .map(cause => `${percent(cause.ns / entry.held_up_ns)}\u00a0${cause.words}`).join('; ');

// The focus stays on the item of the same name, so that a choice can be undone on the spot.
function refillChoices(group, fill) {
  const name = group.querySelector('[tabindex="0"]')?.dataset.name;
  refill(group, () => {
    fill();
    const items = [...group.querySelectorAll('[tabindex]')];
    return items.find(item => item.dataset.name === name) ?? items[0];
  });
}

function makeChoice(item, name, isPicked, onPick) {
  item.tabIndex = -1;
  item.dataset.name = name;
  item.setAttribute('aria-selected', isPicked);
  item.onclick = onPick;
}

function drawChoices(table, columns, items, makeLine) {
  table.hidden = !items.length;
  table.tHead.replaceChildren();
  addHeadings(table, columns);
  refillChoices(table.tBodies[0], () =>
    addLines(table, columns, items).forEach((line, i) => makeLine(line, items[i])));
}

const toggleIncident = (incident, scope) =>
  ({ incident: incident === scope.incident ? -1 : incident.index });

function drawTimeLine(ledger, scope, onPick) {
  const { incidents } = ledger;

  $('timeline').parentNode.hidden = !incidents.length;
  if (!incidents.length)
    return;
  const from = smallest([data.start_unix_ns, ...incidents.map(each => each.from_unix_ns)]);
  const to = largest([...data.slices.map(slice => slice.end_unix_ns), ...incidents.map(each => each.to_unix_ns)]);
  const plot = startPlot($('timeline')), tallest = incidents[0].held_up_ns, labels = [];
  const x = unixNs => Math.min(Math.max((unixNs - from) / (to - from), 0), 1);

  plot.yTick(0, '0');
  plot.yTick(1, duration(tallest));
  timeTicks([{ end_ns: to - from, end_unix_ns: to }], plot);
  for (const gap of (data.gaps ?? []).filter(({ type }) => type === 'unknown'))
    plot.box(x(gap.from_unix_ns), x(gap.to_unix_ns), 0, 1, `Not recorded: ${period(gap)}`, { class: 'band' });
  // The worst come first, so none hides a smaller one.
  for (const incident of incidents) {
    const middle = x((incident.from_unix_ns + incident.to_unix_ns) / 2);
    const height = Math.max(incident.held_up_ns / tallest, 0.1);
    const half = Math.max((x(incident.to_unix_ns) - x(incident.from_unix_ns)) / 2, 4 / plot.width);
    const inScope = scope.incident ? incident === scope.incident : isInScope(incident, scope);

    plot.box(middle - half, middle + half, 0, height,
             `${incident.cgroup} was held up for ${duration(incident.held_up_ns)}, ${period(incident)}`,
             { id: 'bar-' + incident.index, class: inScope ? 'incident' : 'incident faded' })
      .onclick = () => onPick({ ...toggleIncident(incident, scope), victim: '', culprit: '' });
    if (incident.index >= MAX_NUMBERED)
      continue;
    // One stall often has several victims, whose numbers would cover each other.
    const near = labels.find(label => Math.abs(label.middle - middle) * plot.width < NUMBERS_APART);
    if (near)
      near.text += `, ${incident.index + 1}`;
    else
      labels.push({ middle, height, text: incident.index + 1 });
  }
  labels.forEach(({ middle, height, text }) => plot.label(middle, height, text));
}

function drawIncidents(ledger, scope, onPick) {
  const listed = ledger.incidents.filter(each => each === scope.incident || isInScope(each, scope.chosen));

  drawChoices($('incidents'), [
    { name: '#', value: each => each.index + 1, show: String },
    { name: 'began (UTC)', value: each => timestamp(each.from_unix_ns).slice(0, 19), show: String },
    { name: 'lasted', value: each => each.to_unix_ns - each.from_unix_ns, show: duration },
    { name: 'held up', value: each => each.held_up_ns, show: duration },
    textColumn('victim', each => each.cgroup),
    textColumn('causes', each => mainCauses(each, 2)),
  ], listed, (line, each) => makeChoice(line, each.index, each === scope.incident,
                                        () => onPick(toggleIncident(each, scope))));
  $('incidents-shown').textContent = !ledger.incidents.length ? '' :
    !listed.length ? 'None of the incidents is of this choice.' :
    ledger.incident_count > ledger.incidents.length ?
      `The page has the worst ${ledger.incidents.length} of ${counted(ledger.incident_count, 'incident')}.` : '';
}

function culpritColumns(entries, picked) {
  const totals = new Map();
  for (const { key, ns } of entries.flatMap(entry => entry.culprits))
    count(totals, key, ns);
  const keys = [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a));
  // However many others there are, the worst victims have their main culprits shown.
  const main = entries.slice(0, 3).map(entry => entry.culprits[0].key);
  const shown = [...new Set([...main, ...keys])].slice(0, MAX_COLUMNS);
  return keys.filter(key => shown.includes(key) || key === picked);
}

function drawMatrix(ledger, scope, onPick) {
  const entries = entriesOf(ledger, scope), keys = culpritColumns(entries, scope.culprit);
  const timeOf = (entry, key) => entry.culprits.find(each => each.key === key)?.ns ?? 0;
  const restOf = entry => entry.held_up_ns - sum(keys.map(key => timeOf(entry, key)));
  const hottest = largest(entries.flatMap(entry => entry.culprits.map(each => each.ns)));
  const hasRest = entries.some(restOf), table = $('matrix');

  function addChoice(line, tag, victim, culprit, text, attributes) {
    const isPicked = victim === scope.chosen.victim && culprit === scope.culprit;
    makeChoice(add(line, tag, attributes, text), JSON.stringify([victim, culprit]), isPicked,
               () => onPick(isPicked ? { victim: '', culprit: '' } : { victim, culprit }));
  }

  refillChoices(table, () => {
    const headings = add(add(table, 'thead'), 'tr'), body = add(table, 'tbody');

    add(headings, 'th', { class: 'text' }, 'victim \u2193  culprit \u2192');
    add(headings, 'th', {}, 'held up');
    keys.forEach(key => addChoice(headings, 'th', '', key, culpritName(key), { scope: 'col' }));
    if (hasRest)
      add(headings, 'th', {}, 'the rest');
    for (const entry of entries) {
      const line = add(body, 'tr');

      addChoice(line, 'th', entry.cgroup, '', entry.cgroup, { class: 'text', scope: 'row' });
      add(line, 'td', {}, duration(entry.held_up_ns));
      for (const key of keys) {
        const ns = timeOf(entry, key);
        if (ns)
          addChoice(line, 'td', entry.cgroup, key, duration(ns), { style: `--heat:${percent(0.6 * ns / hottest)}` });
        else
          add(line, 'td');
      }
      if (hasRest)
        add(line, 'td', {}, restOf(entry) ? duration(restOf(entry)) : '');
    }
  });
  const more = ledger.service_count - ledger.services.length;
  $('matrix-shown').textContent = scope.incident ? `During incident ${scope.incident.index + 1}.` :
    !more ? '' : `Not on the page: ${counted(more, 'more service')}, held up for ` +
                 `${duration(ledger.held_up_ns - sum(entries.map(entry => entry.held_up_ns)))} in all.`;
}

function drawCauses(ledger, scope, onPick) {
  const entries = entriesInScope(ledger, scope);
  const causes = entries.flatMap(entry => causesOf(entry, scope)).sort(byTime).slice(0, MAX_CAUSES);
  const whole = sum(entries.map(entry => scope.culprit ? culpritsOf(entry, scope)[0].ns : entry.held_up_ns));
  const rest = whole - sum(causes.map(cause => cause.ns));

  drawChoices($('causes'), [
    { name: 'held up', value: cause => cause.ns, show: duration },
    { name: 'share', value: cause => cause.ns / whole, show: percent },
    textColumn('victim', cause => cause.cgroup),
    textColumn('cause', cause => cause.words),
  ], causes, (line, { cgroup, key, words }) => {
    const isPicked = cgroup === scope.chosen.victim && key === scope.culprit;
    makeChoice(line, JSON.stringify([cgroup, key, words]), isPicked,
               () => onPick(isPicked ? { victim: '', culprit: '' } : { victim: cgroup, culprit: key }));
  });
  $('causes-shown').textContent = rest > 0 ? `Smaller causes: ${duration(rest)}, ${percent(rest / whole)}.` : '';
}

function drawScope(ledger, scope) {
  const { incident, victim, culprit } = scope;
  const command = (incident ?? ledger.services.find(({ cgroup }) => cgroup === victim))?.command;

  $('scope').hidden = !isNarrow(scope);
  $('scope-name').textContent = 'Narrowed to ' + [
    incident && `incident ${incident.index + 1}, ${period(incident)}`,
    victim && `victim ${victim}`,
    culprit && `culprit ${culpritName(culprit)}`,
  ].filter(Boolean).join('; ') + '.';
  $('command').textContent = command ?? '';
}

function verdict(ledger) {
  if (!ledger.is_known && data.interval_ns === 0)
    return 'Unknown: this window has no whole interval.';
  if (!ledger.is_known)
    return 'Unknown: there is no ledger for this time. The module or the recorder was older.';
  if (!ledger.covered_ns)
    return 'Unknown: the ledger was off. The rule \u201cledger on\u201d turns it on.';
  if (ledger.is_quiet)
    return `Quiet: no incident, and no service lost ${ledger.quiet_percent}% of the time.`;
  if (!ledger.has_intervals)
    return `The ledger's totals since ${clock(ledger.from_unix_ns)}. Incidents need two snapshots or more.`;
  return (ledger.incident_count ? `${counted(ledger.incident_count, 'incident')}, in which a` : 'No incident: no') +
    ' service was held up far more than is usual for it.';
}

const caveats = ({ covered_ns, uncovered_ns, restarts }) =>
  (covered_ns && uncovered_ns ? ` Nothing is known of ${duration(uncovered_ns)} in which the ledger was off.` : '') +
  (restarts ? ` The ledger was reset ${counted(restarts, 'time')}, losing part of an interval.` : '');

// The ledger books a wait only when it ends.
const describeHang = hang => `Stuck ${hang.when}, at ${clock(hang.unix_ns)}: ${hang.who}, for ` +
  `${duration(hang.age_ns)}. That is in none of these figures.`;

function drawLedger(ledger, scope, onPick) {
  $('verdict').textContent = verdict(ledger) + caveats(ledger);
  $('hangs').textContent = ledger.hangs.map(describeHang).join('\n');
  $('ledger').hidden = !ledger.services.length;
  drawScope(ledger, scope);
  if (!ledger.services.length)
    return;
  drawTimeLine(ledger, scope, onPick);
  drawIncidents(ledger, scope, onPick);
  drawMatrix(ledger, scope, onPick);
  drawCauses(ledger, scope, onPick);
}

function setUpLedger(onEscape) {
  for (const { tBodies: [body] } of [$('incidents'), $('causes')]) {
    handleKeys(body, {
      ArrowUp: line => line.previousSibling, ArrowDown: line => line.nextSibling,
      Home: () => body.firstChild, End: () => body.lastChild, Escape: onEscape,
    });
  }
  // Empty cells are passed over.
  const choices = line => [...line.querySelectorAll('[tabindex]')];
  const beside = step => cell => choices(cell.parentNode)[choices(cell.parentNode).indexOf(cell) + step];
  const below = step => ({ parentNode: line, cellIndex }) => {
    const next = $('matrix').rows[line.rowIndex + step];
    return next && highest(choices(next), cell => -Math.abs(cell.cellIndex - cellIndex));
  };

  handleKeys($('matrix'), {
    ArrowLeft: beside(-1), ArrowRight: beside(1), ArrowUp: below(-1), ArrowDown: below(1),
    Home: () => $('matrix').rows[1].firstChild, End: () => $('matrix').tBodies[0].lastChild.firstChild,
    Escape: onEscape,
  });
}
