"use strict";
// The user's values reach the page only as text nodes.
const byId = (id) => document.getElementById(id);
const page = JSON.parse(byId("data").textContent);
const { calls } = page;

const MOST_FRAMES = 10;
const MOST_INDENTS = 16;
const REMARKS = {
  stack: "The same frames, on a stack that grows when it runs low.",
  loop: "One frame, which each call takes over.",
  table: "One frame, in which each value is computed once, from the smallest up. That is right only if the function has no side effects.",
  heap: "The first levels run on the stack, and deeper ones that have work left wait on the heap.",
};

const count = (number) => number.toLocaleString("en-US");

function size(bytes) {
  if (bytes < 10 * 1024) return `${count(bytes)} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** The start and the return of each call, in order. It also gives each call its place among them. */
function listSteps() {
  const steps = [];
  const open = [];
  const seen = new Set();
  const returnTo = (depth, latest) => {
    while (open.length > depth) {
      const call = open.pop();
      if (call.hasPanicked) steps.push({ call, latest, isPanic: true });
      if (call.result === null && depth === 0 && page.failure) return;
      call.end = steps.push({ call, latest, isReturn: true }) - 1;
    }
  };
  calls.forEach((call, index) => {
    returnTo(call.depth, index - 1);
    Object.assign(call, { index, caller: open.at(-1), end: Infinity, hasPanicked: index === page.panicked?.index });
    call.isRepeat = call.is_exact && seen.has(call.label);
    seen.add(call.label);
    call.start = steps.push({ call, latest: index, isReturn: false }) - 1;
    open.push(call);
  });
  if (!page.is_cut) returnTo(0, calls.length - 1);
  return steps;
}

const steps = listSteps();
const levels = Math.max(1, ...calls.map((call) => call.depth + 1));

const withResult = ({ label, result }) => (result === null || result === "()" ? label : `${label} = ${result}`);

/** What one version holds at a step: its frames, outermost first, on demand. */
function stateOf(side, step) {
  const isLoop = side.kind === "loop" || side.kind === "table";
  const index = isLoop ? Math.min(step.latest, side.samples.length - 1) : step.call.index;
  const [onStack, stack, heap] = side.samples[index] ?? [0, 0, 0];
  if (isLoop) {
    const isDone = side.kind === "table" ? step.latest >= side.samples.length : step.isReturn && step.latest >= calls.length - 1;
    const label = side.labels[index] ?? calls[index]?.label ?? "";
    const frames = () => [{ text: label, note: isDone ? "finished" : size(stack) }];
    return { depth: isDone && side.kind === "table" ? 0 : 1, onStack: 1, stack, heap, frames };
  }
  const stackAt = (call) => (call ? (side.samples[call.index]?.[1] ?? 0) : 0);
  const depth = step.call.depth + 1;
  const frames = () => {
    const list = [];
    for (let call = step.call; call; call = call.caller) {
      const isOnHeap = side.kind === "heap" && call.depth >= onStack;
      list.unshift({
        text: call === step.call && step.isReturn ? withResult(call) : call.label,
        note: isOnHeap ? "heap" : size(Math.max(0, stackAt(call) - stackAt(call.caller))),
        isOnHeap,
      });
    }
    return list;
  };
  return { depth, onStack: side.kind === "heap" ? onStack : depth, stack, heap, frames };
}

/** Fills a column, and returns the function that shows a step in it. */
function buildSide(section, side) {
  if (!side) {
    section.append(element("h2", "", "lowered"), element("p", "quiet", "No attribute fits these functions."));
    return () => {};
  }
  section.append(byId("side").content.cloneNode(true));
  const part = (selector) => section.querySelector(selector);
  const states = steps.map((step) => stateOf(side, step));
  const outline = (depthOf) =>
    `M0 ${levels}${states.map((state, at) => `V${levels - depthOf(state)}H${at + 1}`).join("")}V${levels}Z`;
  part("h2").textContent = side.name;
  part(".calls").textContent = count(side.calls);
  part(".stack").textContent = size(side.stack);
  part(".heap").textContent = size(side.heap);
  part(".value").textContent = side.value ?? "did not return";
  const shown = Math.max(0, ...states.map((state) => state.depth));
  const peak = `${count(Math.max(shown, side.depth ?? 0))}${page.is_cut && side.failure ? " so far" : ""}`;
  part(".peak").textContent = side.depth > shown ? `peak ${peak}, and ${count(shown)} in the calls shown` : `peak ${peak}`;
  part(".remark").textContent = side.failure
    ? `This version ${side.failure}`
    : side === page.plain ? "Each call keeps its frame until it returns." : REMARKS[side.kind];
  part(".on-heap").setAttribute("d", side.kind === "heap" ? outline((state) => state.depth) : "");
  part(".on-stack").setAttribute("d", outline((state) => Math.min(state.depth, state.onStack)));
  part("svg").setAttribute("viewBox", `0 0 ${Math.max(1, steps.length)} ${levels}`);
  followPointer(part("svg"));
  return (at) => {
    const state = states[at];
    const rows = state.frames().map(({ text, note, isOnHeap }) =>
      element("li", isOnHeap ? "on-heap" : "", element("span", "", text), element("span", "", note)));
    rows.at(-1).classList.add("top");
    rows.at(-1).classList.toggle("panic", Boolean(steps[at].isPanic) && side.value === null);
    if (rows.length > MOST_FRAMES) {
      const hidden = rows.length - MOST_FRAMES + 1;
      rows.splice(2, hidden, element("li", "gap", element("span", "", `⋮ ${count(hidden)} more frames`)));
    }
    part(".frames").replaceChildren(...rows);
    part(".now").textContent = `${size(state.stack)} of stack${state.heap ? `, ${size(state.heap)} of heap` : ""}`;
    part(".cursor").setAttribute("d", `M${at + 0.5} 0V${levels}`);
  };
}

/** A click on `chart` goes to a step. So does a drag that began there, wherever it leads. */
function followPointer(chart) {
  let isDragged = false;
  const goToPointer = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    go(Math.floor(((event.clientX - left) / width) * steps.length));
  };
  chart.onclick = goToPointer;
  document.addEventListener("pointerdown", (event) => {
    // A finger that moves is scrolling the page.
    isDragged = event.pointerType === "mouse" && chart.contains(event.target);
  });
  document.addEventListener("pointermove", (event) => {
    isDragged &&= event.buttons === 1;
    if (isDragged) goToPointer(event);
  });
}

function buildTree() {
  const tree = byId("tree");
  tree.style.setProperty("--levels", Math.min(levels, MOST_INDENTS));
  const select = (call) => {
    go(call.start);
    scrollPageTo(rows[call.index]);
  };
  const rows = calls.map((call) => {
    const depth = call.depth > MOST_INDENTS ? `[depth ${call.depth + 1}] ` : "";
    const row = element("li", "", depth + call.label, element("span", "result", withResult(call).slice(call.label.length)));
    if (call.isRepeat) row.append(element("span", "again", "repeated"));
    if (call.hasPanicked) row.append(element("span", "panicked", "panicked"));
    Object.assign(row, { id: `call-${call.index}`, role: "treeitem", ariaLevel: call.depth + 1 });
    row.style.setProperty("--depth", Math.min(call.depth, MOST_INDENTS));
    row.onclick = () => select(call);
    return row;
  });
  tree.append(...rows);
  tree.onkeydown = (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!by || steps.length === 0) return;
    event.preventDefault();
    const call = calls[steps[current].call.index + by];
    if (call) select(call);
  };
  const repeats = calls.filter((call) => call.isRepeat).length;
  byId("repeats").textContent = repeats
    ? `${count(repeats)} of ${count(calls.length)} calls repeat a subproblem.`
    : calls.every((call) => call.is_exact) ? "No subproblem is repeated." : "Only calls whose arguments show in full are compared.";
  return (at) => {
    calls.forEach((call, index) => {
      const state = at < call.start ? "later" : at < call.end ? "active" : "done";
      rows[index].className = call === steps[at].call ? `${state} current` : state;
    });
    tree.setAttribute("aria-activedescendant", rows[steps[at].call.index].id);
    revealCall(tree, rows[steps[at].call.index]);
  };
}

/** Scrolls `box` alone, to bring `child` into its first `height` pixels. `scrollIntoView` would move the page as well. */
function reveal(box, child, height = box.clientHeight) {
  const top = child.offsetTop - box.scrollTop;
  if (top < 0 || top + child.offsetHeight > height) box.scrollTop = child.offsetTop - Math.max(0, height - child.offsetHeight) / 2;
}

/** The part of the window that is not under the controls. */
const inView = () => ({ top: document.querySelector("nav").getBoundingClientRect().bottom, bottom: document.documentElement.clientHeight });

function scrollPageTo(row) {
  const { top, bottom } = row.getBoundingClientRect();
  scrollBy(0, Math.min(Math.floor(top - inView().top), Math.max(0, Math.ceil(bottom - inView().bottom))));
}

/** Brings `row` into the part of the tree that is in view, if there is one. */
function revealCall(tree, row) {
  const { top, bottom } = tree.getBoundingClientRect();
  const view = inView();
  const cutOff = top + row.offsetHeight > view.bottom ? 0 : Math.max(0, Math.ceil(bottom - view.bottom));
  // Without this padding the last rows could not scroll up into view.
  tree.style.paddingBottom = `${cutOff}px`;
  reveal(tree, row, tree.clientHeight - cutOff);
  // A reader who has scrolled past the tree's top is watching nothing else.
  if (top < view.top && bottom > view.top) scrollPageTo(row);
}

function showExpression(at) {
  const { call, isReturn = false, isPanic } = steps[at];
  const line = call.lines?.[Number(isReturn)] ?? (isReturn
    ? { before: `${call.label} returns `, focus: call.result ?? "no value", after: "" }
    : { before: call.caller ? `${call.caller.label} calls ` : "", focus: call.label, after: "" });
  const focus = isPanic ? element("mark", "panic", `${line.focus} panics`) : element("mark", "", line.focus);
  byId("expression").replaceChildren(line.before, focus, line.after);
  reveal(byId("expression"), focus);
}

const views = [buildSide(byId("plain"), page.plain), buildSide(byId("lowered"), page.lowered), buildTree(), showExpression];
const slider = byId("slider");
let current = 0;
let timer = null;

function show(at) {
  if (steps.length === 0) return;
  slider.value = current = Math.max(0, Math.min(steps.length - 1, at));
  const total = count(steps.length);
  byId("position").textContent = `${count(current + 1).padStart(total.length, "\u2007")} / ${total}`;
  views.forEach((view) => view(current));
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function go(at) {
  pause();
  show(at);
}

function playOrPause() {
  if (timer !== null) return pause();
  if (current === steps.length - 1) show(0);
  byId("play").textContent = "Pause";
  const interval = Math.max(30, Math.min(600, 20000 / steps.length));
  timer = setInterval(() => (current < steps.length - 1 ? show(current + 1) : pause()), interval);
}

const KEYS = {
  ArrowLeft: () => go(current - 1),
  ArrowRight: () => go(current + 1),
  Home: () => go(0),
  End: () => go(steps.length - 1),
  " ": playOrPause,
};

document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
  if (!KEYS[event.key] || pressesButton || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
});
byId("back").onclick = KEYS.ArrowLeft;
byId("forward").onclick = KEYS.ArrowRight;
byId("play").onclick = playOrPause;
slider.max = Math.max(0, steps.length - 1);
slider.oninput = () => go(Number(slider.value));
// After Back, the browser puts the slider where it was, once this script has run.
window.addEventListener("pageshow", slider.oninput);

const notices = [
  page.failure,
  page.panicked && `That was in call ${count(page.panicked.index + 1)}, ${page.panicked.label}, at depth ${count(page.panicked.depth + 1)}.`,
  page.is_cut && `The run is cut: this page follows its first ${count(calls.length)} calls.`,
];
byId("notice").textContent = notices.filter(Boolean).join("\n");
byId("notice").hidden = !notices.some(Boolean);
byId("origin").textContent = `cargo tailwise trace · ${page.file} · ${page.profile} build`;
byId("title").append(page.expression, element("span", "", page.value === null ? "" : ` = ${page.value}`));
document.title = `${page.expression} · tailwise trace`;
show(0);
