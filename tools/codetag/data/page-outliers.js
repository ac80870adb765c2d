// SPDX-License-Identifier: GPL-2.0
// The longest outliers, each with the chain of its causes.

const MAX_OUTLIERS = 5;

const STAYS = new Map(Object.entries({
  sleep: 'slept', isleep: 'slept', wakeup: 'waited for a CPU', preempted: 'was preempted',
  throttled: 'was throttled',
}));

const blamed = ({ culprit }) =>
  !culprit ? '' : culprit === 'unknown' ? ', culprit unknown' : ', ' + culprit;

function addCause(list, cause) {
  const item = add(list, 'li');
  add(item, 'p', {}, `${taskName(cause)} ${STAYS.get(cause.kind) ?? cause.kind} for ` +
                     duration(cause.duration_ns) + blamed(cause));
  addCallsite(item, cause);
}

function addOutlier(parent, { row, outlier }) {
  const { holder, causes } = outlier;
  const article = add(parent, 'article'), heading = add(article, 'p');

  add(heading, 'strong', {}, `${duration(outlier.duration_ns)} ${row.kind}`);
  heading.append(` #${outlier.seq} began ${timestamp(outlier.start_unix_ns)} UTC on CPU ` +
                 `${outlier.cpu}, ${taskName(outlier)}${blamed(outlier)}`);
  addCallsite(article, { ...row, held: outlier.held });
  if (outlier.stack && !isSleep(row))
    addCallsite(article, { site: outlier.stack });
  if (holder)
    add(article, 'p', {}, `The CPU was held by ${taskName(holder)}.`);
  if (causes.length) {
    const list = add(article, 'ol');
    causes.forEach(cause => addCause(list, cause));
  } else if (!holder && !outlier.culprit) {
    add(article, 'p', { class: 'note' }, 'No cause is known: the task kept its CPU, or sleep, isleep, ' +
                                         'wakeup, preempted and throttled were not all on.');
  }
}

function longestOutliers(rows, showIdle) {
  // An iwait can be in the table twice: before and after its worst event was held up.
  const byEvent = new Map();
  for (const row of rows) {
    const outlier = highest([row.outlier, showIdle && row.idle_outlier].filter(Boolean),
                            each => each.duration_ns);
    if (outlier)
      byEvent.set(`${outlier.seq} ${outlier.start_unix_ns}`, { row, outlier });
  }
  return [...byEvent.values()].sort((a, b) => b.outlier.duration_ns - a.outlier.duration_ns);
}

const whyNoOutliers = (rows, hasThresholds) =>
  rows.some(row => row.idle_outlier) ? 'None, idle waits aside.' :
  hasThresholds ? 'None: thresholds are set, and no event crossed one.' :
  'None: they need a threshold, as in codetag threshold 100ms.';

function drawOutliers(rows, showIdle, hasThresholds) {
  const longest = longestOutliers(rows, showIdle);

  $('outliers').replaceChildren();
  longest.slice(0, MAX_OUTLIERS).forEach(entry => addOutlier($('outliers'), entry));
  $('outliers-shown').textContent = !longest.length ? whyNoOutliers(rows, hasThresholds) :
    'One for each row. Each cause is the longest stay off the CPU during the one before.' +
    (longest.length > MAX_OUTLIERS ?
      ` The first ${MAX_OUTLIERS} of ${exactly(longest.length)}: pick a row to see its own.` : '');
}
