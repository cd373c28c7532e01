"use strict";

const ROW_HEIGHT = 26; // as in page.css
const SPARE_ROWS = 10;
const DWORD = 4;
const BYTES_PER_LINE = 64;
const MOST_LINES = 16;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const strings = data.strings;
const kernels = data.kernels.map(([name, symbol, target, location, layout], index) => (
  { index, name, symbol, target, location, layout: data.layouts[layout] }
));
const view = { shown: kernels, target: null, cause: null, column: null, descending: false, selected: kernels[0] };

// Children that are strings become text nodes: nothing from the report is ever parsed as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const cell = (tag, value) =>
  typeof value === "number" ? element(tag, "number", value.toLocaleString("en")) : element(tag, "", value);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const count = (list, test) => list.reduce((sum, item) => sum + Boolean(test(item)), 0);

// Fills a table, and returns its body's rows.
function fill(table, headings, rows) {
  const isNumber = (column) => rows.some((row) => typeof row[column] === "number");
  const head = element("tr", "", ...headings.map((text, column) => element("th", isNumber(column) ? "number" : "", text)));
  const body = rows.map((row) => element("tr", "", ...row.map((value) => cell("td", value))));
  table.replaceChildren(head);
  body.forEach((row) => table.append(row));
  return body;
}

function table(headings, rows) {
  const made = element("table");
  fill(made, headings, rows);
  return made;
}

// Totals

const preloads = (kernel) => kernel.layout.preload > 0;
const isLoadFree = (kernel) => kernel.layout.loadFree === true;
const isUnknown = (kernel) => kernel.layout.loadFree === null;
const hasWarning = (kernel) => kernel.layout.warnings.length > 0;
const causesOf = (kernel) => kernel.layout.findings.map(([title]) => title);

function groups(keysOf) {
  const found = new Map();
  for (const kernel of kernels) {
    for (const key of keysOf(kernel)) (found.get(key) ?? found.set(key, []).get(key)).push(kernel);
  }
  return [...found];
}

function bar(share) {
  const filled = element("div", "loaded");
  filled.style.width = `${100 * share}%`;
  return element("div", "bar", filled);
}

// Makes each row switch the filter `name` to its group's key, or off again.
function filterOnClick(rows, name, groupList) {
  rows.forEach((row, index) => {
    row.tabIndex = 0;
    row.title = "Show only these kernels";
    row.onkeydown = (event) => event.key === "Enter" && row.click();
    row.onclick = () => {
      const [key] = groupList[index];
      view[name] = view[name] === key ? null : key;
      rows.forEach((other) => other.classList.toggle("selected", other === row && view[name] !== null));
      refresh();
    };
  });
}

function showTotals() {
  document.title = `${data.title} · kernarg`;
  byId("title").textContent = data.title;
  const tests = [preloads, isLoadFree, isUnknown, hasWarning];
  const [preloading, free, unknown, warned] = tests.map((test) => count(kernels, test).toLocaleString("en"));
  byId("totals").textContent = `${plural(kernels.length, "kernel")}: ${preloading} preloading, ` +
    `${free} free of argument loads, ${unknown} with unknown loads, ${warned} with warnings`;

  const targets = groups((kernel) => [kernel.target]);
  targets.sort(([a], [b]) => strings[a].localeCompare(strings[b], "en", { numeric: true }));
  const targetRows = targets.map(([key, list]) => [strings[key], list.length, ...tests.map((test) => count(list, test))]);
  const headings = ["Target", "Kernels", "Preloading", "Load-free", "Unknown", "Warnings"];
  filterOnClick(fill(byId("targets"), headings, targetRows), "target", targets);

  const causes = groups(causesOf).sort(([, a], [, b]) => b.length - a.length);
  const causeRows = causes.map(([key, list]) => [strings[key], list.length, bar(list.length / kernels.length)]);
  filterOnClick(fill(byId("causes"), ["Cause", "Kernels", ""], causeRows), "cause", causes);
}

// The kernel table. Only the rows in sight are in the document.

const loadCount = ({ loads, incomplete }) =>
  loads === null ? "unknown" : `${loads.length}${incomplete === null ? "" : "+"}`;
const COLUMNS = [
  { title: "Kernel", key: (kernel) => strings[kernel.name] },
  { title: "Target", key: (kernel) => strings[kernel.target] },
  { title: "Bytes", isNumber: true, key: (kernel) => kernel.layout.size },
  { title: "Preload", isNumber: true, key: (kernel) => kernel.layout.preload },
  { title: "Loads", isNumber: true, key: (kernel) => kernel.layout.loads?.length ?? -1, text: (kernel) => loadCount(kernel.layout) },
  { title: "Warnings", isNumber: true, key: (kernel) => kernel.layout.warnings.length },
];

let lowerCaseStrings = null;
let sorted = kernels;

// Every word must be in the name, symbol, target or location. Each distinct string is searched once.
function searchTest() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length > 0) lowerCaseStrings ??= strings.map((text) => text.toLowerCase());
  const hits = words.map((word) => lowerCaseStrings.map((text) => text.includes(word)));
  return (kernel) => hits.every((hit) => hit[kernel.name] || hit[kernel.symbol] || hit[kernel.target] || hit[kernel.location]);
}

function sortBy(column) {
  view.descending = view.column === column ? !view.descending : Boolean(column.isNumber);
  view.column = column;
  const keys = kernels.map(column.key);
  const sign = view.descending ? -1 : 1;
  sorted = [...kernels].sort(({ index: a }, { index: b }) => (keys[a] === keys[b] ? 0 : keys[a] < keys[b] ? -sign : sign));
  refresh();
}

function refresh() {
  const matches = searchTest();
  view.shown = sorted.filter((kernel) => (view.target === null || kernel.target === view.target) &&
    (view.cause === null || causesOf(kernel).includes(view.cause)) && matches(kernel));
  byId("count").textContent = `${view.shown.length.toLocaleString("en")} of ${plural(kernels.length, "kernel")}`;
  COLUMNS.forEach((column, index) => {
    const arrow = column !== view.column ? "" : view.descending ? " ↓" : " ↑";
    byId("headings").children[index].textContent = column.title + arrow;
  });
  byId("viewport").scrollTop = 0;
  select(view.shown[0]);
}

function drawRows() {
  const [viewport, rows] = [byId("viewport"), byId("rows")];
  const first = Math.max(0, Math.floor(viewport.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const inSight = view.shown.slice(first, first + Math.ceil(viewport.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  rows.style.height = `${view.shown.length * ROW_HEIGHT}px`;
  rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
  rows.replaceChildren(...inSight.map((kernel) => {
    const cells = COLUMNS.map((column) => element("div", column.isNumber ? "number" : "", (column.text ?? column.key)(kernel)));
    const row = element("div", kernel === view.selected ? "row selected" : "row", ...cells);
    row.classList.toggle("warning", hasWarning(kernel));
    row.title = strings[kernel.name];
    row.onclick = () => select(kernel);
    return row;
  }));
}

function select(kernel) {
  view.selected = kernel;
  drawRows();
  byId("detail").replaceChildren(...(kernel ? detail(kernel) : [element("p", "quiet", "No kernel matches.")]));
}

function moveSelection(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const position = view.shown.indexOf(view.selected) + step;
  if (!view.shown[position]) return;
  event.preventDefault();
  const viewport = byId("viewport");
  const lowest = (position + 1) * ROW_HEIGHT - viewport.clientHeight;
  viewport.scrollTop = Math.min(position * ROW_HEIGHT, Math.max(viewport.scrollTop, lowest));
  select(view.shown[position]);
}

// One kernel

// A paragraph in which `this` is set as code.
function sentence(className, text) {
  const made = element("p", className);
  text.split("`").forEach((piece, index) => made.append(index % 2 === 0 ? piece : element("code", "", piece)));
  return made;
}

function box(className, text, start, end, lineStart) {
  const made = element("div", className, text);
  made.style.left = `${100 * (start - lineStart) / BYTES_PER_LINE}%`;
  made.style.width = `${100 * (end - start) / BYTES_PER_LINE}%`;
  return made;
}

// The segment, a line for every 64 bytes that hold an argument's start or end, with the SGPRs above what is preloaded.
function picture(layout, args) {
  const lineOf = (offset) => offset - offset % BYTES_PER_LINE;
  const edges = args.filter((arg) => arg.size > 0).flatMap((arg) => [arg.offset, arg.offset + arg.size - 1]);
  const starts = [...new Set(edges.map(lineOf))].sort((a, b) => a - b);
  const segment = element("div", "segment");
  for (const start of starts.slice(0, MOST_LINES)) {
    const end = start + BYTES_PER_LINE;
    const ruler = element("div", "ruler");
    for (let offset = start; offset < end; offset += DWORD) {
      const dword = offset / DWORD - layout.window;
      if (dword >= 0 && dword < layout.preload) ruler.append(box("", `s${layout.firstSgpr + dword}`, offset, offset + DWORD, start));
    }
    const line = element("div", "line");
    line.dataset.offset = start;
    for (const arg of args.filter((arg) => arg.offset < end && arg.offset + arg.size > start)) {
      const made = box(arg.state, arg.short, Math.max(arg.offset, start), Math.min(arg.offset + arg.size, end), start);
      made.title = `${arg.label}: ${arg.type}, bytes ${arg.offset}..${arg.offset + arg.size}, ${arg.state}`;
      line.append(made);
    }
    segment.append(...(ruler.hasChildNodes() ? [ruler] : []), line);
  }
  if (starts.length > MOST_LINES) segment.append(element("p", "quiet", "The rest is in the table below."));
  return segment;
}

function loadTable({ loads, incomplete }, args) {
  const rows = loads.map(([instruction, offset, size, read, isEarly]) => [
    strings[instruction],
    offset === null ? "unknown" : `${offset}..${offset + size}`,
    read === null ? "unknown" : read.map((index) => args[index].label).join(", "),
    isEarly ? "before" : "after",
  ]);
  return [
    element("h3", "", "Kernarg loads"),
    rows.length > 0 ? table(["Instruction", "Bytes", "Arguments", "First global access"], rows) : element("p", "", "None found."),
    ...(incomplete === null ? [] : [element("p", "quiet", `There may be more: ${strings[incomplete]}.`)]),
  ];
}

function detail({ name, symbol, target, location, layout }) {
  const args = layout.args.map(([offset, size, texts]) => {
    const [label, short, type, state, registers] = texts.map((index) => strings[index]);
    return { offset, size, label, short, type, state, registers };
  });
  const inputs = layout.inputs.map(([label, sgprs]) => `${strings[label]} in ${sgprs}`);
  const facts = [strings[target], `${layout.size}-byte segment`, `${layout.preload} of ${layout.budget} possible dwords preloaded`];
  const note = (className, text, remedy) => [sentence(className, text), sentence("quiet", `→ ${strings[remedy]}`)];
  return [
    element("h2", "", strings[name]),
    element("p", "", [...facts, ...inputs].join(" · ")),
    element("p", "quiet", strings[location]),
    ...layout.warnings.flatMap(([code, message, remedy]) => note("warning", `${strings[code]}: ${strings[message]}`, remedy)),
    element("h3", "", "Kernarg segment"),
    picture(layout, args),
    element("p", "", ...["preloaded", "loaded", "unused", "unknown"].map((state) => element("span", `key ${state}`, state))),
    ...(layout.findings.length > 0 ? [element("h3", "", "Why arguments stay in memory")] : []),
    ...layout.findings.flatMap(([, reason, remedy]) => note("", strings[reason], remedy)),
    ...(layout.loads === null ? [] : loadTable(layout, args)),
    element("h3", "", "Arguments"),
    table(["Offset", "Size", "Argument", "Type", "Found in"],
      args.map((arg) => [arg.offset, arg.size, arg.label, arg.type, arg.registers || "memory"])),
    ...(symbol === name ? [] : [element("h3", "", "Symbol"), element("p", "quiet", strings[symbol])]),
  ];
}

for (const column of COLUMNS) {
  const button = element("button", column.isNumber ? "number" : "");
  button.onclick = () => sortBy(column);
  byId("headings").append(button);
}
byId("search").oninput = refresh;
byId("viewport").onscroll = window.onresize = drawRows;
byId("viewport").onkeydown = moveSelection;
showTotals();
refresh();
