// SPDX-License-Identifier: GPL-2.0
// The longest outliers, each with its account and the chain of its longest stays.

const MAX_OUTLIERS = 5;

const STAYS = new Map(Object.entries({
  sleep: 'slept', isleep: 'slept', wakeup: 'waited for a CPU', preempted: 'was preempted',
  throttled: 'was throttled',
}));

const blamed = ({ culprit, on }) => (on ? ', on ' + on : '') +
  (!culprit ? '' : culprit === 'unknown' ? ', culprit unknown' : ', ' + culprit);

function addCause(list, cause) {
  const item = add(list, 'li');
  add(item, 'p', {}, `${taskName(cause)} ${STAYS.get(cause.kind) ?? cause.kind} for ` +
                     duration(cause.duration_ns) + blamed(cause));
  addCallsite(item, cause);
}

function addAccount(article, { account, duration_ns: whole }) {
  const list = add(article, 'ul', { class: 'account' });
  for (const { ns, words, user_stacks: stacks } of account) {
    const item = add(list, 'li');
    add(item, 'span', {}, percent(ns / (whole || 1)));
    add(item, 'span', {}, ' ' + duration(ns));
    add(item, 'span', {}, ' ' + words);
    addUserStacks(item, stacks);
  }
}

function addOutlier(parent, { row, outlier }) {
  const { holder, causes, cgroup, account, request } = outlier;
  const article = add(parent, 'article'), heading = add(article, 'p');

  add(heading, 'strong', {}, `${duration(outlier.duration_ns)} ${row.kind}`);
  heading.append(` #${outlier.seq} began ${timestamp(outlier.start_unix_ns)} UTC on CPU ${outlier.cpu}`);
  addCallsite(article, { ...row, held: outlier.held });
  if (request) {
    add(article, 'p', {}, request + '.');
    return;
  }
  heading.append(`, ${taskName(outlier)}${cgroup ? ' in ' + cgroup : ''}${blamed(outlier)}`);
  if (outlier.label !== undefined)
    add(article, 'p', {}, 'Label: ' + outlier.label);
  addUserStacks(article, outlier.user_stacks);
  if (outlier.stack && !isSleep(row))
    addCallsite(article, { site: outlier.stack });
  if (account)
    addAccount(article, outlier);
  if (holder)
    add(article, 'p', {}, `The CPU was held by ${taskName(holder)}.`);
  if (causes.length) {
    const list = add(article, 'ol');
    causes.forEach(cause => addCause(list, cause));
  } else if (!holder && !outlier.culprit && !account) {
    add(article, 'p', { class: 'note' }, 'No cause is known: the task kept its CPU, or sleep, isleep, ' +
                                         'wakeup, preempted and throttled were not all on.');
  }
}

// Each row's longest, or all that the page has of those that pass @test.
function longestOutliers(rows, showIdle, test) {
  // An iwait can be in the table twice: before and after its worst event was held up.
  const byEvent = new Map();
  for (const row of rows) {
    const own = [row.outlier, showIdle && row.idle_outlier].filter(Boolean);
    const outliers = test ? [...own, ...row.more_outliers ?? []].filter(test) :
                            own.sort((a, b) => b.duration_ns - a.duration_ns).slice(0, 1);
    for (const outlier of outliers)
      byEvent.set(`${outlier.seq} ${outlier.start_unix_ns}`, { row, outlier });
  }
  return [...byEvent.values()].sort((a, b) => b.outlier.duration_ns - a.outlier.duration_ns);
}

const whyNoOutliers = (rows, hasThresholds) =>
  rows.some(row => row.idle_outlier) ? 'None, idle waits aside.' :
  hasThresholds ? 'None: thresholds are set, and no event crossed one.' :
  'None: they need a threshold, as in codetag threshold 100ms.';

function outliersNote(count, rows, hasThresholds) {
  return !count ? whyNoOutliers(rows, hasThresholds) :
    'One for each row. Each numbered cause is the longest stay off the CPU during the one before.' +
    (count > MAX_OUTLIERS ? ` The first ${MAX_OUTLIERS} of ${exactly(count)}: pick a row to see its own.` : '');
}

const narrowedNote = count =>
  (!count ? 'The page has none of this choice. Waits under the threshold leave none.' :
   count > MAX_OUTLIERS ? `The first ${MAX_OUTLIERS} of ${exactly(count)} of this choice.` : 'Of this choice.') +
  ' The page keeps only the longest; codetag outliers lists all.';

function drawOutliers(rows, showIdle, hasThresholds, test) {
  const longest = longestOutliers(rows, showIdle, test);

  $('outliers').replaceChildren();
  longest.slice(0, MAX_OUTLIERS).forEach(entry => addOutlier($('outliers'), entry));
  $('outliers-shown').textContent =
    test ? narrowedNote(longest.length) : outliersNote(longest.length, rows, hasThresholds);
}
