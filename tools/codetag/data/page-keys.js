// SPDX-License-Identifier: GPL-2.0
// Groups of items that are one stop for Tab, with arrow keys inside.

function setTabStop(group, item) {
  group.querySelector('[tabindex="0"]')?.setAttribute('tabindex', -1);
  item?.setAttribute('tabindex', 0);
}

// The items of @group have a tabindex. @keys gives a function for each key, which takes the item
// in focus and may return the next. Every other key is the browser's.
function handleKeys(group, keys) {
  const press = item => item.click();
  const actions = new Map(Object.entries({ Enter: press, ' ': press, ...keys }));

  group.addEventListener('keydown', event => {
    if (!actions.has(event.key) || event.altKey || event.ctrlKey || event.metaKey)
      return;
    event.preventDefault();
    actions.get(event.key)(event.target)?.focus({ preventScroll: true });
  });
  group.addEventListener('focusin', ({ target }) => {
    setTabStop(group, target);
    // Not for the mouse: the item would move away between the press and the release.
    if (target.matches(':focus-visible'))
      target.scrollIntoView({ block: 'nearest' });
  });
}

// @fill replaces the items of @group, and returns the one that Tab is to stop at.
function refill(group, fill) {
  const hadFocus = group.contains(document.activeElement);
  group.replaceChildren();
  const stop = fill();
  setTabStop(group, stop);
  if (hadFocus)
    stop?.focus({ preventScroll: true });
}
