// The browser moves from item to item by itself, so a busy kernel never makes a person wait.
const PAGE = 10;
const AHEAD = 200;

function render({ model, el }) {
  const ask = connect(model);
  const root = mount(el, "jk-labeller", "Labelling", onKey);
  const outbox = openOutbox(model.get("outbox"), (records) => ask("save", { records }), drawSaved);
  const items = new Map();
  const pages = new Set();
  const history = [];
  let task = null;
  let at = 0; // the item in view; `task.total` is the closing page
  let step = 0; // the question in view
  const view = { raw: false, open: false };

  const count = h("span", { class: "jk-count" });
  const saved = h("span", { class: "jk-saved", role: "status" });
  const bar = h("progress", { "aria-label": "Rows labelled" });
  const alert = h("div", { class: "jk-error", role: "alert", hidden: true });
  const text = h("div", { class: "jk-text", tabindex: -1 });
  const panel = h("div", { class: "jk-ask" });
  const last = h("span", { class: "jk-last", "aria-live": "polite" });
  const note = h("input", {
    type: "text",
    class: "jk-note",
    dir: "auto",
    "aria-label": "Note",
    placeholder: "A note on this item. Enter keeps it.",
    onblur: keepNote,
    onkeydown(event) {
      if (event.key === "Escape") note.value = answer(at).note;
      if (["Enter", "Escape"].includes(event.key) && !event.isComposing) focus();
    },
  });
  const commands = [
    { key: "ArrowLeft", cap: "←", name: "Back", run: back, can: () => at > 0 || step > 0 },
    { key: "ArrowRight", cap: "→", name: "Next", run: forward, can: () => at < task.total && passed() },
    { key: "u", name: "Undo", run: undo, can: () => history.length > 0 },
    { key: "s", name: "Skip", run: skip, can: () => items.has(at) },
    { key: "c", name: "Note", run: editNote, can: () => items.has(at) },
    { key: "r", name: "Raw text", run: () => toggle("raw"), can: () => items.has(at), view: "raw" },
    { key: "o", name: "Open calls", run: () => toggle("open"), can: () => items.has(at), view: "open" },
  ];
  for (const command of commands) {
    const cap = h("kbd", {}, command.cap ?? command.key);
    command.button = button({ class: "jk-command" }, command.run, cap, command.name);
  }

  const answer = (i) => task.answers[i] ?? { values: {}, note: "", skipped: false };
  const given = (i, q) => (Object.hasOwn(answer(i).values, q.name) ? answer(i).values[q.name] : null);
  const unanswered = (i) => task.questions.findIndex((q) => given(i, q) == null);
  const done = (i) => unanswered(i) < 0;
  const skipped = (i) => answer(i).skipped && !done(i);
  // No jumping ahead: the labels made so far must stay the start of the random order.
  const passed = () => skipped(at) || given(at, task.questions[step]) != null;
  const title = (question) => question.name.replaceAll("_", " ");
  const touched = (test) => Object.keys(task.answers).map(Number).filter(test);

  function focus() {
    root.focus({ preventScroll: true });
  }

  function button(props, run, ...children) {
    return h("button", { type: "button", ...props, onclick: () => (focus(), run()) }, children);
  }

  function onKey(event) {
    if (!task) return false;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const page = 0.85 * text.clientHeight;
    const space = event.shiftKey ? -page : page;
    const scroll = { ArrowDown: 60, ArrowUp: -60, PageDown: page, PageUp: -page, " ": space }[key];
    const command = commands.find((c) => c.key === key);
    const choice = items.has(at) && task.questions[step].choices.find((c) => c.key === key);
    if (scroll) text.scrollBy(0, scroll);
    else if (key === "Enter" && at === task.total) go(nextSkipped(-1));
    else if (!command && !choice) {
      if (/^[\d.,-]$/.test(key)) panel.querySelector("input")?.focus();
      return false;
    } else if (!event.repeat || key.startsWith("Arrow")) {
      focus(); // a focused button is about to be replaced
      if (choice) choose(choice.value);
      else if (command.can()) command.run();
    }
    return true;
  }

  function record(index, change) {
    const before = answer(index);
    task.answers[index] = { ...before, ...change, values: { ...before.values, ...change.values } };
    outbox.add({ row: items.get(index).row, values: {}, ...change, ...task.stamp });
  }

  function act(change, said) {
    const question = task.questions[step];
    const values = change.values ? { [question.name]: given(at, question) } : {};
    history.push({ at, step, restore: { values, skipped: answer(at).skipped } });
    record(at, change);
    last.textContent = `Item ${at + 1}: ${said}`;
  }

  function choose(value) {
    const question = task.questions[step];
    const said = question.choices.find((c) => c.value === value)?.label ?? value;
    const revisiting = answer(at).skipped;
    const topic = task.questions.length > 1 ? `${title(question)} ` : "";
    act({ values: { [question.name]: value } }, topic + said);
    if (done(at)) advance(revisiting);
    else go(at, unanswered(at));
  }

  function skip() {
    const revisiting = answer(at).skipped;
    if (!done(at)) act({ skipped: true }, "skipped");
    advance(revisiting);
  }

  function advance(revisiting) {
    const open = firstOpen();
    go(revisiting && open === task.total ? nextSkipped() : open);
  }

  function undo() {
    const undone = history.pop();
    record(undone.at, undone.restore);
    last.textContent = `Item ${undone.at + 1}: undone`;
    go(undone.at, undone.step);
  }

  function back() {
    if (step > 0) go(at, step - 1);
    else go(at - 1, task.questions.length - 1);
  }

  function forward() {
    if (step + 1 < task.questions.length && !skipped(at)) go(at, step + 1);
    else go(at + 1);
  }

  function firstOpen() {
    let i = 0;
    while (i < task.total && (done(i) || skipped(i))) i++;
    return i;
  }

  function nextSkipped(after = at) {
    return touched(skipped).find((i) => i > after) ?? task.total;
  }

  function editNote() {
    note.hidden = false;
    note.focus({ preventScroll: true });
  }

  function keepNote() {
    const value = note.value.trim();
    if (items.has(at) && value !== answer(at).note) record(at, { note: value });
    note.hidden = !value;
    drawSaved();
  }

  function toggle(name) {
    view[name] = !view[name];
    if (name === "raw") drawText();
    else unfold();
  }

  function unfold() {
    const folds = text.querySelectorAll(".jk-turn:not(.jk-turn-system) details");
    for (const fold of folds) fold.open = view.open;
    commands.at(-1).button.hidden = !folds.length;
    for (const c of commands) if (c.view) c.button.setAttribute("aria-pressed", view[c.view]);
  }

  function go(index, question = Math.max(0, unanswered(index))) {
    const moved = index !== at || !text.hasChildNodes();
    [at, step] = [index, index < task.total ? question : 0];
    if (moved) drawText();
    drawPanel();
    prefetch();
  }

  // One page at a time, nearest first, so that saving never queues behind many pages.
  let fetching = false;
  async function prefetch() {
    const here = Math.floor(at / PAGE);
    const ahead = Array.from({ length: AHEAD / PAGE }, (_, i) => here + 1 + i);
    const wanted = [here, ahead.shift(), here - 1, ...ahead];
    const page = wanted.find((p) => p >= 0 && p * PAGE < task.total && !pages.has(p));
    if (fetching || page === undefined) return;
    fetching = true;
    try {
      const fetched = await ask("items", { start: page * PAGE, stop: (page + 1) * PAGE });
      fetched.forEach((item, i) => items.set(page * PAGE + i, item));
      pages.add(page);
    } catch (error) {
      return fill(text, h("p", { class: "jk-error" }, error.message));
    } finally {
      fetching = false;
    }
    root.dataset.loaded = items.size;
    if (Math.floor(at / PAGE) === page && at < task.total) drawText(), drawPanel();
    prefetch();
  }

  function drawText() {
    const item = items.get(at);
    text.scrollTop = 0; // before any change, which would make this line lay the page out
    root.dataset.at = item || at === task.total ? at : "";
    note.value = answer(at).note;
    note.hidden = !note.value;
    if (!item) return fill(text, at < task.total ? centred("Waiting for the kernel…") : closing());
    const { raw } = view;
    const { a, b, output, ...support } = item.fields;
    const { value, reason } = item.verdict ?? {};
    fill(
      text,
      value && h("p", { class: "jk-verdict" }, h("b", {}, "Judge: ", value), " ", h("bdi", {}, reason)),
      Object.values(support).map((field) => fieldView(field, raw)),
      output && h("div", { class: "jk-judged" }, fieldView(output, raw)),
      a && h("div", { class: "jk-pair" }, fieldView(a, raw), fieldView(b, raw)),
    );
    unfold();
  }

  function centred(...children) {
    return h("div", { class: "jk-centred" }, children);
  }

  function closing() {
    const left = touched(skipped).length;
    return centred(
      h("b", {}, `${touched(done).length} of ${task.total} labelled`),
      h("p", {}, "Add them to the same frame with ", h("code", {}, `.judge.with_labels(${JSON.stringify(task.path)})`)),
      left > 0 &&
        button({ class: "jk-button" }, () => go(nextSkipped(-1)), h("kbd", {}, "Enter"), ` Go to the ${left} skipped`),
    );
  }

  function drawPanel() {
    const [labelled, left] = [touched(done).length, touched(skipped).length];
    Object.assign(bar, { max: task.total, value: labelled + left });
    fill(
      count,
      h("b", {}, at < task.total ? `Item ${at + 1} of ${task.total}` : "Finished"),
      h("span", { class: "jk-muted" }, `${labelled} labelled`, left > 0 && `, ${left} skipped`),
      skipped(at) && h("span", { class: "jk-badge" }, "skipped"),
    );
    for (const command of commands) command.button.disabled = !command.can();
    panel.hidden = !items.has(at);
    fill(panel, task.questions.map((q, i) => (i === step ? openQuestion(q) : foldedQuestion(q, i))));
    drawSaved();
    if (task.questions.length > 1) {
      const { offsetTop, offsetHeight } = panel.querySelector(".jk-question");
      panel.scrollTop = offsetTop + offsetHeight > panel.clientHeight ? offsetTop - 8 : 0;
    }
  }

  function foldedQuestion(question, index) {
    const value = given(at, question);
    const said = question.choices.find((c) => c.value === value)?.label ?? value;
    return button(
      { class: "jk-folded", title: question.text },
      () => go(at, index),
      h("bdi", {}, title(question)),
      said != null && h("span", { class: "jk-badge jk-good" }, said),
    );
  }

  function openQuestion(question) {
    const value = given(at, question);
    const described = !task.pair && question.choices.some((c) => c.text);
    const choices = question.choices.map((c) =>
      button(
        { class: "jk-button jk-choice", "aria-pressed": c.value === value, "aria-keyshortcuts": c.key },
        () => choose(c.value),
        c.key !== "" && h("kbd", {}, c.key),
        h("span", { dir: "auto" }, c.key !== c.label && !task.pair && h("b", {}, c.label, " "), c.text),
      ),
    );
    const ordered = question.choices.length > 2 && typeof question.choices[0].value === "number";
    return h(
      "div",
      { class: "jk-question", role: "group", "aria-label": question.text },
      h("div", { class: "jk-wording", dir: "auto" }, question.text),
      question.steps.length > 0 && h("ol", {}, question.steps.map((s) => h("li", { dir: "auto" }, s))),
      choices.length
        ? h("div", { class: `jk-choices ${described ? "jk-described" : ""}` }, choices)
        : numberEntry(question, value),
      ordered && !described && h("div", { class: "jk-ends" }, h("span", {}, "worst"), h("span", {}, "best")),
    );
  }

  function numberEntry({ low, high, whole, bands }, value) {
    const hint = `${whole ? "A whole number" : "A number"} from ${low} to ${high}, then Enter`;
    function onkeydown({ key, target }) {
      if (key === "Escape") focus();
      if (key !== "Enter") return;
      const number = Number(target.value.trim().replace(",", ".") || NaN);
      const valid = number >= low && number <= high && (!whole || Number.isInteger(number));
      target.setAttribute("aria-invalid", !valid);
      if (valid) focus(), choose(number);
      else target.select();
    }
    const onfocus = (event) => event.target.select();
    return [
      h("label", {}, hint, h("input", { type: "text", inputmode: "decimal", value, onkeydown, onfocus })),
      bands.map(([band, meaning]) => h("p", { dir: "auto" }, h("b", {}, band), " ", meaning)),
    ];
  }

  function drawSaved() {
    const kept = outbox.stored ? "kept in this browser" : "not saved: keep this page open";
    const waiting = outbox.late ? `${outbox.size} ${kept}` : "Saving…";
    const state = outbox.size ? waiting : "Saved";
    if (saved.textContent !== state) saved.textContent = state;
    saved.dataset.state = outbox.late ? "late" : outbox.size ? "saving" : "saved";
    saved.title = outbox.late ? "The kernel is busy or gone. If it restarted, run the cell again." : "";
    alert.hidden = !(outbox.error && outbox.size);
    if (!alert.hidden) fill(alert, `Not saved yet: ${outbox.error} Trying again; if the kernel restarted, run the cell again.`);
  }

  async function start() {
    fill(root, centred("Waiting for the kernel…"));
    await outbox.flush();
    task = await ask("open");
    root.classList.toggle("jk-of-pairs", task.pair);
    const kind = !task.stamp.blind ? "verdict shown" : task.picked ? "blind, hand-picked" : "blind";
    const who = h("span", { class: "jk-muted" }, h("bdi", {}, task.rater), ` · ${kind}`);
    const scrolling = h("span", { class: "jk-command" }, h("kbd", {}, "space"), "Scroll");
    const hint = h("span", { class: "jk-hint" }, "Click here to use the keys");
    fill(
      root,
      h("div", { class: "jk-head" }, count, who, saved),
      bar,
      task.notice !== "" && h("div", { class: "jk-notice" }, task.notice),
      alert,
      h("div", { class: "jk-work" }, h("div", { class: "jk-page" }, text, note), panel),
      h("div", { class: "jk-foot" }, commands.map((c) => c.button), scrolling, last, hint),
    );
    go(firstOpen());
  }

  start().catch((error) => fill(root, h("div", { class: "jk-error", role: "alert" }, error.message)));
  return outbox.close;
}

export default { render };
