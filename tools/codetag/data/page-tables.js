// SPDX-License-Identifier: GPL-2.0
// The tables of callsites, of a row's parts, and of the waits in progress.

const MAX_TABLE_ROWS = 1000;
const MAX_CULPRITS = 3;
const ROWS_PER_PAGE_KEY = 10;
const ROWS_DRAWN_AHEAD = 100;

// Callsites are drawn as the reader gets to them, or each key in the filter would take a second.
let drawRowsThrough;

const timeColumn = name => ({ name, value: row => row[name + '_ns'], show: duration });
const textColumn = (name, value) => ({ name, value, show: String, text: true });

// @remark gives the words that stand under a callsite, if any.
const callsiteColumn = remark => ({
  ...textColumn('callsite', row => row.label),
  fill(cell, row) {
    const words = remark(row);
    addCallsite(cell, row);
    if (words)
      add(cell, 'div', { class: 'remark' }, words);
  },
});

function topCulprits(row) {
  const culprits = row.parts.filter(part => part.culprit).sort((a, b) => b.total_ns - a.total_ns);
  const top = culprits.slice(0, MAX_CULPRITS), rest = row.total_ns - sum(top.map(part => part.total_ns));
  const shares = top.map(part => [part.total_ns, part.culprit]);

  if (top.length && top.length < row.parts.length)
    shares.push([Math.max(rest, 0), 'the rest']);
  return shares.map(([ns, words]) => `${percent(ns / (row.total_ns || 1))}\u00a0${words}`).join(', ');
}

const whatHolds = ({ lock, owner, frozen, on, requests, issued, cgroup }) =>
  [lock && (owner ? `${lock} held by pid ${owner}` : `${lock}, holder unknown`),
   !lock && owner && `waiting for pid ${owner}`, frozen && 'frozen', on && `on ${on.join(', ')}`,
   requests && `${requests} in flight, ${issued} at the device${cgroup ? ', of ' + cgroup : ''}`].filter(Boolean).join('; ');

function figureColumns(wholeNs) {
  return [
    { name: 'count', value: row => row.count, show: exactly },
    { name: 'rate', value: row => row.count * 1e9 / (row.window_ns || Infinity),
      show: rate => amount(rate) + '/s' },
    timeColumn('total'),
    { name: 'share', value: row => row.total_ns / (wholeNs || 1), show: percent },
    ...['mean', 'stddev', 'p50', 'p99', 'max'].map(timeColumn),
  ];
}

const rowColumns = wholeNs =>
  [...figureColumns(wholeNs), textColumn('kind', row => row.kind), callsiteColumn(topCulprits)];
const cellStyle = column => column.text ? { class: 'text' } : {};

function addHeadings(table, columns) {
  const line = add(table.tHead, 'tr');
  return columns.map(column => add(line, 'th', cellStyle(column), column.name));
}

function addLines(table, columns, rows) {
  return rows.map(row => {
    const line = add(table.tBodies[0], 'tr');
    for (const column of columns) {
      const cell = add(line, 'td', cellStyle(column));
      if (column.fill)
        column.fill(cell, row);
      else
        cell.textContent = column.show(column.value(row));
    }
    return line;
  });
}

function fillTable(table, columns, rows) {
  table.hidden = !rows.length;
  table.tHead.replaceChildren();
  table.tBodies[0].replaceChildren();
  addHeadings(table, columns);
  addLines(table, columns, rows.slice(0, MAX_TABLE_ROWS));
}

const cutNote = (rows, noun) => rows.length > MAX_TABLE_ROWS ?
  `Only the first ${exactly(MAX_TABLE_ROWS)} of ${counted(rows.length, noun)} are listed. ` : '';

function setUpRows({ onSort, onEscape }) {
  const { tHead: head, tBodies: [body] } = $('rows'), columns = rowColumns();
  const buttons = addHeadings($('rows'), columns).map((cell, i) => {
    cell.replaceChildren();
    const button = add(cell, 'button', { id: 'sort-' + columns[i].name, tabindex: -1 }, columns[i].name);
    button.onclick = () => onSort(columns[i]);
    return button;
  });
  const below = lines => line => {
    const index = Math.max(line.sectionRowIndex + lines, 0);
    drawRowsThrough(index);
    return body.rows[index] ?? body.lastChild;
  };

  handleKeys(head, {
    ArrowLeft: button => buttons[buttons.indexOf(button) - 1],
    ArrowRight: button => buttons[buttons.indexOf(button) + 1],
    Home: () => buttons[0],
    End: () => buttons.at(-1),
    ArrowDown: () => body.rows[0],
  });
  handleKeys(body, {
    ArrowUp: below(-1), PageUp: below(-ROWS_PER_PAGE_KEY), Home: below(-Infinity),
    ArrowDown: below(1), PageDown: below(ROWS_PER_PAGE_KEY), End: below(Infinity),
    Escape: onEscape,
  });
  $('scroller').onscroll = ({ target: { scrollTop, scrollHeight, clientHeight } }) => {
    if (scrollTop + 2 * clientHeight > scrollHeight)
      drawRowsThrough(body.rows.length);
  };
  // The headings stay on top of the rows, so a row that is scrolled to must stop short of them.
  new ResizeObserver(() => body.style.setProperty('--headings', head.offsetHeight + 'px')).observe(head);
}

function sortedRows(rows, { value, text }, descending) {
  const { compare } = new Intl.Collator('en', { numeric: true });
  const order = text ? (a, b) => compare(value(a), value(b)) : (a, b) => value(a) - value(b);
  return [...rows].sort(descending ? (a, b) => order(b, a) : order);
}

function drawRows(rows, { sort, descending, picked }, onPick) {
  const table = $('rows'), body = table.tBodies[0];
  const columns = rowColumns(sum(rows.map(row => row.total_ns)));
  const sorted = sortedRows(rows, columns.find(column => column.name === sort), descending)
    .slice(0, MAX_TABLE_ROWS);

  drawRowsThrough = index => {
    const drawn = body.rows.length, more = index < drawn ? [] : sorted.slice(drawn, index + ROWS_DRAWN_AHEAD);
    addLines(table, columns, more).forEach((line, i) => {
      line.id = 'row-' + more[i].index;
      line.tabIndex = -1;
      line.onclick = () => onPick(more[i]);
    });
  };
  table.querySelector('[aria-sort]')?.removeAttribute('aria-sort');
  $('sort-' + sort).parentNode.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
  setTabStop(table.tHead, $('sort-' + sort));
  $('scroller').scrollTop = 0;
  refill(body, () => {
    drawRowsThrough(Math.max(sorted.findIndex(row => row.index === picked), 0));
    return body.rows[0];
  });
}

function markPicked(row) {
  $('rows').querySelector('[aria-selected]')?.removeAttribute('aria-selected');
  $('row-' + row?.index)?.setAttribute('aria-selected', true);
}

function drawParts(row) {
  const parts = row?.parts ?? [];
  fillTable($('parts'), [...figureColumns(row?.total_ns),
                         textColumn('part', part => part.culprit ?? `${part.key} ${part.comm ?? ''}`)], parts);
  $('parts-shown').textContent = cutNote(parts, 'part');
}

function drawPending(allWaits, showIdle) {
  const waits = allWaits.filter(wait => showIdle || !wait.idle);
  const hidden = allWaits.length - waits.length, place = callsiteColumn(whatHolds);

  $('stuck').hidden = !allWaits.length;
  $('pending-shown').textContent =
    cutNote(waits, 'wait') + (hidden ? `${counted(hidden, 'idle wait')} hidden.` : '');
  fillTable($('pending'), [
    { name: 'age', value: wait => wait,
      show: ({ age_ns: ns, approx }) => ns === undefined ? '-' : (approx ? '~' : '') + duration(ns) },
    { name: 'pid', value: wait => wait.pid, show: String },
    textColumn('task', wait => wait.requests && !wait.pid ? '-' : wait.comm),
    textColumn('kind', wait => wait.kind),
    { ...place, fill(cell, wait) {
      place.fill(cell, wait);
      for (const pid of wait.idle || wait.requests ? [] : [wait.pid, wait.owner])
        addUserStacks(cell, data.hung_tasks[pid]?.user_stacks);
    } },
  ], waits);
}
