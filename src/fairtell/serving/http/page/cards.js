import { counted, make, styled, theirs } from "./elements.js";
import { post } from "./requests.js";

const short = (number) => String(+number.toFixed(1));

function rating(answer, { scale: [low, high] }) {
  const meter = make("meter", { min: low, max: high, value: answer.rating });
  meter.setAttribute("aria-hidden", true);
  return styled("p", "rating",
    make("strong", {}, answer.rating.toFixed(1)), meter,
    make("small", {}, `predicted rating, ${short(low)} to ${short(high)}`));
}

function support(reason) {
  if (reason.support === null) return styled("p", "support", styled("span", "tag doubt", "Not checked against reviews"));
  return styled("p", "support",
    styled("span", "tag", theirs(reason.feature)),
    make("span", {}, `${counted(reason.support, "reviewer")} ${reason.support === 1 ? "says" : "say"} so`),
    reason.against > 0 && styled("span", "against", `${reason.against} ${reason.against === 1 ? "disagrees" : "disagree"}`));
}

const quotes = (reason) => reason.evidence.length > 0 && styled("ul", "quotes", reason.evidence.map((one) =>
  make("li", {}, make("q", { dir: "auto" }, one.quote), " ", make("small", {}, `rated ${short(one.rating)}${one.date ? ` on ${one.date}` : ""}`))));

function because({ because: why }) {
  if (!why) return null;
  const items = why.items.flatMap((item, at) => [at ? " and " : "reviewed ", theirs(item)]);
  const feature = why.feature ? [items.length > 0 && ", and ", "write about the ", theirs(why.feature)] : [];
  return styled("p", "because", "Because you ", items, feature, ".");
}

function side(name, title, reasons) {
  const rows = reasons.map((reason) => make("li", {},
    styled("p", "text", theirs(reason.text)), support(reason),
    reason.evidence.length > 0 && make("details", {}, make("summary", {}, counted(reason.evidence.length, "quote")), quotes(reason))));
  return styled("section", name, make("h3", {}, title),
    rows.length ? make("ul", {}, rows) : styled("p", "silent", "None that the reviews bear out."));
}

export const prosAndCons = ({ pros, cons, reason }) =>
  reason ? styled("p", "silent", reason) : styled("div", "sides", side("pros", "Pros", pros), side("cons", "Cons", cons));

function moreOn(item) {
  const content = make("div");
  const details = styled("details", "more", make("summary", {}, "Pros and cons"), content);
  details.addEventListener("toggle", async () => {
    if (!details.open) return;
    content.replaceChildren(styled("p", "silent", "Loading…"));
    content.replaceChildren(await post("describe", { item }).then(prosAndCons, (error) => styled("p", "notice", error.message)));
  });
  return details;
}

export function card(answer, model, rank) {
  const said = answer.text
    ? [styled("p", "text", theirs(answer.text)), support(answer), quotes(answer)]
    : model.writes && styled("p", "silent", answer.reason);
  return styled("li", "card",
    styled("div", "top",
      make("h3", {}, rank && styled("span", "rank", String(rank)), styled("bdi", "item", answer.item)),
      rating(answer, model)),
    said, because(answer), model.evidence && moreOn(answer.item));
}
