// Shared by every widget. `assets` in base.py puts this file before the widget's own.

/** An element. Children become text or nodes, never markup; null and false are left out. */
function h(tag, props = {}, ...children) {
  const node = document.createElement(tag);
  for (const [key, value] of Object.entries(props)) {
    if (value == null || (value === false && !key.startsWith("aria-"))) continue;
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else node.setAttribute(key, value);
  }
  return fill(node, ...children);
}

/** Replaces a node's children, by the rules of `h`. */
function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return node;
}

const SUPPRESS = "data-lm-suppress-shortcuts";
const isTyping = (event) => event.target.matches("input, textarea, select") || event.isComposing;

/** Whether a key is the notebook's. In a text field, Ctrl+Z and the like are the field's own. */
function isShortcut(event) {
  const command = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Enter") return event.shiftKey || command;
  return command && (!isTyping(event) || event.key === "s");
}

/**
 * A widget's focusable root. Plain keys stay in it, since the notebook would take a digit as
 * "make this cell a heading"; shortcuts such as Ctrl+S, Shift+Enter and Esc go on to the notebook.
 * `onKey` gets the keys that are not typed into a control, and returns true for those that it used.
 */
function mount(el, name, label, onKey = () => false) {
  const root = h("div", {
    class: `jk jk-frame ${name} tex2jax_ignore mathjax_ignore`,
    tabindex: 0,
    role: "group",
    "aria-label": label,
  });
  // Notebook 7 reads keys on their way down, and only the focused element itself can stop it.
  const shield = (event) =>
    root.contains(event.target) && event.target.toggleAttribute(SUPPRESS, !isShortcut(event));
  root.addEventListener("focusin", () => window.addEventListener("keydown", shield, true));
  root.addEventListener("focusout", ({ target }) => {
    window.removeEventListener("keydown", shield, true);
    target.removeAttribute(SUPPRESS);
  });
  root.addEventListener("keydown", (event) => {
    if (isShortcut(event) && !event.defaultPrevented) return;
    event.stopPropagation();
    const pressing = event.target.matches("button, summary") && ["Enter", " "].includes(event.key);
    if (isTyping(event) || isShortcut(event) || pressing) return;
    if (onKey(event)) event.preventDefault();
    else if (event.key === "Escape") el.parentElement?.closest("[tabindex]")?.focus({ preventScroll: true });
  });
  el.append(root);
  return root;
}

/** Gives `ask(type, args)`: a promise of what the widget's `_answer_<type>` returns in Python. */
function connect(model) {
  const waiting = new Map();
  const view = Math.random().toString(36).slice(2); // every view of a widget hears every reply
  let count = 0;
  model.on("msg:custom", (reply) => {
    const asked = waiting.get(reply.id);
    waiting.delete(reply.id);
    if ("error" in reply) asked?.reject(new Error(reply.error));
    else asked?.resolve(reply.result);
  });
  return (type, args = {}) =>
    new Promise((resolve, reject) => {
      const id = `${view}-${count++}`;
      waiting.set(id, { resolve, reject });
      model.send({ id, type, args });
    });
}

/** HTML made by render.py. Nothing else may be passed here. */
function prose(html) {
  const node = h("div", { class: "jk-prose" });
  node.innerHTML = html;
  return node;
}

/** A titled cell from `render.field`: formatted, or with `raw` the text that a judge reads. */
function fieldView(field, raw = false, ...badges) {
  return h(
    "section",
    { class: "jk-field" },
    h("div", { class: "jk-title" }, h("bdi", {}, field.title), badges),
    raw && field.raw ? h("div", { class: "jk-verbatim jk-raw" }, field.raw) : prose(field.html),
  );
}
