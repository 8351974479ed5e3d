// The inspector and the explorer. Python holds the rows; this asks for a page of them at a time.

const TYPING_PAUSE = 180; // ms before typed text is sent
const SLOW = 600; // ms before the widget says that it is waiting
const WAITING = "Waiting for the kernel. If it is not busy, run this cell again.";
const GONE = "The kernel has restarted or stopped. Run this cell again.";
const VIEWS = { formatted: "Formatted", raw: "Raw text", prompt: "Prompt and reply" };

/** `opening` is a promise of the first page, should the kernel send it unasked. */
function render(model, el, opening) {
  const send = connect(model);
  const root = mount(el, "jk-inspector", "Judged rows", onKey);
  const part = (name, props = {}) => h("div", { class: `jk-${name}`, ...props });
  const parts = (...names) => names.map((name) => part(name));
  const [heading, toolbar, tools, chips] = parts("heading", "toolbar", "tools", "chips");
  const [chart, slider, pager, notes] = parts("chart-box", "slider", "pager", "notes");
  const [rowHead, body] = parts("row-bar", "row");
  const list = part("list", { role: "listbox", "aria-label": "Rows", tabindex: 0 });
  const alert = part("error", { role: "alert", hidden: "" });
  const waiting = part("waiting", { role: "status" });
  const [rowTitle, views] = parts("row-title", "joined");
  const finder = finderView(body, () => search.value);
  const folds = foldKeeper(body);
  const side = h("div", { class: "jk-side" }, chart, slider, list, pager);
  const main = h("div", { class: "jk-main" }, rowHead, body);
  const search = h("input", {
    type: "search",
    placeholder: "Search text",
    "aria-label": "Search text",
    oninput: () => {
      query.search = search.value;
      changeSoon();
    },
  });
  body.tabIndex = 0;
  fill(rowHead, rowTitle, finder.view, views).hidden = true;
  fill(toolbar, search, tools);
  fill(root, heading, toolbar, chips, alert, h("div", { class: "jk-panes" }, side, main, waiting));
  root.append(h("div", { class: "jk-foot" }, notes, keysView()));

  let frame, query, listed, timer;
  let [start, current, view, busy] = [0, 0, "formatted", 0];
  const latest = {};

  /** Asks the kernel. Only the newest request of a type is answered, so no view goes stale. */
  async function ask(type, args, then) {
    const mine = (latest[type] = {});
    const slow = setTimeout(() => fill(waiting, WAITING), SLOW);
    root.setAttribute("aria-busy", ++busy > 0);
    try {
      const result = await send(type, args);
      if (latest[type] === mine) keepFocus(() => then(result));
    } catch (error) {
      fill(alert, error.message === "Cannot send" ? GONE : error.message).hidden = false;
    }
    clearTimeout(slow);
    root.setAttribute("aria-busy", --busy > 0);
    if (!busy) fill(waiting);
  }

  /** Were the focus lost with a redrawn control, the next key would reach the notebook. */
  function keepFocus(draw) {
    const focused = root.contains(document.activeElement) && document.activeElement;
    draw();
    if (!focused || root.contains(document.activeElement)) return;
    const again = root.querySelector(`[data-focus="${focused.dataset.focus}"]:enabled`);
    (again ?? root).focus({ preventScroll: true });
  }

  function change(changes) {
    clearTimeout(timer);
    Object.assign(query, changes);
    turnTo(0);
  }

  function changeSoon() {
    clearTimeout(timer);
    timer = setTimeout(change, TYPING_PAUSE);
  }

  function turnTo(first, row = 0) {
    alert.hidden = true;
    side.classList.add("jk-stale");
    ask("list", { query, start: first }, (result) => {
      [listed, start] = [result, first];
      drawList();
      show(row);
    });
  }

  /** `known` is the row in full, if it came with the list. */
  function show(row, known) {
    current = row;
    const items = [...list.querySelectorAll(".jk-item")];
    items.forEach((item, i) => item.setAttribute("aria-selected", i === row));
    if (!items[row]) {
      latest.row = latest.exchanges = null;
      rowHead.hidden = true;
      return fill(body);
    }
    // scrollIntoView would move the notebook as well.
    const { offsetTop, offsetHeight } = items[row];
    list.scrollTop = Math.min(
      offsetTop,
      Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight),
    );
    const args = { position: listed.rows[row].position, choice: query.choice, mark: query.mark };
    latest.exchanges = null;
    if (known) return drawRow(known, args);
    main.classList.add("jk-stale"); // the last row must not stand beside another's highlight
    ask("row", args, (result) => drawRow(result, args));
  }

  function step(by) {
    const to = current + by;
    if (start + to < 0 || start + to >= listed.count) return;
    if (to < 0) turnTo(start - frame.page, frame.page - 1);
    else if (to >= frame.page) turnTo(start + frame.page);
    else show(to);
  }

  function setView(name) {
    view = name;
    show(current);
  }

  function onKey({ key, target }) {
    const scrolling = body.contains(target) && key.startsWith("Arrow");
    const action = {
      j: () => step(1),
      k: () => step(-1),
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      r: () => setView(view === "raw" ? "formatted" : "raw"),
      p: () => setView(view === "prompt" ? "formatted" : "prompt"),
      "/": () => search.focus(),
      f: () => finder.focus(),
    }[key];
    if (!action || scrolling || !listed) return false;
    action();
    return true;
  }

  function toolsView() {
    const choices = frame.choices.map(([title, isPart], i) => [
      i,
      isPart ? `\u2003${title}` : title,
    ]);
    const columns = frame.columns.map((name, i) => [i, name]);
    const orders = [[null, "Frame order"]];
    if (choices.length) orders.push(["verdict", "By verdict"]);
    if (listed.disagreements != null) orders.push(["gap", "By disagreement"]);
    orders.push(...listed.quick.map(([what, i]) => [i, `By ${what}`]));
    const direction = button(query.descending ? "↓" : "↑", "direction", () =>
      change({ descending: !query.descending }),
    );
    direction.ariaLabel = direction.title = query.descending ? "Descending" : "Ascending";
    const quick = listed.quick.map(([what, i]) => [i, what[0].toUpperCase() + what.slice(1)]);
    return [
      choices.length > 1 &&
        menu("Verdict", choices, query.choice, (choice) =>
          change({ choice, regions: [], mark: null, disagrees: false }),
        ),
      listed.disagreements != null &&
        button(
          `Disagreements ${count(listed.disagreements)}`,
          "disagrees",
          () => change({ disagrees: !query.disagrees }),
          Boolean(query.disagrees),
        ),
      menu("Add a filter", [[null, "Filter…"], ...quick], null, addFilter, columns),
      h(
        "span",
        { class: "jk-joined" },
        menu(
          "Sort",
          orders,
          query.sort,
          (sort) => change({ sort, descending: sort === "gap" }),
          columns,
        ),
        direction,
      ),
    ];
  }

  function addFilter(column) {
    if (column == null) return;
    ask("control", { column }, (control) => {
      const filter = { column };
      query.filters.push(filter);
      addChip(filter, control).querySelector("input, select").focus();
      fill(tools, toolsView());
    });
  }

  function addChip(filter, control) {
    const remove = () => {
      if (!chip.matches(".jk-or")) chip.nextSibling?.classList.remove("jk-or");
      keepFocus(() => chip.remove());
      change({ filters: query.filters.filter((other) => other !== filter) });
    };
    const chip = chipView(frame.columns[filter.column], filter, control, changeSoon, remove);
    const sibling = [...chips.querySelectorAll(`[data-column="${filter.column}"]`)].pop();
    chip.classList.toggle("jk-or", Boolean(sibling));
    return chips.insertBefore(chip, sibling?.nextSibling ?? null);
  }

  function pick(region, adding) {
    const [has, all] = [query.regions.includes(region), query.regions];
    if (adding) change({ regions: has ? all.filter((r) => r !== region) : [...all, region] });
    else change({ regions: has && all.length === 1 ? [] : [region] });
  }

  function clear() {
    search.value = "";
    fill(chips);
    change({ search: "", filters: [], regions: [], disagrees: false });
  }

  function drawList() {
    side.classList.remove("jk-stale");
    fill(heading, listed.heading);
    fill(tools, toolsView());
    fill(chart, listed.chart && chartView(listed.chart, query.regions, pick));
    drawSlider(slider, listed, query.mark, (mark) => change({ mark, regions: [] }));
    const item = (row, i) => itemView(row, () => show(i));
    fill(
      list,
      listed.count ? listed.rows.map(item) : h("p", { class: "jk-empty" }, "No rows match."),
    );
    for (const line of list.querySelectorAll(".jk-lines > [dir]")) markText(line, search.value);
    const end = start + listed.rows.length;
    const turn = (text, name, to, off) =>
      Object.assign(
        button(text, name.split(" ")[0], () => turnTo(to)),
        { disabled: off, ariaLabel: name },
      );
    const filtered = listed.count < listed.total;
    fill(
      pager,
      h(
        "b",
        { role: "status" },
        filtered ? `${count(listed.count)} of ` : "",
        rowsText(listed.total),
      ),
      filtered && button("Clear", "clear", clear),
      listed.count > frame.page &&
        h(
          "span",
          { class: "jk-pages" },
          `${count(start + 1)}–${count(end)}`,
          turn("‹", "Previous page", start - frame.page, !start),
          turn("›", "Next page", end, end >= listed.count),
        ),
    );
    fill(notes, listed.notes.join(" "));
  }

  function drawRow(row, args) {
    const shown = view === "prompt" && !row.traceable ? "formatted" : view;
    const tab = ([name, title]) =>
      (name !== "prompt" || row.traceable) &&
      button(title, name, () => setView(name), name === shown);
    rowHead.hidden = false;
    fill(
      rowTitle,
      h("b", { class: "jk-clip" }, "Row ", h("bdi", {}, row.index)),
      h("bdi", { class: "jk-clip jk-muted", title: row.provenance }, row.provenance),
    );
    fill(views, Object.entries(VIEWS).map(tab));
    const draw = (...content) => {
      fill(body, content).scrollTop = 0;
      main.classList.remove("jk-stale");
      folds.restore();
      finder.refresh();
    };
    if (shown === "prompt") return ask("exchanges", args, (found) => draw(exchangesView(found)));
    const correct = (value) => ask("correct", { ...args, value }, () => turnTo(start, current));
    draw(rowView(row, shown === "raw", row.correction && correctionView(row.correction, correct)));
  }

  function open(result) {
    if (frame) return;
    [frame, listed] = [result, result.listed];
    query = { choice: 0, mark: null, regions: [], filters: [], ...structuredClone(frame.query) };
    search.value = query.search ?? "";
    query.filters.forEach((filter, i) => addChip(filter, frame.controls[i]));
    drawList();
    show(0, frame.row);
  }

  ask("open", {}, open);
  opening.then(open);
  return () => clearTimeout(timer);
}

export default () => {
  let heard, opening;
  const expect = () => (opening = new Promise((resolve) => (heard = resolve)));
  expect();
  return {
    initialize({ model }) {
      // Once the kernel answers, the filters may move on, so a later view asks for itself.
      model.on("msg:custom", (message) => (message.opening ? heard(message.opening) : expect()));
    },
    render: ({ model, el }) => render(model, el, opening),
  };
};
