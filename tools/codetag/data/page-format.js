// SPDX-License-Identifier: GPL-2.0
// Turns figures and callsites into text, and text into nodes.
// Names come from outside, so they reach the page only as text nodes and attribute values.
'use strict';

const $ = id => document.getElementById(id);

function add(parent, tag, attributes = {}, text = '') {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes))
    node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const sum = values => values.reduce((a, b) => a + b, 0);
const largest = values => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = values => values.reduce((a, b) => Math.min(a, b), Infinity);
const highest = (items, value) =>
  items.reduce((best, item) => value(item) > value(best) ? item : best, items[0]);

function scaled(value, units) {
  const [size, suffix] = units.find(([least]) => value >= least * 0.9995) || units.at(-1);
  return Number((value / size).toPrecision(3)) + suffix;
}

const duration = ns => scaled(ns, [[3600e9, ' h'], [60e9, ' min'], [1e9, ' s'], [1e6, ' ms'],
                                   [1e3, ' \u00b5s'], [1, ' ns']]);
const amount = count => scaled(count, [[1e9, 'G'], [1e6, 'M'], [1e3, 'k'], [1, '']]);
const exactly = new Intl.NumberFormat('en').format;
const counted = (count, noun) => `${exactly(count)} ${noun}${count === 1 ? '' : 's'}`;
const percent = share => (100 * share).toFixed(1) + '%';

// "2027-01-15 08:00:05.000". A double holds these times only to 256 ns, hence the rounding.
const timestamp = unixNs => new Date(Math.round(unixNs / 1e6)).toISOString().replace('T', ' ').slice(0, 23);
const clock = unixNs => timestamp(unixNs).slice(0, 19) + ' UTC';

const isSleep = row => row.kind === 'sleep' || row.kind === 'isleep';
const taskName = ({ pid, comm }) => pid ? `${comm} (pid ${pid})` : 'no task';

function callsiteFields(row) {
  return [
    row.file !== undefined && `${row.file}:${row.line}`,
    row.site,
    row.module && `[${row.module}]`,
    row.func && `func:${row.func}`,
    row.name !== undefined && `name:${row.name}`,
    row.via && `via:${row.via}`,
    row.type && `type:${row.type}`,
    row.held && `held:${row.held}`,
    row.op && `op:${row.op}`,
    row.uid && `uid:${row.uid}`,
    row.filter && `filter:${row.filter}`,
    row.unbucketed && `unbucketed:${row.unbucketed}`,
    row.saturated && 'saturated:1',
  ].filter(Boolean);
}

const callsite = row => callsiteFields(row).join(' ');

// A stack has little room, so it starts at the function that was called to wait.
let meansOfWaiting;
function fromWait(stack) {
  meansOfWaiting ??= new RegExp(`^_*(${data.means_of_waiting.join('|').replaceAll('*', '\\w*')})(\\.[\\w.]*)?$`);
  const frames = stack.split(';');
  const first = frames.findIndex(frame => !meansOfWaiting.test(frame)) - 1;
  return first > 0 ? '\u2026' + frames.slice(first).join(';') : stack;
}

const addUserStacks = (parent, stacks) => stacks?.forEach(text => add(parent, 'pre', {}, text));

function addCallsite(parent, row) {
  const line = add(parent, 'div', { class: 'callsite' });
  callsiteFields(row).forEach((field, i) => {
    const isStack = field === row.site && field.includes(';');
    const text = isStack ? fromWait(field) : field;
    add(line, 'span', isStack ? { class: 'stack', title: field } : {}, i ? ' ' + text : text);
  });
}
