// The charts of charts.py. Every region is a button, so it works from the keyboard too.

const count = (n) => n.toLocaleString("en");
const rowsText = (n) => `${count(n)} ${n === 1 ? "row" : "rows"}`;
const percent = (share) => `${100 * share}%`;

/** `pick(region, adding)` is called on a click; `adding` if Shift, Ctrl or Cmd is held. */
function chartView(chart, picked, pick) {
  const region = (i, props, ...children) => {
    const name = `${chart.labels[i]}: ${rowsText(chart.counts[i])}`;
    return h(
      "button",
      {
        ...props,
        class: `jk-region ${props.class ?? ""} ${i === chart.missing ? "jk-missing" : ""}`,
        title: name,
        "aria-label": name,
        "aria-pressed": picked.includes(i),
        "data-focus": `region-${i}`,
        onclick: (event) => pick(i, event.shiftKey || event.ctrlKey || event.metaKey),
      },
      children,
    );
  };
  const draw = { columns: columnsChart, bars: barsChart, matrix: matrixChart, trend: trendChart };
  return h(
    "div",
    { class: `jk-chart ${picked.length ? "jk-picking" : ""}` },
    chart.title &&
      h(
        "div",
        { class: "jk-title" },
        h("bdi", { class: "jk-clip" }, chart.title),
        chart.key && h("span", { class: "jk-key" }, chart.key),
      ),
    draw[chart.kind](chart, region),
  );
}

function bar(chart, i, side) {
  const share = chart.counts[i] / Math.max(1, ...chart.counts);
  const warm = chart.warm[i] / (chart.counts[i] || 1);
  const size = chart.counts[i] ? `max(2px, calc(var(--jk-room) * ${share}))` : 0;
  return h("span", { class: "jk-bar", style: `${side}: ${size}; --jk-warm: ${percent(warm)}` });
}

function columnsChart(chart, region) {
  const brief = new Intl.NumberFormat("en", { notation: "compact" });
  const column = (label, i) =>
    region(
      i,
      {},
      h("span", { class: "jk-count" }, chart.counts[i] ? brief.format(chart.counts[i]) : ""),
      bar(chart, i, "height"),
      h("span", { class: "jk-tick" }, i === chart.missing ? "none" : (chart.ticks?.[i] ?? label)),
    );
  return h("div", { class: "jk-columns" }, chart.labels.map(column));
}

function barsChart(chart, region) {
  const line = (label, i) =>
    region(
      i,
      {},
      h("bdi", {}, label),
      h("span", {}, bar(chart, i, "width")),
      h("span", { class: "jk-count" }, count(chart.counts[i])),
    );
  return h("div", { class: "jk-bars" }, chart.labels.map(line));
}

function matrixChart(chart, region) {
  const size = chart.levels.length;
  const most = Math.max(1, ...chart.counts);
  const head = (level, side) => h("bdi", { class: `jk-clip jk-${side}-head`, title: level }, level);
  const cell = (row, column) => {
    const n = chart.counts[row * size + column];
    const props = {
      class: row === column ? "jk-agreed" : "",
      style: `--jk-depth: ${n ? percent(0.12 + 0.5 * Math.sqrt(n / most)) : "0%"}`,
    };
    return region(row * size + column, props, n ? count(n) : "");
  };
  const grid = h(
    "div",
    { class: "jk-grid", style: `--jk-size: ${size}` },
    h("span"),
    chart.levels.map((level) => head(level, "column")),
    chart.levels.map((level, row) => [
      head(level, "row"),
      chart.levels.map((_, i) => cell(row, i)),
    ]),
  );
  return h(
    "div",
    { class: "jk-matrix" },
    h("span", { class: "jk-axis jk-axis-x" }, "Judge"),
    h("span", { class: "jk-axis jk-axis-y" }, "People"),
    grid,
  );
}

function trendChart(chart, region) {
  const svg = (tag, props) => {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [key, value] of Object.entries(props)) node.setAttribute(key, value);
    return node;
  };
  const plot = svg("svg", { "aria-hidden": "true" });
  chart.series.forEach(([, means], s) => {
    const points = means.flatMap((mean, i) =>
      mean == null ? [] : [[percent((i + 0.5) / means.length), percent(1 - mean)]],
    );
    points.forEach(([x, y], i) => {
      const [x2, y2] = points[i + 1] ?? [x, y];
      plot.append(
        svg("line", { class: `jk-series-${s}`, x1: x, y1: y, x2, y2 }),
        svg("circle", { class: `jk-series-${s}`, cx: x, cy: y, r: 3.5 }),
      );
    });
  });
  const band = (_, i) => region(i, {}, h("span", { class: "jk-tick" }, chart.ticks[i]));
  return h(
    "div",
    { class: "jk-trend" },
    h(
      "div",
      { class: "jk-ends" },
      chart.ends.toReversed().map((end) => h("span", {}, end)),
    ),
    h("div", { class: "jk-bands" }, chart.labels.map(band), plot),
    h(
      "div",
      { class: "jk-legend" },
      h("span", {}, chart.axis),
      chart.series.map(([name], s) =>
        h("span", { class: `jk-series-${s}` }, `${s ? "○" : "●"} ${name}`),
      ),
    ),
  );
}

/** A two-by-two matrix in words. */
function passFailText([bothFail, lenient, harsh, bothPass]) {
  return (
    `The judge passes ${count(bothPass)} of people's ${count(bothPass + harsh)} passes, ` +
    `and fails ${count(bothFail)} of their ${count(bothFail + lenient)} fails.`
  );
}
