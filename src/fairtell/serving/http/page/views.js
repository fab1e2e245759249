// Each view asks the server, and gives a heading, results and notices.
import { card, customersSay, facets, itemLink, link, moreLike, similarCard, verdict } from "./cards.js";
import { counted, make, styled, theirs } from "./elements.js";
import { post, search } from "./requests.js";

const LISTED = 12, SIMILAR = 6, PROS = 8, NAMED = 5;
const UNKNOWN = { user: "What follows is what a newcomer would get.", item: "Nothing can be said of it.", feature: "" };

export const lookUp = (kind, text, model) => model.search && text ? search(kind, text).catch(() => null) : null;

// A notice if the model does not know the name, with the nearest that it does. `flagged` is the answers' word on that.
async function unknownNotice(kind, text, flagged, model) {
  const found = await lookUp(kind, text, model);
  if (!text || (found ? found.known : !flagged)) return null;
  const choices = (found?.nearest ?? []).map((other) => link({ [kind]: other }, theirs(found.names[other] ?? other)));
  return styled("div", "notice",
    make("p", {}, make("strong", {}, `This model knows no ${kind} “`, theirs(text), "”."), ` ${UNKNOWN[kind]}`),
    choices.length > 0 && styled("p", "choices", "Did you mean", choices));
}

const notices = (asked, answers, model) => Promise.all(["user", "feature"].map((kind) =>
  unknownNotice(kind, asked[kind], answers.some((answer) => answer.unknown.includes(kind)), model)));

export async function listView({ query, ...asked }, model) {
  const wish = model.wishes && query ? { query } : {};
  const [answers, named] = await Promise.all([post("recommend", { ...asked, ...wish, k: LISTED }), lookUp("item", query && [query, ...Object.values(asked.where)].join(" "), model)]);
  const [noUser, noFeature] = await notices(asked, answers, model);
  const isStrange = answers.some((answer) => answer.unknown.includes("history"));
  const isPersonal = asked.history.length > 0 && (!isStrange || answers.some((answer) => answer.because));
  const whom = asked.user && !noUser ? [" for ", theirs(asked.user)] : isPersonal ? [" for you"] : [];
  const topics = [wish.query, asked.feature].filter(Boolean).join(", ");
  const lead = !topics ? (whom.length ? "Recommended" : "Popular and well liked") : model.evidence ? "Reviewers say" : "With a word on";
  const byName = (named?.matches ?? []).slice(0, NAMED).map((item) => {
    const kind = facets(named.details[item], model);
    return make("span", {}, itemLink(item, named.names[item]), kind && make("small", {}, " ", theirs(kind)));
  });
  return {
    heading: [lead, ...(topics ? [" “", theirs(topics), "”"] : []), ...(topics && whom.length ? [", ranked"] : []), ...whom],
    notices: [noUser, noFeature, isStrange && styled("p", "notice", "This model does not know every item that you like."),
      byName.length > 0 ? styled("p", "choices named", "By name:", byName) : query && !model.wishes && styled("p", "notice", "No item has that name.")],
    results: [styled("ol", "cards", answers.map((answer) => card(answer, model))), answers.reason && styled("p", "silent why", answers.reason)],
  };
}

export async function itemView(item, { user, feature, attribute, where }, model) {
  const [answer, described, similar] = await Promise.all([
    post("explain", { user: user ?? model.example.user, item, feature, attribute }),
    model.evidence && post("describe", { item, k: PROS }),
    post("similar", { item, where, k: SIMILAR }),
  ]);
  const noItem = await unknownNotice("item", item, answer.unknown.includes("item") && !answer.name && !described.reviewers, model);
  if (noItem) return { notices: [noItem] };
  const since = described.since ? `, since it changed on ${described.since}` : "";
  return {
    heading: [styled("bdi", "title", answer.name ?? item)],
    notices: await notices({ user, feature }, [answer], model),
    results: [
      styled("dl", "details", Object.entries(answer.details).filter(([, value]) => value).map(([title, value]) =>
        make("div", {}, make("dt", {}, theirs(title)), make("dd", {}, theirs(value))))),
      moreLike(item, model),
      (user || feature || !described) && verdict(answer, model),
      described && styled("section", "card say",
        make("h3", {}, "Customers say ", described.reviewers > 0 && make("small", {}, counted(described.reviewers, "reviewer") + since)),
        customersSay(described)),
      make("h3", {}, "Similar items"),
      similar.length ? styled("ol", "cards", similar.map((other) => similarCard(other, model))) : styled("p", "silent", similar.reason),
    ],
  };
}
