// SPDX-License-Identifier: GPL-2.0
// Names come from outside, so they reach the page only as text nodes and attribute values.
'use strict';

const $ = id => document.getElementById(id);
const data = JSON.parse($('data').textContent);
const MAX_TABLE_ROWS = 1000;
const PLOT = { width: 600, height: 200, left: 50, right: 14, top: 16, bottom: 20 };
const state = { sort: 'total', descending: true, picked: null, zoom: [] };

function add(parent, tag, attributes = {}, text = '') {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes))
    node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function scaled(value, units) {
  const [size, suffix] = units.find(([least]) => value >= least * 0.9995) || units.at(-1);
  return Number((value / size).toPrecision(3)) + suffix;
}

const duration = ns => scaled(ns, [[3600e9, ' h'], [60e9, ' min'], [1e9, ' s'], [1e6, ' ms'],
                                   [1e3, ' \u00b5s'], [1, ' ns']]);
const amount = count => scaled(count, [[1e9, 'G'], [1e6, 'M'], [1e3, 'k'], [1, '']]);
const percent = share => (100 * share).toFixed(1) + '%';
const clock = unixNs => new Date(unixNs / 1e6).toISOString().replace('T', ' ').slice(0, 19) + ' UTC';
const sum = values => values.reduce((a, b) => a + b, 0);
const largest = values => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = values => values.reduce((a, b) => Math.min(a, b), Infinity);
const isIdle = row => row.kind === 'iwait' || row.kind === 'isleep';
const isSleep = row => row.kind === 'sleep' || row.kind === 'isleep';

function callsite(row) {
  return [
    row.file !== undefined && `${row.file}:${row.line}`,
    row.site,
    row.module && `[${row.module}]`,
    row.func && `func:${row.func}`,
    row.name !== undefined && `name:${row.name}`,
    row.filter && `filter:${row.filter}`,
    row.unbucketed && `unbucketed:${row.unbucketed}`,
    row.saturated && 'saturated:1',
  ].filter(Boolean).join(' ');
}

const timeColumn = (name, key = name) => ({ name, value: row => row[key + '_ns'], show: duration });
const textColumn = (name, value) => ({ name, value, show: String, text: true });

function figureColumns(wholeNs) {
  return [
    { name: 'count', value: row => row.count, show: count => count.toLocaleString('en') },
    { name: 'rate', value: row => row.count * 1e9 / (row.window_ns || Infinity),
      show: rate => amount(rate) + '/s' },
    timeColumn('total'),
    { name: 'share', value: row => row.total_ns / (wholeNs || 1), show: percent },
    ...['mean', 'stddev', 'p50', 'p99', 'max'].map(name => timeColumn(name)),
  ];
}

function fillTable(table, columns, rows) {
  const style = column => column.text ? { class: 'text' } : {};
  table.tHead.replaceChildren();
  table.tBodies[0].replaceChildren();
  const head = add(table.tHead, 'tr');
  for (const column of columns)
    add(head, 'th', style(column), column.name);
  return rows.map(row => {
    const line = add(table.tBodies[0], 'tr');
    for (const column of columns) {
      const text = column.show(column.value(row));
      add(line, 'td', column.text ? { ...style(column), title: text } : {}, text);
    }
    return line;
  });
}

function makeSortable(cell, column) {
  cell.replaceChildren();
  if (column.name === state.sort)
    cell.setAttribute('aria-sort', state.descending ? 'descending' : 'ascending');
  add(cell, 'button', { id: 'sort-' + column.name }, column.name).onclick = () => {
    state.descending = column.name === state.sort ? !state.descending : !column.text;
    state.sort = column.name;
    draw();
    $('sort-' + column.name).focus();
  };
}

function drawTable(rows) {
  const columns = [...figureColumns(sum(rows.map(row => row.total_ns))),
                   textColumn('kind', row => row.kind), textColumn('callsite', row => row.label)];
  const { value, text } = columns.find(column => column.name === state.sort);
  const collator = new Intl.Collator('en', { numeric: true });
  const order = text ? (a, b) => collator.compare(value(a), value(b)) : (a, b) => value(a) - value(b);
  const shown = [...rows].sort(state.descending ? (a, b) => order(b, a) : order)
    .slice(0, MAX_TABLE_ROWS);

  fillTable($('rows'), columns, shown).forEach((line, i) => {
    line.tabIndex = 0;
    line.classList.toggle('picked', shown[i] === state.picked);
    line.onclick = () => pick(shown[i] === state.picked ? null : shown[i], line);
    line.onkeydown = event => event.key === 'Enter' && line.click();
  });
  columns.forEach((column, i) => makeSortable($('rows').tHead.rows[0].cells[i], column));
  const hidden = $('idle').checked ? 0 : data.rows.filter(isIdle).length;
  $('shown').textContent = `${shown.length} of ${data.rows.length} rows` +
    (hidden ? `; ${hidden} idle hidden.` : '.') + ' Click one for its details.';
}

// Returns the functions from 0..1 to the plot's coordinates, or null after showing @excuse.
function startPlot(svg, excuse) {
  const { width, height, left, right, top, bottom } = PLOT;
  svg.replaceChildren();
  svg.setAttribute('viewBox', `0 0 ${width} ${height}`);
  if (excuse) {
    add(svg, 'text', { x: width / 2, y: height / 2, 'text-anchor': 'middle' }, excuse);
    return null;
  }
  const x = part => left + part * (width - left - right);
  const y = part => height - bottom - part * (height - top - bottom);
  return {
    xTick(part, label) {
      add(svg, 'line', { x1: x(part), x2: x(part), y1: y(0), y2: y(0) + 4 });
      add(svg, 'text', { x: x(part), y: height - 4, 'text-anchor': part > 0.97 ? 'end' : 'middle' },
          label);
    },
    yTick(part, label) {
      add(svg, 'line', { x1: x(0), x2: x(1), y1: y(part), y2: y(part) });
      add(svg, 'text', { x: left - 5, y: y(part) + 4, 'text-anchor': 'end' }, label);
    },
    box(x0, x1, y0, y1, tip, attributes = {}) {
      const height = Math.max(y(y0) - y(y1), 1.5);
      add(add(svg, 'rect', { x: x(x0), width: x(x1) - x(x0), y: y(y0) - height, height,
                             ...attributes }), 'title', {}, tip);
    },
    legend: text => add(svg, 'text', { x: x(1), y: 10, 'text-anchor': 'end' }, text),
  };
}

// Marks round durations on an axis that runs from 2^low to 2^high ns.
function durationTicks(low, high, tick) {
  const steps = high - low > 9 ? [1] : [1, 2, 5];
  const stride = high - low > 36 ? 3 : 1;
  for (let power = 0; power < 20; power += stride) {
    for (const ns of steps.map(step => step * 10 ** power)) {
      const part = (Math.log2(ns) - low) / (high - low);
      if (part >= 0 && part <= 1)
        tick(part, ns < 1e9 ? duration(ns) : amount(ns / 1e9) + ' s');
    }
  }
}

function count(counts, key, more) {
  counts.set(key, (counts.get(key) || 0) + more);
}

// A quarter of an octave is eight whole buckets, so the counts are exact.
function drawHistogram(rows) {
  const counts = new Map();
  for (const [low, , events] of rows.flatMap(row => row.buckets)) {
    const octave = Math.max(low, 1).toString(2).length - 1;
    count(counts, 4 * octave + Math.floor(4 * (Math.max(low, 1) / 2 ** octave - 1)), events);
  }
  const plot = startPlot($('histogram'), !counts.size && 'No events.');
  if (!plot)
    return;
  const edge = bin => 2 ** Math.floor(bin / 4) * (1 + bin % 4 / 4);
  const low = Math.floor(smallest([...counts.keys()]) / 4) - 1;
  const high = Math.floor(largest([...counts.keys()]) / 4) + 2;
  const tallest = largest([...counts.values()]);
  const x = bin => (Math.log2(edge(bin)) - low) / (high - low);

  for (const part of tallest > 1 ? [0, 0.5, 1] : [0, 1])
    plot.yTick(part, amount(part * tallest));
  durationTicks(low, high, plot.xTick);
  for (const [bin, events] of counts)
    plot.box(x(bin), x(bin + 1) - 0.001, 0, events / tallest,
             `${duration(edge(bin))} to ${duration(edge(bin + 1))}: ${events} events`,
             { 'data-count': events });
}

function drawHeatMap(rows) {
  const ends = data.slice_end_ns, counts = new Map();
  for (const [slice, octave, events] of rows.flatMap(row => row.heat))
    count(counts, 64 * slice + octave, events);
  const plot = startPlot($('heatmap'), !ends.at(-1) ? 'This needs two snapshots or more.' :
                                       !counts.size && 'No events.');
  if (!plot)
    return;
  const cells = [...counts].map(([key, events]) => {
    const slice = Math.floor(key / 64), start = slice ? ends[slice - 1] : 0, end = ends[slice];
    return { start, end, octave: key % 64, events, rate: events * 1e9 / Math.max(end - start, 1) };
  });
  const low = smallest(cells.map(cell => cell.octave)) - 1;
  const high = largest(cells.map(cell => cell.octave)) + 2;
  const coolest = smallest(cells.map(cell => cell.rate));
  const hottest = largest(cells.map(cell => cell.rate));
  const y = octave => (octave - low) / (high - low);

  durationTicks(low, high, plot.yTick);
  for (const part of [0, 0.25, 0.5, 0.75, 1])
    plot.xTick(part, part ? duration(part * ends.at(-1)) : '0');
  plot.legend(`events per second: ${amount(coolest)} (yellow) to ${amount(hottest)} (dark red)`);
  for (const { start, end, octave, events, rate } of cells) {
    const heat = Math.log(rate / coolest) / (Math.log(hottest / coolest) || 1);
    plot.box(start / ends.at(-1), end / ends.at(-1), y(octave), y(octave + 1),
             `${duration(start)} to ${duration(end)}: ${events} events of ` +
             `${duration(2 ** octave)} to ${duration(2 ** (octave + 1))}`,
             { fill: `hsl(${48 - 56 * heat} 88% ${76 - 44 * heat}%)`, 'data-count': events,
               'shape-rendering': 'crispEdges' });
  }
}

function drawDetail(rows) {
  const row = state.picked, worst = row?.worst;
  $('subject').textContent = row ? `${row.kind} ${row.label}` : 'All rows in the table';
  $('unselect').hidden = !row;
  $('worst').textContent = !worst ? '' :
    `Worst event: ${duration(worst.duration_ns)} at ${clock(worst.time_ns + data.wall_offset_ns)} ` +
    `on CPU ${worst.cpu}, ` + (worst.pid ? `${worst.comm} (pid ${worst.pid})` : 'no task');
  drawHistogram(row ? [row] : rows);
  drawHeatMap(row ? [row] : rows);
  $('parts').hidden = !row?.parts.length;
  fillTable($('parts'),
            [...figureColumns(row?.total_ns),
             textColumn('part', part => `${part.key} ${part.comm ?? ''}`)],
            row?.parts ?? []);
}

function buildFlameTree(rows) {
  const root = { name: 'all', ns: 0, children: new Map() };
  for (const row of rows.filter(isSleep)) {
    const kind = isIdle(row) ? 'interruptible' : 'uninterruptible';
    let node = root;
    root.ns += row.total_ns;
    for (const name of [kind, ...(row.site ?? '?').split(';').reverse()]) {
      if (!node.children.has(name))
        node.children.set(name, { name, ns: 0, idle: isIdle(row), children: new Map() });
      node = node.children.get(name);
      node.ns += row.total_ns;
    }
  }
  return root;
}

function frameColour(node) {
  const shade = [...node.name].reduce((hash, c) => (hash * 31 + c.codePointAt(0)) % 97, 7) / 97;
  return node.idle ? `hsl(${195 + 25 * shade} 65% ${80 - 8 * shade}%)` :
                     `hsl(${14 + 32 * shade} 92% ${70 + 6 * shade}%)`;
}

function drawFlame(rows) {
  const root = buildFlameTree(rows), flame = $('flame'), lineHeight = 18;
  let deepest = 0;

  function drawFrame(node, path, left, width) {
    const frame = add(flame, 'div', {
      class: 'frame',
      title: `${node.name}: ${duration(node.ns)}, ${percent(node.ns / root.ns)}`,
      style: `left:${100 * left}%;width:${100 * width}%;top:${lineHeight * path.length}px;` +
             `background:${frameColour(node)}`,
    }, width > 0.02 ? node.name : '');
    frame.onclick = () => {
      state.zoom = path;
      drawFlame(rows);
    };
    deepest = Math.max(deepest, path.length);
    const zoomed = node.children.get(state.zoom[path.length]);
    if (zoomed)
      return drawFrame(zoomed, [...path, zoomed.name], left, width);
    for (const name of [...node.children.keys()].sort()) {
      const child = node.children.get(name), share = width * child.ns / node.ns;
      if (share > 0.001)
        drawFrame(child, [...path, name], left, share);
      left += share;
    }
  }

  flame.replaceChildren();
  if (root.ns)
    drawFrame(root, [], 0, 1);
  else
    flame.textContent = data.rows.some(isSleep) ? 'No sleeps among the rows in the table.' :
      'No sleeps. Record with --enable sleep,isleep to see them.';
  flame.style.height = lineHeight * (deepest + 1) + 'px';
}

function drawPending() {
  const waits = data.pending.filter(wait => $('idle').checked || !isIdle(wait));
  $('stuck').hidden = !waits.length;
  fillTable($('pending'), [
    { name: 'age', value: wait => wait.age_ns, show: ns => ns === undefined ? '-' : duration(ns) },
    { name: 'pid', value: wait => wait.pid, show: String },
    textColumn('task', wait => wait.comm),
    textColumn('kind', wait => wait.kind),
    textColumn('callsite', callsite),
  ], waits.slice(0, MAX_TABLE_ROWS));
}

function matchingRows() {
  const search = $('search').value.toLowerCase();
  return data.rows.filter(row => ($('idle').checked || !isIdle(row)) &&
                                 `${row.kind} ${row.label}`.toLowerCase().includes(search));
}

function pick(row, line) {
  state.picked = row;
  document.querySelector('tr.picked')?.classList.remove('picked');
  if (row)
    line.classList.add('picked');
  drawDetail(matchingRows());
}

function draw() {
  const rows = matchingRows();
  if (!rows.includes(state.picked))
    state.picked = null;
  drawTable(rows);
  drawDetail(rows);
  drawFlame(rows);
  drawPending();
}

for (const row of data.rows)
  row.label = callsite(row);
$('window').textContent = data.interval_ns === undefined ?
  `Since boot or reset, up to ${clock(data.start_unix_ns)}.` :
  `${duration(data.interval_ns)} from ${clock(data.start_unix_ns)}, in ${data.snapshots} snapshots.`;
$('remarks').textContent = data.remarks.replace(/^# /gm, '');
$('idle').checked = !data.hide_idle;
$('idle').onchange = $('search').oninput = draw;
$('unselect').onclick = () => pick(null);
draw();
