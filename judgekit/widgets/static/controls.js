// The inspector's small parts, which hold no state. `data-focus` lets a redraw keep the focus.

const button = (text, name, onclick, pressed) =>
  h("button", { class: "jk-button", "data-focus": name, "aria-pressed": pressed, onclick }, text);

/** A select of [value, text] options, whose values keep their types; then `columns`, if any. */
function menu(label, options, value, choose, columns = []) {
  const all = [...options, ...columns];
  const option = ([, text]) => h("option", {}, text);
  const select = h(
    "select",
    {
      "aria-label": label,
      "data-focus": label.replace(/\W/g, ""),
      onchange: () => choose(all[select.selectedIndex][0]),
    },
    options.map(option),
    columns.length > 0 && h("optgroup", { label: "Columns" }, columns.map(option)),
  );
  select.selectedIndex = Math.max(
    0,
    all.findIndex(([own]) => own === value),
  );
  return select;
}

function itemView(row, onclick) {
  const [first, second] = row.preview;
  return h(
    "div",
    { class: "jk-item", role: "option", "data-position": row.position, onclick },
    row.badge && badgeView(row.badge),
    h(
      "div",
      { class: "jk-lines" },
      h("span", { class: "jk-clip", dir: "auto" }, first || "\u00a0"),
      h("bdi", { class: `jk-index jk-clip ${row.reviewed ? "jk-reviewed" : ""}` }, row.index),
      h("span", { class: "jk-clip jk-muted", dir: "auto" }, second || "\u00a0"),
      labelView(row, row.label?.length > 5 ? "" : "people "), // a long category needs the room
    ),
  );
}

function correctionView({ title, choices = [], saved, hint }, correct) {
  const choice = ([value, text], i) =>
    button(text, `choice-${i}`, () => correct(value), value === saved);
  return h(
    "div",
    { class: "jk-correction", role: "group", "aria-label": "Correct your label" },
    choices.length > 0 && [h("b", {}, title), h("span", {}, choices.map(choice))],
    h("span", { class: "jk-muted", role: "status" }, hint),
  );
}

function keysView() {
  const keys = [
    [["↑", "↓"], "rows"],
    [["r"], "raw"],
    [["p"], "prompt"],
    [["/"], "search"],
    [["f"], "find in row"],
  ];
  const hint = ([names, what]) =>
    h(
      "span",
      {},
      names.map((name) => h("kbd", {}, name)),
      ` ${what}`,
    );
  return h("span", { class: "jk-keys" }, keys.map(hint));
}

/** A filter on one column. It writes into `filter`, and then calls `changed`. */
function chipView(name, filter, control, changed, remove) {
  const set = (key, value) => {
    filter[key] = value;
    changed();
  };
  const input = (key, placeholder, type) =>
    h("input", {
      type,
      placeholder,
      step: "any",
      value: filter[key],
      "aria-label": `${name} ${placeholder}`,
      oninput: ({ target: { value } }) => set(key, type === "text" ? value : value ? +value : null),
    });
  const options = control.choices?.map(([code, text, n]) => [code, `${text} (${count(n)})`]);
  return h(
    "span",
    { class: "jk-chip", "data-column": filter.column },
    h("bdi", { class: "jk-clip" }, name),
    options && menu(name, [[null, "any"], ...options], filter.choice, (c) => set("choice", c)),
    control.kind === "range" && [input("low", "from", "number"), input("high", "to", "number")],
    control.kind === "text" && input("text", "contains", "text"),
    Object.assign(button("×", "remove", remove), { ariaLabel: `Remove the filter on ${name}` }),
  );
}

function drawSlider(slider, { chart, marks }, mark, choose) {
  const summary = chart?.passFail && passFailText(chart.counts);
  // The input outlives a redraw, since replacing it would end a drag.
  if (slider.dataset.marks !== String(marks)) {
    slider.dataset.marks = String(marks);
    const oninput = (event) => choose(marks[event.target.value][0]);
    const input =
      marks &&
      h("input", {
        type: "range",
        min: 0,
        max: marks.length - 1,
        "aria-label": "Pass mark",
        oninput,
      });
    fill(
      slider,
      marks && h("label", {}, "Pass mark", input, h("output")),
      h("div", { class: "jk-summary" }),
    );
  }
  if (marks) {
    const input = slider.querySelector("input");
    input.value = marks.findIndex(([own]) => (own ?? null) === (mark ?? null));
    input.ariaValueText = slider.querySelector("output").value = marks[input.value][1];
  }
  fill(slider.lastChild, summary);
  slider.hidden = !marks && !summary;
}
