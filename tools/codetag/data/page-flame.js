// SPDX-License-Identifier: GPL-2.0
// The flame graph of sleeps, with its root on top.

const FRAME_HEIGHT = 18;
const NARROWEST_FRAME = 0.001, NARROWEST_LABEL = 0.02;

// For each frame's element: its time, and the elements above, below and beside it.
const frameLinks = new WeakMap();

// Only outliers have user stacks, so the rest of a row's time is under none.
function userShares(row) {
  let rest = row.total_ns;
  const shares = (row.user_sleeps ?? []).map(({ frames, ns }) => {
    ns = Math.min(ns, rest);
    rest -= ns;
    return { frames, ns };
  });
  return [...shares, { frames: [], ns: rest }].filter(({ ns }) => ns);
}

function buildFlameTree(rows) {
  const root = { name: 'all', ns: 0, children: new Map() };
  for (const row of rows.filter(isSleep)) {
    const kind = row.idle ? 'interruptible' : row.held ? 'interruptible, held up' : 'uninterruptible';
    const inKernel = [...(row.site ?? '?').split(';').reverse(), ...row.via ? [row.via] : []];
    root.ns += row.total_ns;
    for (const { frames, ns } of userShares(row)) {
      let node = root;
      for (const name of [kind, ...frames, ...inKernel]) {
        if (!node.children.has(name))
          node.children.set(name, { name, ns: 0, idle: row.idle, isUser: frames.includes(name), children: new Map() });
        node = node.children.get(name);
        node.ns += ns;
      }
    }
  }
  return root;
}

function frameColour(node) {
  const shade = [...node.name].reduce((hash, c) => (hash * 31 + c.codePointAt(0)) % 97, 7) / 97;
  if (node.isUser)
    return `hsl(${95 + 40 * shade} 55% ${76 - 6 * shade}%)`;
  return node.idle ? `hsl(${195 + 25 * shade} 65% ${80 - 8 * shade}%)` :
                     `hsl(${14 + 32 * shade} 92% ${70 + 6 * shade}%)`;
}

function setUpFlame() {
  const beside = step => frame => {
    const { level } = frameLinks.get(frame);
    return level[level.indexOf(frame) + step];
  };

  handleKeys($('flame'), {
    ArrowLeft: beside(-1),
    ArrowRight: beside(1),
    ArrowUp: frame => frameLinks.get(frame).caller,
    ArrowDown: frame => highest(frameLinks.get(frame).callees, callee => frameLinks.get(callee).ns),
    Home: () => $('flame').firstChild,
    Escape: () => $('flame').firstChild.click(),
  });
  // A narrow frame has no room for its name, and the keyboard brings up no tooltip.
  for (const type of ['focusin', 'mouseover'])
    $('flame').addEventListener(type, ({ target }) => {
      if (target.title)
        $('frame-detail').textContent = target.title;
    });
}

// @zoom names the frames from below the root to the one that takes the whole width.
function drawFlame(rows, zoom, onZoom, excuse) {
  const root = buildFlameTree(rows), flame = $('flame'), levels = [];
  let zoomed, tooNarrow = 0;

  function drawFrame(node, path, left, width, caller) {
    const title = `${node.name}: ${duration(node.ns)}, ${percent(node.ns / root.ns)}`;
    const frame = add(flame, 'div', {
      class: 'frame', role: 'button', tabindex: -1, title, 'aria-label': title,
      style: `left:${100 * left}%;width:${100 * width}%;top:${FRAME_HEIGHT * path.length}px;` +
             `background:${frameColour(node)}`,
    }, width > NARROWEST_LABEL ? node.name : '');
    const level = levels[path.length] ??= [], callees = [];
    const onPath = path.every((name, depth) => name === zoom[depth]);
    const next = onPath && node.children.get(zoom[path.length]);

    frameLinks.set(frame, { ns: node.ns, caller, callees, level });
    level.push(frame);
    frame.onclick = () => onZoom(path);
    if (onPath)
      zoomed = frame;
    for (const name of next ? [next.name] : [...node.children.keys()].sort()) {
      const child = node.children.get(name), share = next ? width : width * child.ns / node.ns;
      if (share > NARROWEST_FRAME)
        callees.push(drawFrame(child, [...path, name], left, share, frame));
      else
        tooNarrow++;
      left += share;
    }
    return frame;
  }

  refill(flame, () => {
    if (root.ns)
      drawFrame(root, [], 0, 1);
    // Before the focus comes back: a new height can scroll the page.
    flame.style.height = FRAME_HEIGHT * levels.length + 'px';
    return zoomed;
  });
  $('frame-detail').textContent = zoomed?.title ?? '';
  $('flame-help').hidden = !root.ns;
  $('flame-shown').textContent = !root.ns ? excuse :
    tooNarrow ? `Too narrow to draw: ${counted(tooNarrow, 'frame')}. Zoom in, or filter the rows.` : '';
}
