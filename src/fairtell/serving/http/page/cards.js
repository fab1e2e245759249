import { changed, current } from "./address.js";
import { counted, make, styled, theirs } from "./elements.js";

const short = (number) => String(+number.toFixed(1));
export const link = (entries, ...children) => make("a", { className: "within", href: changed(entries) }, ...children);
export const itemLink = (item, name) => link({ item }, styled("bdi", "item", name ?? item));
export const facets = (details, { filters }) => Object.keys(filters).map((title) => details?.[title]).filter(Boolean).join(" · ");

function rating(value, { scale }) {
  if (!scale || value === undefined) return null;
  const meter = make("meter", { min: scale[0], max: scale[1], value });
  meter.setAttribute("aria-hidden", true);
  return styled("p", "rating",
    make("strong", {}, value.toFixed(1)), meter,
    make("small", {}, `predicted rating, ${short(scale[0])} to ${short(scale[1])}`));
}

function support(reason) {
  if (reason.support === null) return styled("p", "support", styled("span", "tag doubt", "Not checked against reviews"));
  return styled("p", "support",
    reason.wish && styled("span", "tag", theirs(reason.wish)),
    make("span", {}, `${counted(reason.support, "reviewer")} ${reason.support === 1 ? "says" : "say"} so`),
    reason.against > 0 && styled("span", "against", `${reason.against} ${reason.against === 1 ? "disagrees" : "disagree"}`));
}

const quotes = (some) => some.length > 0 && styled("ul", "quotes", some.map(({ quote, rating, date }) =>
  make("li", {}, make("q", { dir: "auto" }, quote), " ",
    make("small", {}, [rating !== null && `rated ${short(rating)}`, date].filter(Boolean).join(" on ")))));

// The sentence is a reviewer's own, so a quote that only repeats it is passed over.
function said(reason, most) {
  const others = reason.evidence.filter(({ quote }) => !reason.text.toLowerCase().includes(quote.toLowerCase()));
  return [styled("p", "text", theirs(reason.text)), support(reason), quotes((others.length ? others : reason.evidence).slice(0, most))];
}

function because({ because: why, user }) {
  if (!why) return null;
  const items = why.items.flatMap((item, at) => [at ? " and " : user ? "reviewed " : "like ", theirs(why.names[at] ?? item)]);
  const feature = why.feature ? [items.length > 0 && ", and ", "write about “", theirs(why.feature), "”"] : [];
  return styled("p", "because", "Because you ", items, feature, ".");
}

export function moreLike(item, { ranker }) {
  const history = current().getAll("history");
  return ranker && !history.includes(item) && styled("p", "like", link({ item: null, history: [...history, item] }, "I like this"));
}

const top = (named, model) => styled("div", "top",
  make("div", {}, make("h3", {}, itemLink(named.item, named.name)), styled("p", "facets", theirs(facets(named.details, model)))),
  rating(named.rating, model));

export function reasonsOf(answer, model) {
  if (answer.matches.length) return answer.matches.flatMap((match) => said(match, 1));
  return answer.text ? said(answer, 2) : [!answer.reason.startsWith("This model") && styled("p", "silent", answer.reason)];
}

export const card = (answer, model) =>
  styled("li", "card", top(answer, model), reasonsOf(answer, model), because(answer), moreLike(answer.item, model));

export const verdict = (answer, model) =>
  styled("div", "card", styled("div", "top", make("div", {}, reasonsOf(answer, model), because(answer)), rating(answer.rating, model)));

export function similarCard(other, model) {
  const side = (name, title, reasons) => reasons.length > 0 && styled("div", name, make("h4", {}, title),
    make("ul", {}, reasons.map(({ text, support }) => make("li", {}, theirs(text), " ", make("small", {}, counted(support, "reviewer"))))));
  return styled("li", "card", top(other, model),
    side("shared", "Also praised for", other.shared), side("apart", "What sets it apart", other.apart),
    model.evidence && other.reason && styled("p", "silent", other.reason));
}

export function customersSay({ pros, cons, reason }) {
  if (reason) return styled("p", "silent", reason);
  const longest = Math.max(...[...pros, ...cons].map((one) => one.support + one.against));
  const part = (name, count) => {
    const node = styled("span", name);
    node.style.width = `${100 * count / longest}%`;
    return node;
  };
  const row = (one) => make("li", {},
    styled("p", "text", theirs(one.text)),
    styled("div", "bar", part("for", one.support), part("not", one.against)),
    one.evidence.length ? make("details", {}, make("summary", {}, support(one)), quotes(one.evidence)) : support(one));
  const side = (name, title, reasons) => styled("section", name, make("h4", {}, title),
    reasons.length ? make("ul", {}, reasons.map(row)) : styled("p", "silent", "None that the reviews bear out."));
  return styled("div", "sides", side("pros", "Pros", pros), side("cons", "Cons", cons));
}
