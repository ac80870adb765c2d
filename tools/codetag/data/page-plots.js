// SPDX-License-Identifier: GPL-2.0
// The histogram and the heat map.

const MARGIN = { left: 54, right: 14, top: 18, bottom: 20 };
const TIME_LABEL_WIDTH = 100;

// Returns what draws at places from 0 to 1, or null after showing @excuse.
function startPlot(svg, excuse) {
  const { left, right, top, bottom } = MARGIN, { width, height } = svg.getBoundingClientRect();
  svg.replaceChildren();
  if (excuse) {
    add(svg, 'text', { x: width / 2, y: height / 2, 'text-anchor': 'middle' }, excuse);
    return null;
  }
  const x = part => left + part * (width - left - right);
  const y = part => height - bottom - part * (height - top - bottom);
  const anchor = part => x(part) > width - 40 ? 'end' : 'middle';
  return {
    width: x(1) - x(0),
    xTick(part, label) {
      add(svg, 'line', { x1: x(part), x2: x(part), y1: y(0), y2: y(0) + 4 });
      add(svg, 'text', { class: 'x', x: x(part), y: height - 4, 'text-anchor': anchor(part) }, label);
    },
    yTick(part, label) {
      add(svg, 'line', { x1: x(0), x2: x(1), y1: y(part), y2: y(part) });
      add(svg, 'text', { x: left - 5, y: y(part) + 4, 'text-anchor': 'end' }, label);
    },
    box(x0, x1, y0, y1, tip, attributes) {
      const height = Math.max(y(y0) - y(y1), 2);
      const box = add(svg, 'rect', { x: x(x0), width: Math.max(x(x1) - x(x0), 2), y: y(y0) - height, height,
                                     ...attributes });
      add(box, 'title', {}, tip);
      return box;
    },
    label(x0, y0, label) {
      add(svg, 'text', { x: x(x0), y: y(y0) - 4, 'text-anchor': 'middle', 'pointer-events': 'none' }, label);
    },
    gap(x0, label, tip) {
      add(add(svg, 'line', { class: 'gap', x1: x(x0), x2: x(x0), y1: y(1), y2: y(0) }), 'title', {}, tip);
      add(svg, 'text', { x: x(x0), y: y(1) - 4, 'text-anchor': anchor(x0) }, label);
    },
    mark(x0, y0, label) {
      const side = x0 > 0.5 ? -1 : 1;
      add(svg, 'line', { class: 'mark', x1: x(x0), x2: x(x0), y1: y(y0) + 7, y2: y(0) });
      add(svg, 'circle', { class: 'mark', cx: x(x0), cy: y(y0), r: 7 });
      add(svg, 'text', { class: 'mark', x: x(x0) + 6 * side, y: y(y0) - 10,
                         'text-anchor': side < 0 ? 'end' : 'start' }, label);
    },
  };
}

// Marks round durations on an axis that runs from 2^low to 2^high ns.
function durationTicks(low, high, tick) {
  const steps = high - low > 9 ? [1] : [1, 2, 5];
  const stride = high - low > 30 ? 3 : 1;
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

  for (const events of new Set([0, Math.round(tallest / 2), tallest]))
    plot.yTick(events / tallest, amount(events));
  durationTicks(low, high, plot.xTick);
  for (const [bin, events] of counts)
    plot.box(x(bin), x(bin + 1) - 0.001, 0, events / tallest,
             `${duration(edge(bin))} to ${duration(edge(bin + 1))}: ${counted(events, 'event')}`,
             { 'data-count': events });
}

// The axis is the time that was recorded. The clock jumps along it at a reboot, or when it is set.
function unixTimeAt(slices, ns) {
  const slice = slices.find(({ end_ns }) => end_ns >= ns) ?? slices.at(-1);
  return slice.end_unix_ns - (slice.end_ns - ns);
}

function recordedTimeAt(slices, unixNs) {
  const index = slices.findIndex(slice => slice.end_unix_ns >= unixNs), slice = slices.at(index);
  return Math.max(slice.end_ns - Math.max(slice.end_unix_ns - unixNs, 0), slices[index - 1]?.end_ns ?? 0);
}

function timeTicks(slices, plot) {
  const length = slices.at(-1).end_ns, least = length * TIME_LABEL_WIDTH / plot.width, day = 86400e9;
  const step = [0.001, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600,
                7200, 10800, 21600, 43200].map(seconds => seconds * 1e9).find(ns => ns >= least) ??
               Math.ceil(least / day) * day;
  const [from, to] = step < 1e9 ? [11, 23] : length < day ? [11, 19] : [5, 16];
  const startMs = Math.round(unixTimeAt(slices, 0) / 1e6), stepMs = step / 1e6;

  for (let ns = (stepMs - startMs % stepMs) % stepMs * 1e6; ns <= length; ns += step)
    plot.xTick(ns / length, timestamp(unixTimeAt(slices, ns)).slice(from, to));
}

function heatCells(rows, slices) {
  const counts = new Map();
  for (const [slice, octave, events] of rows.flatMap(row => row.heat))
    count(counts, 64 * slice + octave, events);
  return [...counts].map(([key, events]) => {
    const slice = Math.floor(key / 64), octave = key % 64;
    const start = slices[slice - 1]?.end_ns ?? 0, { end_ns: end, end_unix_ns: endUnix } = slices[slice];
    return { start, end, endUnix, octave, events };
  });
}

// A cell's colour is the time that its events took. By their number, a stall would be the palest.
function drawHeatMap(rows, slices, peak, gaps, incident) {
  const length = slices.at(-1)?.end_ns, cells = heatCells(rows, slices);
  const plot = startPlot($('heatmap'), !length ? 'This needs two snapshots or more.' :
                                       !cells.length && 'No events.');
  if (!plot)
    return;
  const fastest = smallest(cells.map(cell => cell.octave)), low = fastest - 1;
  const high = largest(cells.map(cell => cell.octave)) + 2;
  const y = octave => (octave - low) / (high - low);
  // As a power of two. A column that is wider than the average is not hotter for that.
  const taken = ({ start, end, octave, events }) =>
    octave - fastest + Math.log2(events / Math.max((end - start) * slices.length / length, 1));
  const coolest = Math.min(smallest(cells.map(taken)), 0), hottest = largest(cells.map(taken));

  durationTicks(low, high, plot.yTick);
  timeTicks(slices, plot);
  if (incident)
    plot.box(recordedTimeAt(slices, incident.from_unix_ns) / length,
             recordedTimeAt(slices, incident.to_unix_ns) / length, 0, 1, `Incident ${incident.index + 1}`,
             { class: 'band' });
  for (const cell of cells) {
    const { start, end, endUnix, octave, events } = cell;
    const heat = hottest > coolest ? (taken(cell) - coolest) / (hottest - coolest) : 1;
    plot.box(start / length, end / length, y(octave), y(octave + 1),
             `${clock(endUnix - (end - start))} to ${clock(endUnix)}: ` +
             `${counted(events, 'event')} of ${duration(2 ** octave)} to ${duration(2 ** (octave + 1))}`,
             { style: `--heat:${percent(heat)}`, 'data-count': events });
  }
  for (const gap of gaps)
    plot.gap(gap.at_ns / length, gap.type === 'clock' ? 'clock' : 'gap',
             `${clock(gap.from_unix_ns)} to ${clock(gap.to_unix_ns)}` +
             (gap.kinds_off ? `; off: ${gap.kinds_off.join(', ')}` : ''));
  if (peak)
    plot.mark(peak.at_ns / length, Math.min(y(Math.log2(peak.duration_ns || 1)), 1),
              `worst: ${duration(peak.duration_ns)} ` +
              `${peak.after_unix_ns ? 'by' : 'at'} ${clock(peak.unix_ns)}`);
}
