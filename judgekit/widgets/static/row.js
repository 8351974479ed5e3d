// One row in full, from `row` in row.py.

const badgeView = (badge, outOf) =>
  h(
    "span",
    {
      class: `jk-badge jk-${badge.tone}`,
      title: { good: "passes", bad: "does not pass" }[badge.tone],
    },
    h("bdi", {}, badge.text),
    outOf && h("small", {}, ` / ${outOf}`),
  );

/** People's label. A disagreement has a word as well as a colour. */
const labelView = (item, who = "people ") =>
  item.label != null &&
  h(
    "span",
    { class: `jk-people ${item.disagrees ? "jk-differs" : ""}` },
    item.disagrees ? `vs ${who}` : who,
    h("bdi", {}, item.label),
  );

function cardView(card, raw, ...extras) {
  const reason = card.reason;
  return h(
    "div",
    { class: "jk-card" },
    h(
      "div",
      { class: "jk-card-head" },
      badgeView(card.badge, card.out_of),
      h("bdi", { class: "jk-card-title" }, card.title),
      labelView(card),
      extras,
      card.confidence != null &&
        h("span", { class: "jk-confidence" }, `confidence ${card.confidence.toFixed(2)}`),
    ),
    card.question && h("div", { class: "jk-muted jk-clip", dir: "auto", title: card.question }, card.question),
    reason && (raw ? h("div", { class: "jk-verbatim" }, reason.raw) : prose(reason.html)),
  );
}

function ordersView(orders = []) {
  const flipped = orders.length === 2 && orders[0].text !== orders[1].text;
  return orders.map((order) =>
    h(
      "span",
      { class: `jk-people ${flipped ? "jk-differs" : ""}` },
      `${order.first} shown first → `,
      h("bdi", {}, order.text),
    ),
  );
}

/** `between` goes under the verdicts and above the texts. */
function rowView(row, raw, between) {
  const [whole, ...parts] = row.cards;
  const text = (field) => {
    const won = ["a", "b"].includes(field.role) && whole?.badge.text === field.role.toUpperCase();
    const view = fieldView(field, raw, won && badgeView({ text: "preferred", tone: "good" }));
    view.classList.toggle("jk-is-expected", field.role === "expected");
    view.classList.toggle("jk-won", won);
    return view;
  };
  const { short, long } = row.others;
  return [
    whole &&
      h(
        "div",
        { class: "jk-cards" },
        cardView(whole, raw, ordersView(row.orders)),
        parts.map((part) => cardView(part, raw)),
      ),
    between,
    row.texts.map((group) =>
      group.length > 1 ? h("div", { class: "jk-pair" }, group.map(text)) : text(group[0]),
    ),
    short.length + long.length > 0 &&
      h(
        "details",
        { class: "jk-others", open: row.texts.length ? null : "" },
        h("summary", {}, `Other columns (${short.length + long.length})`),
        h(
          "dl",
          {},
          short.map((cells) => cells.map((c, i) => h(i ? "dd" : "dt", {}, h("bdi", {}, c)))),
        ),
        long.map((field) => fieldView(field, raw)),
      ),
  ];
}

function exchangesView({ caveat, exchanges }) {
  const block = (what, title, raw) =>
    fieldView({ title: [what, title].filter(Boolean).join(" · "), raw, html: "" }, true);
  return [
    caveat ? h("p", { class: "jk-caveat" }, caveat) : null,
    exchanges.map(([title, prompt, reply]) => [
      block("Prompt", title, prompt),
      reply != null && block("Reply", title, reply),
    ]),
  ];
}
