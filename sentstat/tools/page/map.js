const element = id => document.getElementById(id);
const number = count => count.toLocaleString("en");
const folded = text => text.normalize("NFKC").toLowerCase();
const data = JSON.parse(element("data").textContent);
const canvas = document.querySelector("canvas"), pen = canvas.getContext("2d"), tip = element("tip");
const points = data.points.map(([x, y, row, text, ...values]) => ({x, y, row, text, values, folded: folded(text)}));
const ZOOM = [0.5, 200], PAGE = 100, MOST_LISTED = 500, GREY = "#b8b8b8";

// What is shown: the search, one entry of the legend, and a selected rectangle.
const filter = {entry: null, box: null};
const view = {x: 0, y: 0, zoom: 1, scale: 1};
let shown = points, focused = null, dragged = null;

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

// A facet is a way to group the points, such as by topic. The first gives them their colours.
const facets = data.facets.map((title, at) => {
  const sizes = new Map();
  for (const {values} of points) sizes.set(values[at], (sizes.get(values[at]) || 0) + 1);
  const numeric = sizes.size > 10 && [...sizes.keys()].every(name => isFinite(name));
  const names = [...sizes.keys()].sort((a, b) => numeric ? a - b : sizes.get(b) - sizes.get(a) || a.localeCompare(b, "en", {numeric: true}));
  const colors = new Map(names.map((name, rank) => {
    const hue = numeric ? 240 - 240 * rank / names.length : 210 + 137.5 * rank;
    return [name, name === "" ? "#888" : `hsl(${hue} 70% ${numeric ? 50 : 45 + 8 * (rank % 3)}%)`];
  }));
  const entry = (label, members) => ({
    title, label, names: new Set(members), at, size: members.reduce((sum, name) => sum + sizes.get(name), 0),
  });
  const entries = names.slice(0, MOST_LISTED).map(name => entry(name || "(none)", [name]));
  const rest = names.slice(MOST_LISTED);
  if (rest.length) entries.push(entry(`${number(rest.length)} other values`, rest));
  return {title, colors, entries};
});

for (const [at, facet] of facets.entries()) {
  add(element("legend"), "h2", facet.title);
  for (const entry of facet.entries) {
    const button = entry.button = add(element("legend"), "button");
    add(button, "bdi", entry.label);
    add(button, "small", number(entry.size));
    if (at === 0) button.style.borderLeftColor = facet.colors.get([...entry.names][0]);
    button.onclick = () => { filter.entry = filter.entry === entry ? null : entry; applyFilter(); };
  }
}

function applyFilter() {
  const typed = element("find").value.trim(), query = folded(typed), {entry, box} = filter;
  shown = points.filter(p => p.folded.includes(query) && (!entry || entry.names.has(p.values[entry.at]))
    && (!box || (box.left <= p.x && p.x <= box.right && box.top <= p.y && p.y <= box.bottom)));
  const active = [typed && `text has “${typed}”`, entry && `${entry.title}: ${entry.label}`, box && "the selection"].filter(Boolean);
  element("active").replaceChildren("Filter: ");
  active.forEach((part, at) => add(element("active"), "bdi", part).before(at ? "; " : ""));
  element("filter").hidden = !active.length;
  for (const each of facets.flatMap(facet => facet.entries)) each.button.ariaPressed = each === entry;
  element("count").textContent = `${number(shown.length)} of ${number(points.length)} ${data.sampled ? "sampled " : ""}rows`;
  element("copied").textContent = "";
  element("list").replaceChildren();
  listMore();
  draw();
}

function describe(parent, point, text) {
  add(parent, "div", text).dir = "auto";
  const note = add(parent, "small", `row ${point.row}`);
  for (const value of point.values.filter(Boolean)) add(note, "bdi", value).before(" · ");
}

function listMore() {
  const list = element("list");
  for (const point of shown.slice(list.children.length, list.children.length + PAGE)) {
    const item = add(list, "li");
    describe(item, point, point.text);
    item.tabIndex = 0;
    item.onfocus = item.onpointerenter = () => { focused = point; draw(); };
    item.onblur = item.onpointerleave = () => { focused = null; draw(); };
  }
  element("more").hidden = list.children.length >= shown.length;
}

// An apostrophe keeps a spreadsheet from running a text as a formula.
function table(separator) {
  const cell = value => `"${String(value).replace(/^(?=\s*[=+\-@]|[\t\r\n])/, "'").replaceAll('"', '""')}"`;
  const rows = [["row", "text", ...data.facets], ...shown.map(p => [p.row, p.text, ...p.values])];
  return rows.map(row => row.map(cell).join(separator) + "\r\n").join("");
}

const range = axis => points.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], [Infinity, -Infinity]);
const [left, right] = range("x"), [upper, lower] = range("y");
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const onScreen = ({x, y}) => [canvas.clientWidth / 2 + (x - view.x) * view.scale, canvas.clientHeight / 2 + (y - view.y) * view.scale];
const onMap = (x, y) => [view.x + (x - canvas.clientWidth / 2) / view.scale, view.y + (y - canvas.clientHeight / 2) / view.scale];

function draw() {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  [view.x, view.y] = [clamp(view.x, left, right), clamp(view.y, upper, lower)];
  view.scale = 0.9 * view.zoom * Math.min(width / (right - left + 1), height / (lower - upper + 1));
  const radius = clamp(Math.min(width, height) / 5 * Math.sqrt(view.zoom / points.length), 1.3, 5);
  const dot = (point, size, color) => {
    pen.fillStyle = color;
    pen.beginPath();
    pen.arc(...onScreen(point), size, 0, 7);
    pen.fill();
  };
  if (shown.length < points.length) for (const point of points) dot(point, radius, GREY);
  const size = shown.length < points.length / 20 ? Math.max(radius, 3) : radius;
  // Drawn in a mixed order, so that the later rows do not hide the earlier.
  for (let pass = 0; pass < 16; pass++) for (let at = pass; at < shown.length; at += 16) dot(shown[at], size, facets[0].colors.get(shown[at].values[0]));
  drawNames(width);
  pen.strokeStyle = getComputedStyle(canvas).color;
  pen.lineWidth = 1.5;
  if (focused) {
    dot(focused, 7, facets[0].colors.get(focused.values[0]));
    pen.stroke();
  }
  const box = dragged || filter.box;
  if (box) pen.strokeRect(...onScreen({x: box.left, y: box.top}), (box.right - box.left) * view.scale, (box.bottom - box.top) * view.scale);
}

// Names come largest first, and one that would cover another moves aside or waits for more zoom.
function drawNames(width) {
  const taken = [];
  Object.assign(pen, {font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", lineWidth: 4, lineJoin: "round"});
  [pen.strokeStyle, pen.fillStyle] = [getComputedStyle(tip).backgroundColor, getComputedStyle(canvas).color];
  for (const [x, y, name] of data.names) {
    const half = pen.measureText(name).width / 2 + 4, [centre, middle] = onScreen({x, y});
    const across = 0 < centre && centre < width ? clamp(centre, half, width - half) : centre;
    const isFree = down => taken.every(other => Math.abs(other.across - across) > other.half + half || Math.abs(other.down - down) > 15);
    const down = [middle, middle - 14, middle + 14].find(isFree);
    if (down === undefined) continue;
    taken.push({across, down, half});
    pen.strokeText(name, across, down);
    pen.fillText(name, across, down);
  }
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const [mapX, mapY] = onMap(x, y), next = clamp(view.zoom * factor, ...ZOOM), kept = view.zoom / next;
  Object.assign(view, {x: mapX + (view.x - mapX) * kept, y: mapY + (view.y - mapY) * kept, zoom: next});
  draw();
}

function move(x, y) {
  view.x -= x / view.scale;
  view.y -= y / view.scale;
  draw();
}

function reset() {
  Object.assign(view, {x: (left + right) / 2, y: (upper + lower) / 2, zoom: 1});
  draw();
}

function showTip(event) {
  let nearest = null, least = event.pointerType === "touch" ? 24 : 12;
  for (const point of shown) {
    const [x, y] = onScreen(point), distance = Math.hypot(x - event.offsetX, y - event.offsetY);
    if (distance < least) [nearest, least] = [point, distance];
  }
  tip.hidden = !nearest;
  if (!nearest) return;
  tip.replaceChildren();
  describe(tip, nearest, nearest.text.length > 500 ? nearest.text.slice(0, 500) + "…" : nearest.text);
  tip.style.left = tip.style.top = 0;
  tip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${clamp(event.clientY + 14, 0, innerHeight - tip.offsetHeight - 4)}px`;
}

// One pointer moves the map or selects, and two zoom.
const pointers = new Map();
let anchor = null;
canvas.onpointerdown = event => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  const selects = event.shiftKey || element("select").ariaPressed === "true";
  anchor = selects && pointers.size === 1 ? onMap(event.offsetX, event.offsetY) : null;
  showTip(event);
};
canvas.onpointermove = event => {
  const before = pointers.get(event.pointerId), now = [event.offsetX, event.offsetY];
  if (!before) return showTip(event);
  const other = [...pointers.values()].find(each => each !== before);
  pointers.set(event.pointerId, now);
  tip.hidden = true;
  if (other) {
    const apart = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
    zoom(apart(now) / apart(before), ...other);
  } else if (anchor) {
    const [x, y] = onMap(...now);
    dragged = {left: Math.min(x, anchor[0]), right: Math.max(x, anchor[0]), top: Math.min(y, anchor[1]), bottom: Math.max(y, anchor[1])};
    draw();
  } else {
    move(now[0] - before[0], now[1] - before[1]);
  }
};
canvas.onpointerup = canvas.onpointercancel = event => {
  pointers.delete(event.pointerId);
  if (!dragged) return;
  [filter.box, dragged, anchor] = [dragged, null, null];
  element("select").ariaPressed = false;
  applyFilter();
};
canvas.onpointerleave = event => { if (event.pointerType !== "touch") tip.hidden = true; };
canvas.onwheel = event => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
};
canvas.onkeydown = event => {
  const action = {
    ArrowLeft: () => move(60, 0), ArrowRight: () => move(-60, 0), ArrowUp: () => move(0, 60), ArrowDown: () => move(0, -60),
    "+": () => zoom(1.5), "=": () => zoom(1.5), "-": () => zoom(1 / 1.5), 0: reset,
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
};

element("all").onclick = () => {
  filter.entry = filter.box = null;
  element("find").value = "";
  applyFilter();
};
element("select").onclick = event => { event.target.ariaPressed = event.target.ariaPressed !== "true"; };
element("in").onclick = () => zoom(1.5);
element("out").onclick = () => zoom(1 / 1.5);
element("reset").onclick = reset;
element("more").onclick = listMore;
element("find").oninput = applyFilter;
element("copy").onclick = () => navigator.clipboard.writeText(table("\t")).then(
  () => `Copied ${number(shown.length)} rows`, () => "The browser did not allow it",
).then(message => { element("copied").textContent = message; });
element("download").onclick = () => {
  const file = new Blob(["\ufeff", table(",")], {type: "text/csv"});
  Object.assign(document.createElement("a"), {href: URL.createObjectURL(file), download: "rows.csv"}).click();
};
document.onkeydown = event => { if (event.key === "Escape") element("all").click(); };
window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = draw;
window.onscroll = () => { tip.hidden = true; };

element("about").textContent = data.about;
reset();
applyFilter();
